#include "jobs/live/utterance.h"

#include <algorithm>
#include <utility>

#include "recognition/noise.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

// All in seconds.
// A last word that ended this long ago is complete, and can be shown.
constexpr double kWholeAfter = 0.5;
// How long a hypothesis is shown before another may contradict it.
constexpr double kDisplayHold = 0.35;
// Speech after the last word that shows the decoder to have stopped short.
constexpr double kStalledSpeech = 2;

constexpr double kTrimAbove = 14;
constexpr double kKeptAudio = 6;
constexpr double kTranslatedPiece = 8;
constexpr int kPhrasePause = voice_frames(0.2);
constexpr int kContextTokens = 32;

// The detector is late for a soft first sound.
constexpr int kLeadIn = voice_frames(0.5);

bool is_believable(Fault fault) { return fault == Fault::none || fault == Fault::improbable; }

size_t count_tokens(std::span<const LiveWord> words) {
  size_t count = 0;
  for (const LiveWord& word : words) count += word.tokens.size();
  return count;
}

// How many of the words come before a phrase that may yet be replaced.
size_t before_unfinished_phrase(const Respelling& respelling, std::span<const LiveWord> words) {
  size_t count = words.size();
  for (size_t first = count; first-- > 0;) {
    const std::vector<TimedToken> rest = tokens_of(words.first(count).subspan(first));
    if (respelling.starts_phrase(rest)) count = first;
  }
  return count;
}

}  // namespace

Utterance::Utterance(const Recognizer& recognizer, ScoredAudio& audio, UpdateWriter& writer,
                     std::function<std::vector<Word>()> second_opinion)
    : recognizer_(recognizer),
      settings_(recognizer.settings()),
      decoding_(recognizer.open_live()),
      audio_(audio),
      writer_(writer),
      second_opinion_(std::move(second_opinion)),
      language_(recognizer),
      held_(recognizer, writer) {}

std::vector<LiveWord> Utterance::hypothesis() const {
  std::vector<LiveWord> words = held_.words();
  words.insert(words.end(), shown_.begin(), shown_.end());
  return words;
}

double Utterance::settled_time() const {
  const double discarded = audio_.time(0).start;
  return std::min(std::max(concluded_, discarded), held_.start());
}

// Those after the confirmed words, as this model's tokens.
std::vector<LiveWord> Utterance::other_models_words() const {
  if (!second_opinion_) return {};
  const double written = audio_.time(first_unwritten_frame()).end;
  std::vector<TimedToken> tokens;
  for (const Word& word : second_opinion_()) {
    if (word.end < written) continue;
    for (const int id : recognizer_.tokenizer().encode(word.text)) tokens.push_back({id});
  }
  return live_words(recognizer_.tokenizer(), tokens);
}

PassResult Utterance::decode(int frames, bool is_last, Call& call) {
  decoding_->encode(audio_.first(frames), is_last, call);
  // The language may change until a word is confirmed.
  if (confirmed_.empty()) language_.choose(audio_.first(frames), *decoding_, call);
  std::vector<int> context = settings_.initial_prompt;
  if (settings_.options.condition_on_previous_text) {
    std::ranges::copy(context_, std::back_inserter(context));
  }
  const std::vector<LiveWord> others = other_models_words();
  PassResult result = run_pass(
      recognizer_.tokenizer(), *decoding_,
      {audio_.first(frames), new_audio(frames), *language_.current(), context, confirmed_,
       others.empty() ? tentative_ : others, is_last, is_last ? expected() : Expectation::speech},
      call);
  if (language_.is_sure()) language_.update(std::move(result.language_probabilities));
  return result;
}

// Decodes the audio after the confirmed words as a file's window would be.
PassResult Utterance::decode_alone(int frames, Call& call) {
  const int first = first_unwritten_frame();
  PassResult result;
  if (first < frames) {
    WindowJob job(recognizer_, audio_.window(first, frames), call);
    if (confirmed_.empty()) language_.choose(job, unwritten_speech(frames), call);
    result = run_as_file(recognizer_, job, *language_.current(), expected(), call);
  }
  result.confirmed = confirmed_;
  return result;
}

