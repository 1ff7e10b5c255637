#include "backend/device/layout.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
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
         std::ranges::all_of(lengths, whole_blocks) && layout.lanes >= 1 && layout.lanes <= 256 &&
         layout.rows >= 1 && layout.rows <= 512 && layout.cells > architecture.text_positions &&
         layout.cells <= 8192 && (!layout.fixed_rows || layout.lanes == 1);
}

// Calls `read` with the content of the folder's device.json, if its format is known.
template <class Read>
auto read_description(const std::filesystem::path& folder, Read read) {
  const std::filesystem::path path = folder / "device.json";
  try {
    const auto json = nlohmann::json::parse(std::ifstream(path), floats_as_null);
    if (const int format = json.at("format"); format > kFormat) {
      throw Error(ErrorKind::model, display(folder) + " has device format " +
                                        std::to_string(format) + ", which needs a newer Harken");
    }
    return read(json);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(ErrorKind::model, display(path) + " is missing or damaged (" + error.what() + ")");
  }
}

}  // namespace

void check_format(const std::filesystem::path& folder) {
  read_description(folder, [](const nlohmann::json&) {});
}

Layout read_layout(const std::filesystem::path& folder, const Architecture& architecture,
                   PaddingKind padding) {
  return read_description(folder, [&](const nlohmann::json& json) {
    Layout layout{json.at("encoder_lengths").get<std::vector<int>>(),
                  json.at("lanes"),
                  json.at("cells"),
                  json.at("rows"),
                  json.at("fixed_rows"),
                  json.value("batch_frames", 0),
                  json.value("drafters", std::vector<std::string>()),
                  json.value("takes_sample", false)};
    if (!fits(layout, architecture)) throw std::out_of_range("its sizes do not fit the model");
    if (padding != (layout.takes_sample ? PaddingKind::sample : PaddingKind::cache)) {
      layout.encoder_lengths = {kWindowFrames};
    }
    return layout;
  });
}

}  // namespace harken::device
