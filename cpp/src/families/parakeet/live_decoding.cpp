#include "families/parakeet/live_decoding.h"

#include <algorithm>
#include <utility>

#include "audio/speech_map.h"
#include "recognition/continuation.h"

namespace harken {
namespace {

// With faint hiss, the model falls silent less often on audio that stops in mid-word.
constexpr Padding kLivePadding{kWord, kWord, 2e-3F};

}  // namespace

Padding ParakeetLiveDecoding::padding() const {
  Padding padding = kLivePadding;
  padding.lead += to_seconds(extra_lead_);
  return padding;
}

int ParakeetLiveDecoding::reusable_frames(int64_t samples) const {
  // A frame's encoding is kept once it has heard this much of what follows it.
  constexpr double kSettledSeconds = 1.5;
  const bool can_reuse = recognizer_.engine().backend().capabilities().reuse_step > 0;
  const int64_t settled = encoded_samples_ - to_samples(kSettledSeconds);
  if (!can_reuse || samples < encoded_samples_ || settled <= 0) return 0;
  return static_cast<int>((settled + to_samples(padding().lead)) / recognizer_.frame_samples());
}

// Audio that is trimmed starts in mid-speech, where the model would often fall silent. So its
// frames and tokens are kept, unless too little is left. Returns the number of discarded frames.
int ParakeetLiveDecoding::move_start(int64_t start) {
  const int64_t shift = start - std::exchange(start_, start);
  if (shift == 0) return 0;
  const auto discarded = static_cast<int>((extra_lead_ + shift) / recognizer_.frame_samples());
  extra_lead_ = (extra_lead_ + shift) % recognizer_.frame_samples();
  encoded_samples_ -= shift;
  const int64_t lead = to_samples(padding().lead) / recognizer_.frame_samples();
  for (EmittedToken& token : known_) token.frame -= discarded;
  std::erase_if(known_, [lead](const EmittedToken& token) { return token.frame < lead; });
  // Without a known token, the search would start in the lead, which now holds discarded speech.
  if (!known_.empty() && known_.front().frame < reusable_frames(encoded_samples_)) {
    return discarded;
  }
  encoded_samples_ = extra_lead_ = 0;
  return 0;
}

void ParakeetLiveDecoding::encode(const AudioSpan& audio, bool is_last, Call& call) {
  audio_ = audio;
  is_last_ = is_last;
  text_.reset();
  const int discarded = move_start(audio.start);
  const int reused = reusable_frames(std::ssize(audio.samples));
  std::erase_if(known_, [reused](const EmittedToken& token) { return token.frame >= reused; });
  reused_tokens_ = known_.size();
  encoded_samples_ = 0;  // a pass that is cancelled may leave the frames half moved
  encoded_ = call.encode(
      recognizer_.engine(), recognizer_.features(audio, padding()),
      {.reusable = true, .earlier = encoded_.get(), .reused = reused, .discarded = discarded});
  encoded_samples_ = std::ssize(audio.samples);
}

TokenSegment ParakeetLiveDecoding::search(std::vector<int> forbidden, Call& call) {
  known_.resize(reused_tokens_);
  const auto search = recognizer_.start(encoded_, known_, std::move(forbidden));
  call.decode(*search);
  known_ = search->tokens();
  return recognizer_.text_of(*search, audio_, padding());
}

const TokenSegment& ParakeetLiveDecoding::free_text(Call& call) {
  if (text_) return *text_;
  TokenSegment text = search({}, call);
  // Once it has fallen silent, often after an invented word, it stays so on the same frames.
  const double written = text.tokens.empty() ? 0 : text.time.end - audio_.time().start;
  if (audio_.map().seconds(voice_frames(written)) >= kLongWord) {
    extra_lead_ = extra_lead_ < to_samples(kWord) ? to_samples(kLongWord - kWord) : 0;
    encoded_samples_ = 0;
    encode(audio_, is_last_, call);
    text = search({}, call);
  }

  // The last few seconds show a change of language soonest. The model is unsure of any word that
  // it has not heard out, so those are left out.
  constexpr double kRecentSeconds = 4;
  const double end = audio_.time().end - (is_last_ ? 0 : kWord);
  std::vector<TimedToken> recent = text.tokens;
  std::erase_if(recent, [end](const TimedToken& token) {
    return token.time.end > end || token.time.end < end - kRecentSeconds;
  });
  const double heard = recent.empty() ? 0 : recent.back().time.end - recent.front().time.start;
  doubt_ = is_last_ || heard >= kLongWord ? recognizer_.text_language().doubt(recent) : Doubt();
  if (recent.empty() &&
      audio_.map().seconds(audio_.frames() - voice_frames(kRecentSeconds)) >= kPhrase) {
    doubt_.is_unsure = true;
  }
  return text_.emplace(std::move(text));
}

std::vector<float> ParakeetLiveDecoding::score_languages(Call& call) {
  return recognizer_.text_language().probabilities(free_text(call).tokens);
}

std::pair<Verdict, DecodedText> ParakeetLiveDecoding::decode(const LiveRequest& request,
                                                             Call& call) {
  TokenSegment text = free_text(call);
  std::vector<int> wrong = recognizer_.text_language().wrong_tokens(text.tokens, request.language);
  if (!wrong.empty()) text = search(std::move(wrong), call);
  text.tokens = continue_prefix(recognizer_.tokenizer(), request.prefix, text.tokens);
  Verdict verdict =
      recognizer_.judge(text, request.language, doubt_, request.new_audio, request.expected);
  return {std::move(verdict), recognizer_.read(std::move(text), request.audio, false)};
}

}  // namespace harken
