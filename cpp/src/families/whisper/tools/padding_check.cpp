#include "families/whisper/tools/padding_check.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "families/whisper/language_detection.h"
#include "families/whisper/tools/teacher_forcing.h"
#include "families/whisper/window_features.h"

namespace harken {
namespace {

std::vector<float> languages_heard(Engine& engine, std::shared_ptr<const EncodedAudio> audio,
                                   Call& call) {
  const std::vector<Language>& languages = whisper_bundle(engine).vocabulary().languages;
  if (languages.empty()) return {};
  return language_probabilities(engine, std::move(audio), languages, call);
}

// The next token's probabilities, with all timestamps as one last token. Which of several
// neighbouring ones is written changes with any rounding, and does not change the text.
std::vector<float> text_probabilities(std::span<const float> logits, const Vocabulary& vocabulary) {
  const Distribution distribution = distribution_of(logits);
  std::vector<float> probabilities(logits.size() + 1);
  for (int token = 0; token < std::ssize(logits); ++token) {
    probabilities[vocabulary.is_timestamp(token) ? logits.size() : token] +=
        std::exp(distribution.logprob(token));
  }
  return probabilities;
}

double divergence(std::span<const float> exact, std::span<const float> other) {
  constexpr double kLeast = 1e-30;
  double sum = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    sum += exact[i] * std::log((exact[i] + kLeast) / (other[i] + kLeast));
  }
  return sum;
}

int likeliest(std::span<const float> probabilities) {
  return static_cast<int>(std::ranges::max_element(probabilities) - probabilities.begin());
}

}  // namespace

ExactReading read_exactly(Engine& engine, std::vector<float> samples, const std::string& language,
                          Call& call) {
  const auto audio = encode_window(call, samples, false);
  ExactReading exact{std::move(samples), plain_prompt(whisper_bundle(engine), language)};
  const Hypothesis text = decode_plainly(engine, audio, exact.prompt, call);
  for (const DecodedToken& token : text.tokens) exact.tokens.push_back(token.id);
  exact.logits = teacher_force(engine, audio, exact.prompt.tokens, exact.tokens, call).logits;
  exact.language_probabilities = languages_heard(engine, audio, call);
  return exact;
}

PaddingEffect measure_padding(Engine& engine, const ExactReading& exact, Call& call) {
  constexpr float kSure = 0.75F;
  const Vocabulary& vocabulary = whisper_bundle(engine).vocabulary();
  const auto audio = encode_window(call, exact.samples, true);
  PaddingEffect effect{.tokens = static_cast<int>(exact.tokens.size())};
  effect.language_divergence =
      divergence(exact.language_probabilities, languages_heard(engine, audio, call));

  const std::vector<float> logits =
      teacher_force(engine, audio, exact.prompt.tokens, exact.tokens, call).logits;
  const size_t size = vocabulary.size;
  for (size_t i = 0; i < exact.tokens.size(); ++i) {
    const auto expected = text_probabilities({&exact.logits[i * size], size}, vocabulary);
    const auto found = text_probabilities({&logits[i * size], size}, vocabulary);
    effect.divergence += divergence(expected, found);
    const int token = likeliest(expected);
    if (expected[token] < kSure || likeliest(found) == token) continue;
    ++effect.changed_tokens;
    effect.moves_ending |= vocabulary.is_text(token) != vocabulary.is_text(likeliest(found));
  }
  return effect;
}

}  // namespace harken
