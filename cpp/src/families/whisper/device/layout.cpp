#include "families/whisper/device/layout.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "kernels/layout.h"

namespace harken::device {
namespace {

bool fits(const Layout& layout, const Architecture& architecture) {
  const std::vector<int>& lengths = layout.encoder_lengths;
  // The CPU decoder, which may follow a device's encoder, needs the cached silence to start at a
  // key-block boundary.
  const auto whole_blocks = [](int frames) {
    return frames == kWindowFrames || (frames > 0 && frames % kernels::kBlockKeys == 0);
  };
  return !lengths.empty() && lengths.back() == kWindowFrames && std::ranges::is_sorted(lengths) &&
         std::ranges::all_of(lengths, whole_blocks) && layout.rows >= 1 && layout.rows <= 512 &&
         layout.cells > architecture.text_positions && layout.cells <= 8192;
}

}  // namespace

Layout read_layout(const nlohmann::json& json, const Architecture& architecture,
                   PaddingKind padding) {
  Layout layout{json.at("encoder_lengths").get<std::vector<int>>(),
                json.at("cells"),
                json.at("rows"),
                json.at("fixed_rows"),
                json.value("batch_frames", 0),
                json.value("drafters", std::vector<std::string>()),
                json.value("takes_sample", false)};
  if (!fits(layout, architecture)) {
    throw Error(ErrorKind::model, "device.json is damaged (its sizes do not fit the model)");
  }
  if (padding != (layout.takes_sample ? PaddingKind::sample : PaddingKind::cache)) {
    layout.encoder_lengths = {kWindowFrames};
  }
  return layout;
}

}  // namespace harken::device
