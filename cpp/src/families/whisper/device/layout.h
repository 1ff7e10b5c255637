#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "families/whisper/backend.h"

namespace harken::device {

// The shapes that a folder's programs were compiled for.
struct Layout {
  int most_lanes() const { return fixed_rows ? 1 : 64; }  // in one set of caches

  std::vector<int> encoder_lengths;
  int cells = 0;            // tokens in a lane; the last cell is a spare for padding rows
  int rows = 1;             // the most for one lane in one run
  bool fixed_rows = false;  // every run has one lane, with exactly `rows` rows
  int batch_frames = 0;     // windows share a run of the encoder, up to this many frames in all
  std::vector<std::string> drafters;  // checksums of the drafters that have device programs
  bool takes_sample = false;  // the encoder is given its rows' positions, and has no silence cache
};

// Reads device.json, and checks every value that later code relies on. Programs that were made for
// another kind of padding than the bundle's get whole windows only.
Layout read_layout(const nlohmann::json& json, const Architecture& architecture,
                   PaddingKind padding);

}  // namespace harken::device
