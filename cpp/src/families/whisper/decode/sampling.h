#pragma once

#include <random>

#include "families/whisper/decode/search.h"

namespace harken {

// Independent sequences, each drawing its own tokens. At temperature 0 that is greedy decoding.
class Sampling final : public Search {
 public:
  using Search::Search;

 private:
  void choose(std::span<const Distribution> next) override;
  int draw(const Distribution& next);

  std::mt19937_64 random_{settings_.seed};
};

}  // namespace harken
