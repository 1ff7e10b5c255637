#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/distribution.h"
#include "families/whisper/decode/hypothesis.h"

namespace harken {

// One rule on the next token's logits, with its state for one sequence.
class LogitProcessor {
 public:
  virtual ~LogitProcessor() = default;

  // A copy for a beam, a sample or a draft that branches from this sequence.
  virtual std::unique_ptr<LogitProcessor> fork() const = 0;
  // Called when a token is appended to the sequence.
  virtual void accept(int /*token*/) {}
  // Forbids tokens. Probabilities are taken over those that remain.
  virtual void mask(std::span<float> /*logits*/) const {}
  // May overrule the `best` token by changing logits, and then returns true. This runs after the
  // probabilities are normalised, so it never makes text look likelier than the model found it.
  virtual bool override_best(std::span<const DecodedToken> /*written*/, int /*best*/,
                             std::span<float> /*logits*/) {
    return false;
  }
};

// A sequence's processors, in the order in which they apply. Copying forks them.
class LogitProcessors {
 public:
  LogitProcessors() = default;
  LogitProcessors(const LogitProcessors& other);
  LogitProcessors(LogitProcessors&&) noexcept = default;
  LogitProcessors& operator=(LogitProcessors other) noexcept {
    processors_ = std::move(other.processors_);
    return *this;
  }

  void add(std::unique_ptr<LogitProcessor> processor) {
    processors_.push_back(std::move(processor));
  }
  void accept(int token);
  Distribution apply(std::span<const DecodedToken> written, std::span<float> logits);

 private:
  std::vector<std::unique_ptr<LogitProcessor>> processors_;
};

}  // namespace harken
