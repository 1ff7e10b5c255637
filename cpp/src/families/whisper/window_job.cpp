#include "families/whisper/window_job.h"

#include <algorithm>

namespace harken {
namespace {

constexpr int kMaxDepth = 16;
// Shorter pieces have too little context to be worth making.
constexpr int kMinHalf = voice_frames(1.5);
// Timestamps can be a second off, so only this much speech between them proves a skipped phrase.
constexpr double kSkippedSpeech = 1.5;
// Enough when the decoder itself has said that there is more.
constexpr double kAnnouncedSpeech = 0.2;
// How far from a timestamp the pause that it stands for may lie.
constexpr int kTimestampReach = voice_frames(0.3);

// An opening timestamp before the end token says that a segment is still to come.
bool announces_more(const Hypothesis& hypothesis, const Vocabulary& vocabulary) {
  const std::vector<DecodedToken>& tokens = hypothesis.tokens;
  return tokens.size() >= 3 && vocabulary.is_timestamp(tokens[tokens.size() - 2].id) &&
         vocabulary.is_timestamp(tokens[tokens.size() - 3].id);
}

}  // namespace

WindowJob::WindowJob(const WindowDecoder& decoder, AudioWindow window, Call& call)
    : decoder_(decoder),
      window_(std::move(window)),
      time_(window_.span().time()),
      overlap_{time_.end - to_seconds(window_.overlap), time_.end},
      piece_{0, window_.span().frames(), 0} {
  encode(decoder_.options().silence_cache, call);
}

void WindowJob::encode(bool silence_cache, Call& call) {
  audio_ = call.encode(piece_audio().samples, silence_cache, decoder_.settings().encoding());
}

const std::shared_ptr<const EncodedAudio>& WindowJob::audio_without_silence_cache(Call& call) {
  if (audio_->frames() < kWindowFrames) encode(false, call);
  return audio_;
}

void WindowJob::start(const Language& language, std::vector<int> context) {
  language_ = language;
  context_ = std::move(context);
  search_ = decoder_.start(request());
}

SearchRequest WindowJob::request() const {
  return {.audio = piece_audio(),
          .encoded = audio_,
          .language = language_,
          .context = context_,
          .prompted = prompted_,
          .timestamps = !decoder_.options().without_timestamps,
          .word_times = decoder_.settings().word_times || decoder_.may_invent_ending(piece_audio()),
          .temperature_index = temperature_index_,
          .starts_recording = piece_.first == 0 && window_.is_first};
}

void WindowJob::finish(Call& call) {
  while (search_) {
    call.decode(*search_);
    advance(call);
  }
}

void WindowJob::advance(Call& call) {
  const Options& options = decoder_.options();
  const AudioSpan piece = piece_audio();
  const Attempt& attempt = attempts_.emplace_back(decoder_.result_of(*search_, request()));
  const Fault fault = decoder_.judge(attempt, piece, window_.trusts_vad, false);
  // The silence cache lowers the no-speech score, so a close case is judged again without it.
  if (fault == Fault::none && audio_->frames() < kWindowFrames &&
      may_be_noise(attempt, SpeechMap(piece.speech), options)) {
    attempts_.pop_back();
    audio_without_silence_cache(call);
    search_ = decoder_.start(request());
    return;
  }
  // After a complete segment, decoding can resume where it stopped.
  const auto timestamps =
      std::ranges::count_if(attempt.hypothesis.tokens, [this](const DecodedToken& token) {
        return decoder_.engine().bundle().vocabulary().is_timestamp(token.id);
      });
  if (fault == Fault::none || (fault == Fault::token_limit && timestamps >= 2)) {
    accept(attempt);
  } else if (fault == Fault::no_speech) {
    if (SpeechMap(piece.speech).evidence() != Evidence::none) {
      result_.dropped.push_back({piece.time().start, piece.time().end, "no clear speech"});
    }
  } else if (fault != Fault::improbable && split()) {
    // Its halves take its place.
  } else if (fault != Fault::token_limit && retry(fault, call)) {
    return;
  } else if (const Attempt* best = least_faulty(attempts_, options)) {
    accept(*best);
  } else {
    result_.dropped.push_back({piece.time().start, piece.time().end, "the text kept repeating"});
  }
  next_piece(call);
}

// Halves separate real repeats from each other, where a higher temperature would only lose some of
// them.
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
  const bool has_prompt = prompted_ && !(context_.empty() && decoder_.settings().hotwords.empty());
  const bool drop_prompt = has_prompt && fault == Fault::repetition;
  if (drop_prompt || audio_->frames() < kWindowFrames) {
    prompted_ = prompted_ && !drop_prompt;
    audio_without_silence_cache(call);
    // Text from the plain model replaces text that was only unsure.
    if (fault == Fault::improbable) attempts_.pop_back();
  } else if (++temperature_index_ == decoder_.options().temperature.size()) {
    return false;
  }
  search_ = decoder_.start(request());
  return true;
}

