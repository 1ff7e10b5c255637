#include "bundle/bundle.h"

#include <array>

#include "backend/cpu/sample_planning.h"

namespace harken {

Bundle::Bundle(const std::filesystem::path& folder)
    : folder_(folder),
      manifest_(read_manifest(folder)),
      tokenizer_(folder / "tokenizer.bin", manifest_.token_scheme) {
  auto* description = std::get_if<WhisperDescription>(&manifest_.family);
  if (description == nullptr) return;
  log_mel_.emplace(architecture().mel_bands);
  if (description->has_unfit_cache && description->padding == PaddingKind::sample) {
    // No check vouches for this sample, so it is as large as any that the compiler tries.
    const onnx::SilenceCache cache(silence_file(), architecture());
    description->sample_plan =
        onnx::plan_samples(cache, std::array{onnx::kSampleSizes.back()}).front();
  }
}

}  // namespace harken