// Decodes the speech that was skipped before any of the first `count` new words, or in the last
// pass after them too, and inserts its words. Returns the new count.
size_t Utterance::fill_gaps(PassResult& result, size_t count, bool is_last, Call& call) const {
  size_t added = 0;
  for (auto& [gap, next_word] : result.gaps) {
    if (next_word >= count && !is_last) break;
    const int first = std::max(gap.first - gap.lead_in, audio_.frame_at(concluded_));
    if (first >= gap.end ||
        SpeechMap(audio_.first(gap.end).part(first, gap.end).speech).evidence() == Evidence::none)
      continue;
    gap.lead_in = std::max(0, gap.first - first);
    WindowJob job(recognizer_, audio_.window(first, gap.end), call, gap);
    const PassResult rest =
        run_as_file(recognizer_, job, *language_.current(), Expectation::speech, call);
    result.tentative.insert(result.tentative.begin() + next_word + added, rest.tentative.begin(),
                            rest.tentative.end());
    added += rest.tentative.size();
    std::ranges::copy(rest.dropped, std::back_inserter(result.dropped));
  }
  return count + added;
}

// Takes the result as the stream's text, with its first `count` new words confirmed.
void Utterance::confirm(PassResult result, size_t count, Call& call) {
  if (count > 0) {
    held_.confirm(language_.current(), Expectation::speech, call);
    heard_words_ = true;
  }
  const auto split = result.tentative.begin() + count;
  writer_.confirm({result.tentative.begin(), split}, result.scores);
  writer_.drop(result.dropped);
  confirmed_ = std::move(result.confirmed);
  confirmed_.insert(confirmed_.end(), result.tentative.begin(), split);
  tentative_.assign(split, result.tentative.end());
  shown_.clear();
}

AudioSpan Utterance::new_audio(int frames) const {
  return audio_.first(frames).part(std::min(audio_.frame_at(concluded_), frames), frames);
}

bool Utterance::has_new_words() const {
  return !confirmed_.empty() && confirmed_.back().end() > concluded_;
}

int Utterance::first_unwritten_frame() const {
  return audio_.frame_at(std::max(concluded_, confirmed_.empty() ? 0 : confirmed_.back().end()));
}

double Utterance::unwritten_speech(int frames) const {
  return audio_.speech(frames).seconds_above(SpeechMap::kCertain, first_unwritten_frame());
}

