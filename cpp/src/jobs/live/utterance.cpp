#include "jobs/live/utterance.h"

#include <algorithm>
#include <utility>

#include "recognition/noise.h"

namespace harken {
namespace {

// How many of the words come before a phrase that may yet be replaced.
size_t before_unfinished_phrase(const Respelling& respelling, std::span<const LiveWord> words,
                                const std::string& language) {
  size_t count = words.size();
  for (size_t first = count; first-- > 0;) {
    const std::vector<TimedToken> rest = tokens_of(words.first(count).subspan(first));
    if (respelling.starts_phrase(rest, language)) count = first;
  }
  return count;
}

}  // namespace

Utterance::Utterance(const Recognizer& recognizer, LiveBuffer& audio, UpdateWriter& writer,
                     std::function<std::vector<Word>()> other_words)
    : recognizer_(recognizer),
      settings_(recognizer.settings()),
      decoding_(recognizer.open_live()),
      audio_(audio),
      writer_(writer),
      other_words_(std::move(other_words)),
      language_(settings_),
      display_(recognizer.tokenizer()),
      held_(recognizer, writer) {}

std::vector<LiveWord> Utterance::hypothesis() const {
  std::vector<LiveWord> words = held_.words();
  std::ranges::copy(display_.words(), std::back_inserter(words));
  return words;
}

// Those after the confirmed words, as this model's tokens.
std::vector<LiveWord> Utterance::other_models_words() const {
  if (!other_words_) return {};
  const double written = audio_.first(audio_.first_unwritten_frame()).time().end;
  std::vector<TimedToken> tokens;
  for (const Word& word : other_words_()) {
    if (word.end < written) continue;
    for (const int id : recognizer_.tokenizer().encode(word.text)) tokens.push_back({id});
  }
  return live_words(recognizer_.tokenizer(), tokens);
}

bool Utterance::knows_language() const {
  // Related languages may never part, so after this much speech the leader is taken.
  constexpr double kAmpleSeconds = 6;
  return language_.certainty() == Certainty::decided || language_.seconds() >= kAmpleSeconds;
}

PassResult Utterance::decode(int frames, bool is_last, Call& call) {
  const AudioSpan audio = audio_.first(frames);
  decoding_->encode(audio, is_last, call);
  // The language may change until a word is confirmed.
  if (audio_.words().empty()) {
    language_.choose([&] { return decoding_->score_languages(call); }, audio.map().seconds());
  }
  std::vector<int> context = settings_.initial_prompt;
  if (settings_.options.condition_on_previous_text) {
    std::ranges::copy(audio_.context(), std::back_inserter(context));
  }
  const std::vector<LiveWord> others = other_models_words();
  const std::vector<TimedToken> draft = tokens_of(others.empty() ? tentative_ : others);
  PassResult result = run_pass(recognizer_.tokenizer(), *decoding_,
                               {.audio = audio,
                                .new_audio = audio_.new_audio(frames),
                                .language = *language_.current(),
                                .context = context,
                                .draft = draft,
                                .is_last = is_last,
                                .expected = is_last ? expected() : Expectation::speech},
                               audio_.words(), call);
  if (knows_language()) language_.rescore(std::move(result.language_probabilities));
  return result;
}

// All the remaining words. Dictation, a lone reply, and audio that a pass fails on, get all of a
// file's guards.
PassResult Utterance::decode_last(int frames, Call& call) {
  const bool has_words = !audio_.words().empty();
  const bool is_sustained = audio_.new_audio(frames).map().level() == Speech::sustained;
  if (!settings_.options.dictation && (has_words || is_sustained)) {
    PassResult result = decode(frames, true, call);
    if (result.fault == Fault::none || (result.fault == Fault::improbable && has_words)) {
      fill_gaps(result, result.tentative.size(), true, call);
      return result;
    }
  }
  PassResult result;
  if (const int first = audio_.first_unwritten_frame(); first < frames) {
    WindowJob job(recognizer_, audio_.window(first, frames), call);
    const double speech = audio_.first(frames).map().seconds(first);
    if (!has_words) language_.choose([&] { return job.score_languages(call); }, speech);
    result = run_as_file(recognizer_, job, *language_.current(), expected(), call);
  }
  result.confirmed = audio_.words();
  return result;
}

// Decodes the speech that was skipped before any of the first `count` new words, or in the last
// pass after them too, and inserts its words. Returns the new count.
size_t Utterance::fill_gaps(PassResult& result, size_t count, bool is_last, Call& call) const {
  size_t added = 0;
  for (auto& [gap, next_word] : result.gaps) {
    if (next_word >= count && !is_last) break;
    const int first = std::max(gap.first - gap.lead_in, audio_.first_new_frame());
    if (first >= gap.end ||
        audio_.first(gap.end).part(first, gap.end).map().level() == Speech::none)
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
  for (const TextWarning& warning : result.warnings) writer_.warn(warning.message());
  result.confirmed.insert(result.confirmed.end(), result.tentative.begin(), split);
  audio_.set_words(std::move(result.confirmed));
  tentative_.assign(split, result.tentative.end());
}

void Utterance::revise(bool paused, Call& call) {
  // A translation's words are not in the order of their sounds, so their times cannot say which
  // audio they stand for. It is confirmed in whole phrases, once it has about a sentence.
  constexpr int kSentenceFrames = voice_frames(8);
  const bool translates = settings_.options.translates();
  if (const int end = audio_.frames(); translates && end > kSentenceFrames) {
    const std::optional<Pause> pause = audio_.first(end).map().longest_pause(end / 2, end);
    if (pause && pause->length() >= Pause::kBetweenPhrases && pause->end < end)
      cut_at(pause->middle(), call);
  }
  const Speech level = audio_.new_audio(audio_.frames()).map().level();
  if (level < Speech::word) return;
  PassResult result = decode(audio_.frames(), false, call);
  const Fault fault = result.fault;
  if (fault != Fault::none && fault != Fault::improbable) result.tentative.clear();

  const Tokenizer& tokenizer = recognizer_.tokenizer();
  const std::vector<LiveWord> words = result.tentative;
  const size_t agreed = agreed_words(tokenizer, tentative_, words);
  // Agreement with another model counts as much as with the last pass, and comes a pass sooner.
  size_t count = std::min(std::max(agreed, agreed_words(tokenizer, other_models_words(), words)),
                          settled_words(words, audio_.now(), decoding_->confirmation_wait()));
  if (translates || settings_.options.dictation || result.is_provisional || !knows_language() ||
      level < Speech::sustained)
    count = 0;
  count = before_unfinished_phrase(settings_.respelling, std::span(words).first(count),
                                   result.scores.language);
  const size_t with_gaps = fill_gaps(result, count, false, call);
  confirm(std::move(result), with_gaps, call);
  display_.update(words, count, agreed, paused, audio_.now());
  restart_if_stuck(fault);
  if (!has_pass_failed_) trim();
}

// The prefix, the prompt or reused frames can make a model loop or fall silent, so it restarts
// without them.
void Utterance::restart_if_stuck(Fault fault) {
  const double unwritten =
      audio_.first(audio_.frames()).map().seconds(audio_.first_unwritten_frame());
  const bool has_failed = fault == Fault::repetition || fault == Fault::token_limit ||
                          (tentative_.empty() && unwritten >= kPhrase);
  // One pass may fail just for where its audio ends. A restart cuts the audio between two words,
  // which can lose the second, so it waits for another failure.
  if (!std::exchange(has_pass_failed_, has_failed) || !has_failed) return;
  if (!audio_.words().empty()) discard({audio_.words().size(), audio_.first_unwritten_frame()});
  audio_.forget_context();
  decoding_->forget();
}

void Utterance::trim() {
  while (const auto cut = audio_.due_cut(decoding_->max_prefix_tokens())) discard(*cut);
}

void Utterance::discard(LiveBuffer::Cut cut) {
  if (cut.words > 0) language_.vote(audio_.first(cut.frames).map().seconds());
  audio_.discard(cut);
  if (audio_.words().empty() && cut.frames > 0) decoding_->forget();
}

void Utterance::make_room(Call& call) {
  const int frames = audio_.frames();
  const int earliest = std::max(frames / 2, audio_.first_unwritten_frame());
  if (const auto pause = audio_.first(frames).map().longest_pause(earliest, frames))
    return cut_at(pause->middle(), call);
  if (settings_.options.translates())
    return cut_at(audio_.first(frames).map().least_speech(earliest, frames), call);
  if (audio_.new_audio(frames).map().level() >= Speech::word) {
    // With no pause to cut at, words that a phrase has followed are taken without agreement.
    PassResult result = decode(frames, false, call);
    if (result.fault == Fault::none) {
      const size_t count =
          fill_gaps(result, words_before(result.tentative, audio_.now() - kPhrase), false, call);
      confirm(std::move(result), count, call);
      display_.clear();
      trim();
    }
  }
  if (audio_.frames() == frames) cut_at(frames, call);
}

// Confirms all words before that frame, and discards their audio.
void Utterance::cut_at(int frame, Call& call) {
  confirm_all(frame, call);
  discard({audio_.words().size(), frame});
}

void Utterance::conclude(Call& call) {
  confirm_all(audio_.frames(), call);
  // What follows a short pause is heard better with this before it, unless it may be in another
  // language.
  const Options& options = settings_.options;
  if (language_.is_outvoted()) {
    release();
    audio_.forget_context();
  }
  if (!knows_language() || options.multilingual || options.translates() || options.dictation ||
      !decoding_->hears_across_pauses()) {
    release();
  }
  trim();
  if (audio_.is_overgrown()) release();
}

void Utterance::release() {
  // The detector is late for a soft first sound.
  discard(audio_.all_but(voice_frames(settings_.options.vad_padding)));
  language_.forget();
}

void Utterance::confirm_all(int frames, Call& call) {
  const SpeechMap speech = audio_.new_audio(frames).map();
  if (audio_.has_new_words() || speech.level() != Speech::none) {
    PassResult result = decode_last(frames, call);
    const size_t count = result.tentative.size();
    // With `multilingual`, later speech would tell nothing about this.
    const bool is_barely_heard = language_.certainty() == Certainty::unsure && !knows_language() &&
                                 !settings_.options.multilingual && !settings_.options.dictation &&
                                 !held_.is_full();
    if (audio_.words().empty() && (count > 0 ? is_barely_heard : !heard_words_)) {
      if (count > 0) language_.vote(speech.seconds());
      heard_words_ |= count > 0;
      held_.add(audio_.window(std::min(audio_.first_unwritten_frame(), frames), frames),
                *language_.current(), std::move(result));
    } else {
      confirm(std::move(result), count, call);
    }
  }
  tentative_.clear();
  display_.clear();
  has_pass_failed_ = false;
  audio_.conclude(frames);
}

void Utterance::finish(Call& call) {
  const bool is_lone_reply = audio_.now() <= kLoneReplySeconds;
  held_.confirm(language_.current(), is_lone_reply ? Expectation::speech : expected(), call);
}

}  // namespace harken
