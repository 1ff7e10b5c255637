#include "jobs/live/utterance.h"

#include <algorithm>

#include "families/whisper/language_detection.h"
#include "text/words.h"

namespace harken {
namespace {

// All in seconds.
// A last word that ended this long ago is complete, and can be shown.
constexpr double kWholeAfter = 0.5;
// Speech after the last word that shows the decoder to have stopped short.
constexpr double kStalledSpeech = 2;
constexpr double kMissedSpeech = 0.8;

constexpr double kTrimAbove = 14;
constexpr double kKeptAudio = 6;
constexpr double kTranslatedPiece = 8;
constexpr int kPhrasePause = voice_frames(0.2);
constexpr int kContextTokens = 32;

// The detector is late for a soft first sound.
constexpr int kLeadIn = voice_frames(0.5);

constexpr double kLanguageSpeech = 2;
constexpr float kLanguageShare = 0.8F;

bool is_believable(Fault fault) { return fault == Fault::none || fault == Fault::improbable; }

}  // namespace

Utterance::Utterance(const WindowDecoder& decoder, LiveAudio& audio, UpdateWriter& writer)
    : decoder_(decoder),
      settings_(decoder.settings()),
      audio_(audio),
      writer_(writer),
      votes_(decoder) {
  if (settings_.languages.size() == 1) language_ = &settings_.languages.front();
}

// It may change until a word is confirmed, which waits for a clear lead or for more speech.
void Utterance::choose_language(const std::shared_ptr<const EncodedAudio>& encoded, int frames,
                                Call& call) {
  if (votes_.settled()) {
    language_ = &votes_.leader();
    language_is_sure_ = true;
    return;
  }
  if (!confirmed_.empty()) return;
  const bool needs_whole_window = decoder_.engine().bundle().manifest().cache_hides_language &&
                                  encoded->frames() < kWindowFrames;
  // That costs several ordinary passes, so it is not repeated once the language is sure.
  if (needs_whole_window && language_is_sure_ && !language_scores_.empty()) return;
  language_scores_ = language_probabilities(
      decoder_.engine(),
      needs_whole_window ? call.encode(audio_.first(frames).samples, false) : encoded,
      settings_.languages, call);
  const double speech = audio_.speech(frames).seconds_above(SpeechMap::kCertain);
  const LanguageVotes::Tally tally = votes_.tally(language_scores_, speech);
  language_ = tally.language;
  language_is_sure_ = tally.seconds >= kLanguageSpeech * (tally.share >= kLanguageShare ? 1 : 2);
}

PassResult Utterance::decode(int frames, bool is_last, Call& call) {
  const std::shared_ptr<const EncodedAudio> encoded = audio_.encode(frames, call);
  choose_language(encoded, frames, call);
  std::vector<int> context = settings_.initial_prompt;
  if (settings_.options.condition_on_previous_text) {
    std::ranges::copy(context_, std::back_inserter(context));
  }
  PassResult result = run_pass(decoder_,
                               {audio_.first(frames), new_audio(frames), encoded, *language_,
                                context, confirmed_, tentative_, is_last},
                               call);
  restore_skipped(result.tentative, frames);
  return result;
}

// Whisper may jump over a phrase that it wrote a moment ago, above all a real repeat.
void Utterance::restore_skipped(std::vector<LiveWord>& words, int frames) const {
  constexpr double kSkippedSpeech = 0.3;
  if (words.empty() || settings_.options.translates()) return;
  const size_t count = words_before(tentative_, words.front().start() - kVoiceFrameSeconds);
  if (count < 2 || agreed_words(decoder_.tokenizer(), tentative_, words) > 0) return;
  const double speech = audio_.speech(frames).seconds_above(
      SpeechMap::kCertain, audio_.frame_at(tentative_.front().start()),
      audio_.frame_at(tentative_[count - 1].end()));
  if (speech < kSkippedSpeech) return;
  words.insert(words.begin(), tentative_.begin(), tentative_.begin() + count);
}

// Takes the result as the stream's text, with its first `count` new words confirmed.
void Utterance::confirm(PassResult result, size_t count) {
  const auto split = result.tentative.begin() + count;
  writer_.confirm({result.tentative.begin(), split}, result.scores);
  confirmed_ = std::move(result.confirmed);
  confirmed_.insert(confirmed_.end(), result.tentative.begin(), split);
  tentative_.assign(split, result.tentative.end());
  shown_ = 0;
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
  const size_t agreed = agreed_words(decoder_.tokenizer(), tentative_, words);
  const size_t still_shown = std::min(agreed, shown_);
  size_t count = std::min(agreed, settled_words(words, now));
  if (translates || !language_is_sure_ || speech.evidence() != Evidence::sure) count = 0;
  const Fault fault = result.fault;
  confirm(std::move(result), count);

  shown_ = tentative_.size();
  const bool is_new = count + shown_ > still_shown;
  if (shown_ > 0 && is_new && !paused && tentative_.back().end() > now - kWholeAfter) --shown_;

  if (fault == Fault::repetition || fault == Fault::token_limit ||
      (tentative_.empty() && unwritten_speech(frames) >= kStalledSpeech)) {
    // The prefix or the prompt made the decoder loop or stall, so it restarts without them.
    if (!confirmed_.empty()) discard(confirmed_.size(), first_unwritten_frame());
    context_.clear();
  } else {
    trim();
  }
}

void Utterance::trim() {
  constexpr double kMinCut = 3;
  const size_t max_tokens = decoder_.engine().bundle().architecture().text_positions / 4;
  // Dense scripts fill the decoder's positions before they fill the window.
  while (tokens_of(confirmed_).size() > max_tokens) {
    const size_t half = (confirmed_.size() + 1) / 2;
    discard(half, audio_.frame_at(confirmed_[half - 1].end()));
  }
  const TimeSpan span = audio_.time(audio_.frames());
  if (span.end - span.start <= kTrimAbove) return;
  const size_t best =
      best_cut(decoder_.tokenizer(), confirmed_, {span.start + kMinCut, span.end - kKeptAudio});
  if (best == 0) return;
  discard(best, audio_.frame_at((confirmed_[best - 1].end() + confirmed_[best].start()) / 2));
}

// Discards audio, and moves its words into the context.
void Utterance::discard(size_t words, int frames) {
  if (!language_scores_.empty() && words > 0 && !votes_.settled()) {
    votes_.add(language_scores_, audio_.speech(frames).seconds_above(SpeechMap::kCertain));
  }
  std::ranges::copy(token_ids(tokens_of(std::span(confirmed_).first(words))),
                    std::back_inserter(context_));
  auto first = context_.end() - std::min<ptrdiff_t>(std::ssize(context_), kContextTokens);
  while (first != context_.end() && !starts_character(decoder_.tokenizer(), *first)) ++first;
  context_.erase(context_.begin(), first);
  confirmed_.erase(confirmed_.begin(), confirmed_.begin() + words);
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
    const size_t count = words_before(result.tentative, audio_.time(frames).end - kStalledSpeech);
    if (result.fault == Fault::none) {
      confirm(std::move(result), count);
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
  if (!language_is_sure_ || options.multilingual || options.translates()) release();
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
  language_scores_.clear();
}

void Utterance::confirm_all(int frames, Call& call) {
  const TimeSpan span = audio_.time(frames);
  if (has_new_words() || new_speech(frames).evidence() != Evidence::none) {
    const Language* known = language_;
    PassResult result = decode(frames, true, call);
    if (result.fault == Fault::no_speech && !has_new_words()) {
      writer_.dropped().push_back({std::max(span.start, concluded_), span.end, "no clear speech"});
      language_ = known;
    } else {
      const bool believed =
          result.fault == Fault::none || (result.fault == Fault::improbable && !confirmed_.empty());
      const size_t count = believed ? result.tentative.size() : 0;
      confirm(std::move(result), count);
      if (!believed ||
          (!settings_.options.translates() && unwritten_speech(frames) >= kMissedSpeech)) {
        recover(frames, call);
      }
    }
  }
  tentative_.clear();
  shown_ = 0;
  concluded_ = span.end;
}

// Gives the audio after the confirmed words all of a file's guards.
void Utterance::recover(int frames, Call& call) {
  const int first = first_unwritten_frame();
  if (first >= frames) return;
  PassResult rest =
      run_recovery(decoder_, audio_.window(first, frames), *language_, writer_.dropped(), call);
  rest.confirmed = confirmed_;
  const size_t count = rest.tentative.size();
  confirm(std::move(rest), count);
}

}  // namespace harken
