#include "families/whisper/decode/processors/logit_processor.h"

#include <cmath>

#include "base/error.h"

namespace harken {

LogitProcessors::LogitProcessors(const LogitProcessors& other) {
  for (const auto& processor : other.processors_) add(processor->fork());
}

void LogitProcessors::accept(int token) {
  for (const auto& processor : processors_) processor->accept(token);
}

Distribution LogitProcessors::apply(std::span<const DecodedToken> written,
                                    std::span<float> logits) {
  for (const auto& processor : processors_) processor->mask(logits);
  Distribution next = distribution_of(logits);
  if (!std::isfinite(next.normaliser)) {
    throw Error(ErrorKind::model, "the model gave no usable score; its weights may be damaged");
  }
  for (const auto& processor : processors_) {
    if (processor->override_best(written, next.best, logits))
      next.best = distribution_of(logits).best;
  }
  return next;
}

}  // namespace harken
