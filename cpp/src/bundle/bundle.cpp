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
  // After silence, OpenAI's turbo often takes a short clip for Icelandic, even when it is told the
  // language. A fine-tune has other weights, and was most likely trained with silence.
  constexpr int kTurboWidth = 1280;  // spares smaller models the reading of the fingerprint
  const bool is_turbo =
      architecture().width == kTurboWidth && fingerprint().whole == "9d6c3be612cb4b25";
  log_mel_.emplace(architecture().mel_bands,
                   is_turbo ? LogMel::Filler::zeros : LogMel::Filler::silence);
  if (description->has_unfit_cache && description->padding == PaddingKind::sample) {
    // No check vouches for this sample, so it is as large as any that the compiler tries.
    const onnx::SilenceCache cache(silence_file(), architecture());
    description->sample_plan =
        onnx::plan_samples(cache, std::array{onnx::kSampleSizes.back()}).front();
  }
}

}  // namespace harken