void Utterance::revise(bool paused, Call& call) {
  // A translation's words are not in the order of their sounds, so their times cannot say which
  // audio they stand for. It is confirmed in whole pieces, which end at pauses.
  const bool translates = settings_.options.translates();
  if (translates && audio_.frames() > voice_frames(kTranslatedPiece)) {
    const std::optional<Pause> pause =
        audio_.speech(audio_.frames()).longest_pause(audio_.frames() / 2, audio_.frames());
    if (pause && pause->length() >= kPhrasePause && pause->end < audio_.frames()) {
      cut_at(pause->middle(), call);
    }
  }
  const int frames = audio_.frames();
  const SpeechMap speech = new_speech(frames);
  if (!speech.has_clear_voice() && speech.evidence() != Evidence::sure) return;
  PassResult result = decode(frames, false, call);
  if (!is_believable(result.fault)) result.tentative.clear();

  const double now = audio_.time(frames).end;
  const std::vector<LiveWord>& words = result.tentative;
  const size_t agreed = agreed_words(recognizer_.tokenizer(), tentative_, words);
  const size_t still_shown = agreed_words(recognizer_.tokenizer(), shown_, words);
  // Agreement with another model counts as much as with the last pass, and comes a pass sooner.
  const size_t seconded = agreed_words(recognizer_.tokenizer(), other_models_words(), words);
  size_t count = std::min(std::max(agreed, seconded),
                          settled_words(words, now, decoding_->confirmation_wait()));
  if (translates || !language_.is_sure() || !speech.is_sustained_speech()) count = 0;
  count = before_unfinished_phrase(settings_.respelling, std::span(words).first(count));
  const bool is_new = words.size() > still_shown;
  const size_t unsteady = paused ? 0 : words.size() - steady_words(words, agreed, now);
  const Fault fault = result.fault;
  std::vector<LiveWord> on_display;
  if (!paused && count <= still_shown) on_display.assign(shown_.begin() + count, shown_.end());
  count = fill_gaps(result, count, false, call);
  confirm(std::move(result), count, call);

  const bool may_be_partial =
      is_new && !paused && !tentative_.empty() && tentative_.back().end() > now - kWholeAfter;
  const size_t hidden = std::min(std::max<size_t>(unsteady, may_be_partial), tentative_.size());
  show(std::span(tentative_).first(tentative_.size() - hidden), std::move(on_display), now);

  const bool has_failed = fault == Fault::repetition || fault == Fault::token_limit ||
                          (tentative_.empty() && unwritten_speech(frames) >= kStalledSpeech);
  // One pass may fail just for where its audio ends. A restart cuts the audio between two words,
  // which can lose the second, so it waits for another failure.
  if (std::exchange(has_pass_failed_, has_failed) && has_failed) {
    // The prefix or the prompt made the decoder loop or stall, so it restarts without them.
    if (!confirmed_.empty()) discard(confirmed_.size(), first_unwritten_frame());
    context_.clear();
  } else if (!has_failed) {
    trim();
  }
}

// A pass that contradicts the words on display is often contradicted by the next one, so those
// words stay for a moment.
void Utterance::show(std::span<const LiveWord> words, std::vector<LiveWord> on_display,
                     double now) {
  // A guess at a sound that the audio cuts off can hold bytes that make no character.
  const auto is_broken = [this](const LiveWord& word) {
    return recognizer_.tokenizer().decode(token_ids(word.tokens)).find(kReplacementText) !=
           std::string::npos;
  };
  words = words.first(std::ranges::find_if(words, is_broken) - words.begin());
  if (now < shown_at_ + kDisplayHold &&
      agreed_words(recognizer_.tokenizer(), on_display, words) < on_display.size()) {
    shown_ = std::move(on_display);
  } else {
    shown_.assign(words.begin(), words.end());
    shown_at_ = now;
  }
}

void Utterance::trim() {
  constexpr double kMinCut = 3;
  // Dense scripts fill the decoder's positions before they fill the window.
  while (count_tokens(confirmed_) > decoding_->max_prefix_tokens()) {
    const size_t half = (confirmed_.size() + 1) / 2;
    discard(half, audio_.frame_at(confirmed_[half - 1].end()));
  }
  const TimeSpan span = audio_.time(audio_.frames());
  if (span.end - span.start <= kTrimAbove) return;
  const size_t best =
      best_cut(recognizer_.tokenizer(), confirmed_, {span.start + kMinCut, span.end - kKeptAudio});
  if (best == 0) return;
  discard(best, audio_.frame_at((confirmed_[best - 1].end() + confirmed_[best].start()) / 2));
}

// Discards audio, and moves its words into the context.
void Utterance::discard(size_t words, int frames) {
  if (words > 0) language_.commit(audio_.speech(frames).seconds_above(SpeechMap::kCertain));
  std::ranges::copy(token_ids(tokens_of(std::span(confirmed_).first(words))),
                    std::back_inserter(context_));
  auto first = context_.end() - std::min<ptrdiff_t>(std::ssize(context_), kContextTokens);
  while (first != context_.end() && !starts_character(recognizer_.tokenizer(), *first)) ++first;
  context_.erase(context_.begin(), first);
  confirmed_.erase(confirmed_.begin(), confirmed_.begin() + words);
  if (confirmed_.empty() && frames > 0) decoding_->forget();
  audio_.discard(frames);
}

