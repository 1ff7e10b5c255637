#include "transcribe/window_job.h"

#include <algorithm>

#include "transcribe/alignment.h"

namespace harken {
namespace {

constexpr int kMaxDepth = 16;
// Shorter pieces have too little context to be worth making.
constexpr int kMinHalf = voice_frames(1.5);
// Timestamps can be a second off, so only this much speech between them proves a skipped phrase.
constexpr double kSkippedSpeech = 1.5;
// Enough when the decoder itself has said that there is more.
constexpr double kAnnouncedSpeech = 0.2;

}  // namespace

WindowJob::WindowJob(Model& model, const Settings& settings, Window window, Call& call)
    : model_(model),
      settings_(settings),
      window_(std::move(window)),
      piece_{0, static_cast<int>(window_.speech.size()), 0} {
  time_ = piece_time();
  overlap_ = {time_.end - to_seconds(window_.overlap), time_.end};
  audio_ = model_.encode(samples(), settings_.options.silence_cache, call, settings_.encoding());
}

std::span<const float> WindowJob::samples() const {
  const size_t end = std::min(piece_.end * kVoiceFrame, window_.samples.size());
  return std::span(window_.samples).first(end).subspan(piece_.first * kVoiceFrame);
}

std::span<const float> WindowJob::speech() const {
  return std::span(window_.speech).first(piece_.end).subspan(piece_.first);
}

TimeSpan WindowJob::piece_time() const {
  const int64_t start = window_.start + piece_.first * VoiceActivity::kFrame;
  return {to_seconds(start), to_seconds(start + std::ssize(samples()))};
}

bool WindowJob::ends_in_speech() const {
  return settings_.options.no_speech_threshold && speech().back() >= SpeechMap::kLikely;
}

const std::shared_ptr<const EncodedAudio>& WindowJob::exact_audio(Call& call) {
  if (audio_->frames() < kWindowFrames)
    audio_ = model_.encode(samples(), false, call, settings_.encoding());
  return audio_;
}

void WindowJob::start(const Language& language, std::vector<int> context) {
  language_ = language;
  context_ = std::move(context);
  start_search();
}

void WindowJob::start_search() {
  const Options& options = settings_.options;
  PromptParts parts = settings_.prompt_parts(language_, context_, !options.without_timestamps);
  if (!prompted_) parts.hotwords = parts.context = {};

  SearchSettings search;
  search.prompt = build_prompt(model_, parts);
  search.rules = &settings_.rules;
  search.temperature = static_cast<float>(options.temperature[temperature_index_]);
  search.width = search.temperature == 0 ? options.beam_size : options.best_of;
  search.patience = options.patience;
  search.length_penalty = options.length_penalty;
  // Nothing carries over between searches, so neither batching nor earlier calls change the draws.
  search.seed = static_cast<uint64_t>(options.seed) * 1000003 +
                (window_.start + piece_.first * kVoiceFrame) * 64 + temperature_index_;
  search.max_tokens = options.max_new_tokens.value_or(search.max_tokens);
  search.stop_loops = options.compression_ratio_threshold.has_value();
  search.hidden = settings_.examples;
  search.alignment = needs_alignment() || search.hidden;
  search_ = harken::start_search(model_, audio_, std::move(search));
  const bool starts_recording = piece_.first == 0 && window_.is_first;
  settings_.drafting.equip(search_->speculation(),
                           {samples(), audio_, language_.code, parts.timestamps, starts_recording});
}

Fault WindowJob::judge(const Attempt& attempt) const {
  const SpeechMap map(speech());
  const Fault fault = find_fault(attempt, map, window_.heed_detector, settings_.options);
  const bool hangs_on_burst = fault != Fault::no_speech && settings_.options.no_speech_threshold &&
                              window_.heed_detector && map.is_burst();
  return hangs_on_burst && is_clear_by_chance(samples(), model_.voice_activity()) ? Fault::no_speech
                                                                                  : fault;
}

void WindowJob::advance(Call& call) {
  const Options& options = settings_.options;
  const Attempt& attempt =
      attempts_.emplace_back(attempt_of(*search_, model_.tokenizer(), piece_time().start,
                                        options.temperature[temperature_index_], language_.code));
  const Fault fault = judge(attempt);
  // The silence cache lowers the no-speech score, so the plain model decides what hangs on it.
  if (fault == Fault::none && audio_->frames() < kWindowFrames &&
      may_be_noise(attempt, SpeechMap(speech()), options)) {
    attempts_.pop_back();
    exact_audio(call);
    start_search();
    return;
  }
  if (fault == Fault::none && attempt.hypothesis.tokens.back().hidden) {
    result_.examples.push_back({audio_, attempt.hypothesis, language_.code});
  }
  // After a complete segment, decoding can resume where it stopped.
  const auto timestamps = std::ranges::count_if(
      attempt.hypothesis.tokens,
      [this](const DecodedToken& token) { return model_.vocabulary().is_timestamp(token.id); });
  if (fault == Fault::none || (fault == Fault::token_limit && timestamps >= 2)) {
    accept(attempt);
  } else if (fault == Fault::no_speech) {
    if (SpeechMap(speech()).evidence() != Evidence::none) {
      result_.dropped.push_back({piece_time().start, piece_time().end, "no clear speech"});
    }
  } else if (fault != Fault::improbable && split()) {
    // Its halves take its place.
  } else if (fault != Fault::token_limit && retry(fault, call)) {
    return;
  } else if (const Attempt* best = least_faulty(attempts_, options)) {
    accept(*best);
  } else {
    result_.dropped.push_back({piece_time().start, piece_time().end, "the text kept repeating"});
  }
  next_piece(call);
}

// Halves separate real repeats from each other, where more heat would only lose some of them.
bool WindowJob::split() {
  const int length = piece_.end - piece_.first;
  if (length < 2 * kMinHalf || piece_.depth >= kMaxDepth) return false;
  const int margin = std::max(kMinHalf, length / 4);
  const SpeechMap map(window_.speech);
  const std::optional<Pause> pause = map.longest_pause(piece_.first + margin, piece_.end - margin);
  const int cut =
      pause ? pause->middle() : map.least_speech(piece_.first + margin, piece_.end - margin);
  pending_.push_back({cut, piece_.end, piece_.depth + 1});
  pending_.push_back({piece_.first, cut, piece_.depth + 1});
  return true;
}

// The silence cache may be the cause of a failure, and a prompt of a loop, so the plain model gets
// a try before sampling does.
bool WindowJob::retry(Fault fault, Call& call) {
  const bool has_prompt = prompted_ && !(context_.empty() && settings_.hotwords.empty());
  const bool drop_prompt = has_prompt && fault == Fault::repetition;
  if (drop_prompt || audio_->frames() < kWindowFrames) {
    prompted_ = prompted_ && !drop_prompt;
    exact_audio(call);
    // Text from the plain model replaces text that was only unsure.
    if (fault == Fault::improbable) attempts_.pop_back();
  } else if (++temperature_index_ == settings_.options.temperature.size()) {
    return false;
  }
  start_search();
  return true;
}

void WindowJob::accept(const Attempt& attempt) {
  const Hypothesis& hypothesis = attempt.hypothesis;
  const TimeSpan heard = piece_time();
  std::vector<Passage> passages = cut_passages(model_, hypothesis, heard, {});
  const bool stopped = hypothesis.ending != Ending::finished;
  if (!stopped && skips_speech(passages, model_.tokenizer(), SpeechMap(speech()), heard.start) &&
      split()) {
    return;
  }

  if (needs_alignment()) {
    passages = cut_passages(model_, hypothesis, heard,
                            align_tokens(model_, hypothesis, samples(), speech(), heard));
  }
  // A segment that starts where the audio has ended was written over the padding.
  while (passages.size() > 1 && passages.back().time.start >= heard.end) passages.pop_back();
  if (ends_in_speech() && !passages.empty()) {
    drop_unspoken_ending(passages.back(), model_.tokenizer(), heard.end);
  }

  if (stopped && !passages.empty() && !passages.back().closing) {
    if (passages.size() > 1 && piece_.depth < kMaxDepth) {
      passages.pop_back();
    } else {
      result_.cut_short.push_back(passages.back().time);
      std::vector<TimedToken>& tokens = passages.back().tokens;
      while (tokens.size() > 1 &&
             model_.tokenizer().decode(token_ids(tokens)).ends_with("\xEF\xBF\xBD")) {
        tokens.pop_back();
      }
    }
  }

  // An opening timestamp before the end token says that a segment is still to come.
  const std::vector<DecodedToken>& written = hypothesis.tokens;
  const auto is_time = [&](size_t back) {
    return written.size() >= back &&
           model_.vocabulary().is_timestamp(written[written.size() - back].id);
  };
  const bool announced = stopped || (is_time(2) && is_time(3));

  double covered = heard.start;
  for (Passage& passage : passages) {
    queue_unwritten({covered, passage.time.start}, kSkippedSpeech);
    covered = passage.time.end;
    passage.provenance = attempt.scores;
    result_.passages.push_back(std::move(passage));
  }
  if (!passages.empty()) {
    queue_unwritten({covered, heard.end}, announced ? kAnnouncedSpeech : kSkippedSpeech);
  }
}

void WindowJob::queue_unwritten(TimeSpan gap, double min_speech) {
  constexpr int kReach = voice_frames(0.3);
  const SpeechMap map(window_.speech);
  // A timestamp is rarely exact, so a pause near it is the better place to cut.
  const auto boundary = [&](double time) {
    const int frame = voice_frames(time - time_.start);
    const std::optional<Pause> pause = map.longest_pause(frame - kReach, frame + kReach);
    return std::clamp(pause ? pause->middle() : frame, piece_.first, piece_.end);
  };
  const Piece rest{gap.start <= piece_time().start ? piece_.first : boundary(gap.start),
                   gap.end >= piece_time().end ? piece_.end : boundary(gap.end), piece_.depth + 1};
  // Without a pause, what runs on after a timestamp is the end of a word that has been written.
  const bool runs_on = rest.first > piece_.first && map.next_pause(rest.first).first > rest.first;
  const int first_unwritten = rest.first + (runs_on ? kReach : 0);
  if (rest.depth <= kMaxDepth && rest.end - rest.first < piece_.end - piece_.first &&
      map.seconds_above(SpeechMap::kLikely, first_unwritten, rest.end) >= min_speech) {
    pending_.push_back(rest);
  }
}

void WindowJob::next_piece(Call& call) {
  search_.reset();
  audio_.reset();
  attempts_.clear();
  temperature_index_ = 0;
  prompted_ = true;
  if (pending_.empty()) {
    window_ = {};
    std::ranges::stable_sort(result_.passages, {},
                             [](const Passage& passage) { return passage.time.start; });
    return;
  }
  piece_ = pending_.back();
  pending_.pop_back();
  audio_ = model_.encode(samples(), settings_.options.silence_cache, call, settings_.encoding());
  start_search();
}

}  // namespace harken
