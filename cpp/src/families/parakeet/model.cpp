#include "families/parakeet/model.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "backend/onnx/provider.h"
#include "families/parakeet/backend.h"
#include "families/parakeet/recognizer.h"

namespace harken {
namespace {

using Json = nlohmann::json;

TransducerShape read_transducer(const Json& json) {
  TransducerShape shape;
  shape.mel_bands = field(json, "mel_bands", 1, 256);
  shape.fft_size = field(json, "fft_size", 256, 2048);
  shape.frame_size = field(json, "frame_size", 2, shape.fft_size);
  shape.preemphasis = json.at("preemphasis");
  shape.subsampling = field(json, "subsampling", 4, 16);
  shape.heads = field(json, "heads", 1, 64);
  shape.width = field(json, "width", 1, kernels::kMaxDepth);
  shape.encoder_layers = field(json, "encoder_layers", 1, 128);
  shape.predictor_width = field(json, "predictor_width", 1, kernels::kMaxDepth);
  shape.predictor_layers = field(json, "predictor_layers", 1, 16);
  shape.vocabulary_size = field(json, "vocabulary_size", 2, 1 << 20);
  shape.blank = field(json, "blank", 0, shape.vocabulary_size - 1);
  shape.max_symbols = field(json, "max_symbols", 1, 100);
  for (const Json& duration : json.at("durations")) {
    shape.durations.push_back(bounded(duration, 0, 100, "a duration"));
  }
  if (shape.durations.empty() || shape.width % (shape.heads * kernels::kBlockDepth) != 0 ||
      !(shape.preemphasis >= 0 && shape.preemphasis <= 1)) {
    throw std::out_of_range("its architecture is not one that Harken compiles");
  }
  return shape;
}

// A device runs only the encoder. The other networks are so small that they stay on the CPU.
std::unique_ptr<Backend> open_transducer(const Bundle& bundle, const LoadSettings& settings,
                                         Profiler& profiler) {
  const Device& device = settings.device;
  if (device.target == "coreml" || device.encoder_only) {
    throw Error(ErrorKind::option,
                std::string("the device ") + (device.encoder_only ? "coreml-encoder" : "coreml") +
                    " cannot run " + bundle.manifest().name +
                    "; use the device cpu or cuda, or a Whisper model such as turbo");
  }
  const TransducerShape& shape = transducer_shape(bundle);
  std::unique_ptr<onnx::TransducerEncoder> encoder;
  const auto open = [&](const std::filesystem::path& folder, const Json& json) {
    std::vector<int> lengths = json.value("mel_lengths", std::vector<int>());
    if (json.at("format") > 1 && (lengths.empty() || !std::ranges::is_sorted(lengths) ||
                                  lengths.back() != TransducerShape::kMaxMelFrames)) {
      throw Error(ErrorKind::model, "device.json is damaged (its sizes do not fit the model)");
    }
    encoder = onnx::open_device_encoder(
        onnx::open_session(folder / "encoder.onnx", {device.provider, device.index},
                           settings.threads),
        std::move(lengths), shape, profiler);
  };
  if (device.target.empty()) {
    encoder = onnx::open_cpu_encoder(bundle.folder(), shape, settings.threads, profiler);
  } else {
    open_programs(device, bundle.folder(), open);
  }
  return open_transducer_backend(bundle.folder(), shape, settings.threads, profiler,
                                 std::move(encoder));
}

// Null if the model has a language that the table lacks, or if there is no table.
std::unique_ptr<const LanguageIdentifier> open_identifier(const std::filesystem::path& folder,
                                                          const Manifest& manifest,
                                                          const LoadSettings& settings) {
  std::error_code failure;
  std::filesystem::path file = folder / "languages.bin";
  if (!exists(file, failure)) file = settings.shipped_languages;
  if (!exists(file, failure) || manifest.languages.empty()) return nullptr;
  auto identifier = std::make_unique<const LanguageIdentifier>(file);
  const auto is_known = [&](const Language& language) { return identifier->knows(language.code); };
  return std::ranges::all_of(manifest.languages, is_known) ? std::move(identifier) : nullptr;
}

Manifest with_detection(Manifest manifest, bool detects_language) {
  manifest.detects_language = detects_language;
  return manifest;
}

}  // namespace

void read_parakeet(const Json& json, Manifest& manifest) {
  const TransducerShape shape = read_transducer(json.at("architecture"));
  manifest.details = shape;
  for (const Json& code : json.at("languages")) manifest.languages.push_back({code});
  manifest.token_scheme = TokenScheme::sentence_piece;
  manifest.spells_out_symbols = true;
  manifest.row_sizes = {shape.logits(), 0};
}

ParakeetModel::ParakeetModel(const std::filesystem::path& folder, Manifest manifest,
                             LoadSettings settings)
    : ParakeetModel(open_identifier(folder, manifest, settings), folder, manifest, settings) {}

ParakeetModel::ParakeetModel(std::unique_ptr<const LanguageIdentifier> identifier,
                             const std::filesystem::path& folder, Manifest& manifest,
                             LoadSettings& settings)
    : Model(std::make_unique<Bundle>(folder,
                                     with_detection(std::move(manifest), identifier != nullptr)),
            std::move(settings), open_transducer),
      identifier_(std::move(identifier)) {}

std::unique_ptr<Recognizer> ParakeetModel::open_recognizer(Options options) {
  return std::make_unique<ParakeetRecognizer>(*this, transducer_shape(bundle()), identifier_.get(),
                                              std::move(options));
}

}  // namespace harken