void Utterance::make_room(Call& call) {
  const int frames = audio_.frames();
  const int earliest = std::max(frames / 2, first_unwritten_frame());
  const std::optional<Pause> pause = audio_.speech(frames).longest_pause(earliest, frames);
  if (!pause && !settings_.options.translates() &&
      new_speech(frames).evidence() == Evidence::sure) {
    // With no pause to cut at, words that have been followed by plenty are taken without agreement.
    PassResult result = decode(frames, false, call);
    size_t count = words_before(result.tentative, audio_.time(frames).end - kStalledSpeech);
    if (result.fault == Fault::none) {
      count = fill_gaps(result, count, false, call);
      confirm(std::move(result), count, call);
      trim();
    }
    if (audio_.frames() < frames) return;
  }
  if (pause) return cut_at(pause->middle(), call);
  const bool translates = settings_.options.translates();
  cut_at(translates ? audio_.speech(frames).least_speech(earliest, frames) : frames, call);
}

// Confirms all words before that frame, and discards their audio.
void Utterance::cut_at(int frame, Call& call) {
  confirm_all(frame, call);
  discard(confirmed_.size(), frame);
}

void Utterance::conclude(Call& call) {
  confirm_all(audio_.frames(), call);
  // What follows a short pause is heard much better with this before it, unless it may be in
  // another language.
  const Options& options = settings_.options;
  if (language_.is_outvoted()) {
    release();
    context_.clear();
  }
  if (!language_.is_sure() || options.multilingual || options.translates()) release();
  trim();
  if (audio_.frames() > voice_frames(kTrimAbove + kKeptAudio)) release();
}

void Utterance::release() {
  // The lead-in must not reach back into words that have been written.
  const int frames = audio_.frames();
  const std::span<const float> concluded = audio_.first(audio_.frame_at(concluded_)).speech;
  const auto last_sound = std::find_if(concluded.rbegin(), concluded.rend(),
                                       [](float speech) { return speech >= SpeechMap::kPossible; });
  const auto written = static_cast<int>(concluded.rend() - last_sound);
  discard(confirmed_.size(), std::max(written, frames - kLeadIn));
  language_.forget();
}

void Utterance::confirm_all(int frames, Call& call) {
  const SpeechMap speech = new_speech(frames);
  if (has_new_words() || speech.evidence() != Evidence::none) {
    PassResult result = decode_last(frames, call);
    const size_t count = result.tentative.size();
    const bool may_be_speech = count == 0 && expected() == Expectation::noise;
    const bool is_barely_heard =
        count > 0 && !language_.is_sure_enough_to_conclude() && !held_.is_full();
    if (confirmed_.empty() && (may_be_speech || is_barely_heard)) {
      if (count > 0) language_.commit(speech.seconds_above(SpeechMap::kCertain));
      heard_words_ |= count > 0;
      held_.add(audio_.window(std::min(first_unwritten_frame(), frames), frames),
                *language_.current(), std::move(result));
    } else {
      confirm(std::move(result), count, call);
    }
  }
  tentative_.clear();
  shown_.clear();
  has_pass_failed_ = false;
  concluded_ = audio_.time(frames).end;
}

// All the remaining words. A lone reply, and audio that a pass fails on, get all of a file's
// guards.
PassResult Utterance::decode_last(int frames, Call& call) {
  if (confirmed_.empty() && !new_speech(frames).is_sustained_speech())
    return decode_alone(frames, call);
  PassResult result = decode(frames, true, call);
  const bool is_believed =
      result.fault == Fault::none || (result.fault == Fault::improbable && !confirmed_.empty());
  if (!is_believed) return decode_alone(frames, call);
  fill_gaps(result, result.tentative.size(), true, call);
  return result;
}

void Utterance::finish(Call& call) {
  const bool is_dictation = audio_.time(audio_.frames()).end <= kDictationSeconds;
  held_.confirm(language_.current(), is_dictation ? Expectation::speech : expected(), call);
}

}  // namespace harken
