#pragma once

#include "families/whisper/decode/search.h"

namespace harken {

// Keeps the `width` most probable sequences, until `width` x `patience` of them have ended.
class BeamSearch final : public Search {
 public:
  using Search::Search;

 private:
  void choose(std::span<const Distribution> next) override;
};

}  // namespace harken
