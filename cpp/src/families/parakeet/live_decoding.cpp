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

void ParakeetLiveDecoding::encode(const AudioSpan& audio, bool /*is_last*/, Call& call) {
  const int discarded = move_start(audio.start);
  const int reused = reusable_frames(std::ssize(audio.samples));
  std::erase_if(known_, [reused](const EmittedToken& token) { return token.frame >= reused; });
  encoded_samples_ = 0;  // a pass that is cancelled may leave the frames half moved
  encoded_ = call.encode(
      recognizer_.features(audio, padding()),
      {.reusable = true, .earlier = encoded_.get(), .reused = reused, .discarded = discarded});
  encoded_samples_ = std::ssize(audio.samples);
}

std::pair<Verdict, DecodedText> ParakeetLiveDecoding::decode(const LiveRequest& request,
                                                             Call& call) {
  const auto search = recognizer_.start(encoded_, known_);
  call.decode(*search);
  known_ = search->tokens();
  TokenSegment text = recognizer_.text_of(*search, request.audio, padding());
  text.tokens = continue_prefix(recognizer_.tokenizer(), request.prefix, text.tokens);
  Verdict verdict = recognizer_.judge(text, request.new_audio, request.expected);
  return {std::move(verdict), recognizer_.read(std::move(text), request.audio, false)};
}

}  // namespace harken