void WindowJob::accept(const Attempt& attempt) {
  const Hypothesis& hypothesis = attempt.hypothesis;
  const AudioSpan piece = piece_audio();
  const TimeSpan span = piece.time();
  const Bundle& bundle = decoder_.engine().bundle();
  const bool stopped = hypothesis.ending != Ending::finished;
  const SpeechMap speech(piece.speech);
  const std::vector<TokenSegment> stamped = cut_segments(bundle, hypothesis, span, {});
  if (!stopped && skips_speech(stamped, bundle.tokenizer(), speech, span.start) && split()) return;

  const double unwritten_speech = stopped || announces_more(hypothesis, bundle.vocabulary())
                                      ? kAnnouncedSpeech
                                      : kSkippedSpeech;
  // Speech after the last timestamp is decoded again, so these words must not be aligned with it.
  SearchRequest aligned = request();
  if (!stamped.empty()) {
    const int end = voice_frames(stamped.back().time.end - span.start) + kTimestampReach;
    if (speech.seconds_above(SpeechMap::kLikely, end) >= unwritten_speech) {
      aligned.audio = piece.part(0, end);
    }
  }
  std::vector<TokenSegment> segments = decoder_.segments_of(hypothesis, aligned);
  // A segment that starts where the audio has ended was written over the padding.
  while (segments.size() > 1 && segments.back().time.start >= span.end) segments.pop_back();
  if (decoder_.may_invent_ending(piece) && !segments.empty()) {
    drop_unspoken_ending(segments.back(), bundle.tokenizer(), span.end);
  }

  if (stopped && !segments.empty() && !segments.back().closing) {
    if (segments.size() > 1 && piece_.depth < kMaxDepth) {
      segments.pop_back();
    } else {
      result_.cut_short.push_back(segments.back().time);
      std::vector<TimedToken>& tokens = segments.back().tokens;
      while (tokens.size() > 1 &&
             bundle.tokenizer().decode(token_ids(tokens)).ends_with("\xEF\xBF\xBD")) {
        tokens.pop_back();
      }
    }
  }

  double covered = span.start;
  for (TokenSegment& segment : segments) {
    queue_skipped_speech({covered, segment.time.start}, kSkippedSpeech);
    covered = segment.time.end;
    segment.scores = attempt.scores;
    result_.segments.push_back(std::move(segment));
  }
  if (!segments.empty()) {
    queue_skipped_speech({covered, span.end}, unwritten_speech);
  }
}

void WindowJob::queue_skipped_speech(TimeSpan gap, double min_speech) {
  const SpeechMap map(window_.speech);
  // A timestamp is rarely exact, so a pause near it is the better place to cut.
  const auto boundary = [&](double time) {
    const int frame = voice_frames(time - time_.start);
    const std::optional<Pause> pause =
        map.longest_pause(frame - kTimestampReach, frame + kTimestampReach);
    return std::clamp(pause ? pause->middle() : frame, piece_.first, piece_.end);
  };
  const Piece rest{gap.start <= piece_audio().time().start ? piece_.first : boundary(gap.start),
                   gap.end >= piece_audio().time().end ? piece_.end : boundary(gap.end),
                   piece_.depth + 1};
  // Without a pause, what runs on after a timestamp is the end of a word that has been written.
  const bool runs_on = rest.first > piece_.first && map.next_pause(rest.first).first > rest.first;
  const int first_unwritten = rest.first + (runs_on ? kTimestampReach : 0);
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
    std::ranges::stable_sort(result_.segments, {},
                             [](const TokenSegment& segment) { return segment.time.start; });
    return;
  }
  piece_ = pending_.back();
  pending_.pop_back();
  encode(decoder_.options().silence_cache, call);
  search_ = decoder_.start(request());
}

}  // namespace harken
