#include "tools/silence_check.h"

#include <algorithm>
#include <cmath>

#include "decode/window_features.h"
#include "tools/teacher_forcing.h"

namespace harken {
namespace {

constexpr double kMaxDivergence = 0.1;  // nats a token
// The share of the uncached text's token count that the cached text must reach. Wording and
// punctuation may differ a little.
constexpr double kMinShare = 0.75;

int text_length(const Hypothesis& hypothesis, const Vocabulary& vocabulary) {
  return static_cast<int>(std::ranges::count_if(
      hypothesis.tokens, [&](const DecodedToken& token) { return vocabulary.is_text(token.id); }));
}

double divergence(std::span<const float> exact_logits, std::span<const float> cached_logits) {
  const Distribution exact = distribution_of(exact_logits);
  const Distribution cached = distribution_of(cached_logits);
  double sum = 0;
  for (int token = 0; token < std::ssize(exact_logits); ++token) {
    sum += std::exp(exact.logprob(token)) * (exact.logprob(token) - cached.logprob(token));
  }
  return sum;
}

}  // namespace

void build_silence_cache(Engine& engine, std::span<const std::vector<float>> clips,
                         const std::filesystem::path& file, Call& call) {
  constexpr int kMarginFrames = 10;  // the convolutions smear speech a little way into the padding
  constexpr float kBlockSilence = -0.6F;  // the mel value that block encoders are trained with
  std::vector<PaddedWindow> windows;
  if (engine.bundle().architecture().encoder_blocks) {
    windows.push_back({window_features(engine, clips.front(), false), 0});
    std::ranges::fill(windows.back().mel.values, kBlockSilence);
  } else {
    for (const std::vector<float>& clip : clips) {
      const int audible = static_cast<int>(clip.size()) / (2 * LogMel::kHop);
      windows.push_back({window_features(engine, clip, false), audible + kMarginFrames});
    }
  }
  engine.backend().write_silence_cache(windows, file, call.yield);
}

SilenceVerdict check_silence_cache(Engine& engine, std::span<const float> clip, Call& call) {
  const Vocabulary& vocabulary = engine.bundle().vocabulary();
  const auto whole = encode_window(call, clip, false);
  const auto shortened = encode_window(call, clip, true);
  const Hypothesis exact = decode_english(engine, whole, call);
  const Hypothesis cached = decode_english(engine, shortened, call);

  const std::vector<int> prompt = english_prompt(engine.bundle()).tokens;
  std::vector<int> tokens(exact.tokens.size());
  std::ranges::transform(exact.tokens, tokens.begin(), &DecodedToken::id);
  const std::vector<float> exact_logits = teacher_force(engine, whole, prompt, tokens, call).logits;
  const std::vector<float> cached_logits =
      teacher_force(engine, shortened, prompt, tokens, call).logits;
  const size_t size = vocabulary.size;
  SilenceVerdict verdict;
  for (size_t i = 0; i < exact.tokens.size(); ++i) {
    verdict.divergence +=
        divergence({&exact_logits[i * size], size}, {&cached_logits[i * size], size});
  }
  verdict.divergence /= static_cast<double>(exact.tokens.size());

  if (exact.ending == Ending::finished && cached.ending != Ending::finished) {
    verdict.fault = "a test clip looped";
  } else if (exact.ending == Ending::finished &&
             text_length(cached, vocabulary) + 1 < kMinShare * text_length(exact, vocabulary)) {
    verdict.fault = "a test clip lost its ending";
  } else if (!(verdict.divergence <= kMaxDivergence)) {
    verdict.fault = "it changed the next token's probabilities too much";
  }
  return verdict;
}

}  // namespace harken
