#include "families/whisper/bundle.h"

#include <nlohmann/json.hpp>
#include <set>

#include "families/whisper/cpu/sample_planning.h"
#include "kernels/layout.h"

namespace harken {
namespace {

using Json = nlohmann::json;

Precision read_precision(const std::string& name) {
  if (name == "fp32") return Precision::fp32;
  if (name == "fp16") return Precision::fp16;
  if (name == "int8") return Precision::int8;
  throw std::out_of_range("the precision " + name + " is unknown");
}

EncoderBlocks read_blocks(const Json& json) {
  const int frames = field(json, "frames", 1, kWindowFrames);
  const std::string mask = json.at("mask");
  if (kWindowFrames % frames != 0 || (mask != "causal" && mask != "diagonal")) {
    throw std::out_of_range("its encoder's blocks are of an unknown kind");
  }
  return {frames, mask == "causal"};
}

Architecture read_architecture(const Json& json) {
  Architecture shape;
  shape.mel_bands = field(json, "mel_bands", 1, 256);
  shape.heads = field(json, "heads", 1, 64);
  shape.width = shape.heads * kernels::kHeadSize;
  shape.encoder_layers = field(json, "encoder_layers", 1, 128);
  shape.decoder_layers = field(json, "decoder_layers", 1, 128);
  shape.vocabulary_size = field(json, "vocabulary_size", 256, 1 << 20);
  shape.text_positions = field(json, "text_positions", 32, 4096);
  for (const Json& pair : json.at("alignment_heads")) {
    shape.alignment_heads.push_back(
        {bounded(pair.at(0), 0, shape.decoder_layers - 1, "an alignment head's layer"),
         bounded(pair.at(1), 0, shape.heads - 1, "an alignment head")});
  }
  if (shape.alignment_heads.empty()) throw std::out_of_range("it names no alignment heads");
  if (json.contains("encoder_blocks")) shape.encoder_blocks = read_blocks(json["encoder_blocks"]);
  return shape;
}

Vocabulary read_vocabulary(const Json& json, int size) {
  Vocabulary tokens;
  tokens.size = size;
  tokens.end = field(json, "end", 1, size - 1);
  tokens.first_timestamp = field(json, "first_timestamp", tokens.end + 1, size - kWindowFrames - 1);
  const auto special = [&tokens](const Json& value, const std::string& name) {
    return bounded(value, tokens.end + 1, tokens.first_timestamp - 1, "the token " + name);
  };
  tokens.start = special(json.at("start"), "start");
  tokens.translate = special(json.at("translate"), "translate");
  tokens.transcribe = special(json.at("transcribe"), "transcribe");
  tokens.previous = special(json.at("previous"), "previous");
  tokens.no_speech = special(json.at("no_speech"), "no_speech");
  tokens.no_timestamps = special(json.at("no_timestamps"), "no_timestamps");
  for (const auto& [code, token] : json.at("languages").items()) {
    tokens.languages.push_back(
        {code, bounded(token, tokens.end + 1, size - 1, "the token " + code)});
  }
  for (const Json& token : json.at("suppressed")) {
    tokens.suppressed.push_back(bounded(token, 0, size - 1, "a suppressed token"));
  }
  for (const Json& token : json.at("suppressed_at_start")) {
    tokens.suppressed_at_start.push_back(bounded(token, 0, size - 1, "a suppressed token"));
  }
  std::set<int> added_text;
  for (const Json& token : json.value("added_text", Json::array())) {
    added_text.insert(bounded(token, 0, 1 << 20, "an added token"));
  }
  for (int token = tokens.first_added(); token < size; ++token) {
    if (!added_text.contains(token)) tokens.added_non_text.push_back(token);
  }
  return tokens;
}

void read_padding(const Json& json, WhisperDescription& whisper) {
  // Only a check on English alone left a divergence here. tiny to medium have under 0.005 nats, and
  // turbo, whose cache ruins other languages, 0.06.
  constexpr double kSlightDivergence = 0.01;
  constexpr int kFirstSamplingFormat = 3;  // earlier graphs add the positions with stock operators
  const bool takes_sample = json.at("format") >= kFirstSamplingFormat;
  const Json& cache = json.at("silence_cache");
  if (json.contains("padding_sample")) {
    const Json& plan = json["padding_sample"];
    whisper.padding = PaddingKind::sample;
    whisper.sample_plan = {plan.at("positions"), plan.at("stand_ins")};
    if (!whisper.sample_plan.is_valid() || !takes_sample || whisper.architecture.encoder_blocks) {
      throw std::out_of_range("its sample of the padding is not valid");
    }
  } else if (cache.at("enabled")) {
    whisper.has_unfit_cache = cache.value("divergence", 0.0) > kSlightDivergence;
    const bool is_sampled = takes_sample && !whisper.architecture.encoder_blocks;
    whisper.padding = !whisper.has_unfit_cache ? PaddingKind::cache
                      : is_sampled             ? PaddingKind::sample
                                               : PaddingKind::whole;
  }
}

}  // namespace

void read_whisper(const Json& json, Manifest& manifest) {
  auto& whisper = manifest.details.emplace<WhisperDescription>();
  Architecture& shape = whisper.architecture = read_architecture(json.at("architecture"));
  shape.precision = read_precision(manifest.precision);
  whisper.vocabulary = read_vocabulary(json.at("tokens"), shape.vocabulary_size);
  read_padding(json, whisper);

  manifest.languages = whisper.vocabulary.languages;
  if (manifest.languages.empty()) manifest.languages.push_back({"en"});
  manifest.translates = json.at("translates");
  manifest.forces_text = manifest.detects_language = true;
  const Json defaults = json.value("defaults", Json::object());
  if (defaults.contains("language")) manifest.default_language = defaults["language"];
  manifest.translates_by_default = defaults.value("task", "") == "translate";
  manifest.row_sizes = {shape.vocabulary_size, shape.width};
}

WhisperBundle::WhisperBundle(const std::filesystem::path& folder, Manifest given)
    : Bundle(folder, std::move(given)),
      description_(std::any_cast<WhisperDescription>(manifest().details)),
      log_mel_(architecture().mel_bands, filler()) {
  if (description_.has_unfit_cache && padding() == PaddingKind::sample) {
    // No check vouches for this sample, so it is as large as any that the compiler tries.
    const onnx::SilenceCache cache(silence_file(), architecture());
    description_.sample_plan =
        onnx::plan_samples(cache, std::array{onnx::kSampleSizes.back()}).front();
  }
}

// After silence, OpenAI's turbo often takes a short clip for Icelandic, even when it is told the
// language. A fine-tune has other weights, and was most likely trained with silence.
LogMel::Filler WhisperBundle::filler() const {
  constexpr int kTurboWidth = 1280;  // spares smaller models the reading of the fingerprint
  const bool is_turbo =
      architecture().width == kTurboWidth && fingerprint().whole == "9d6c3be612cb4b25";
  return is_turbo ? LogMel::Filler::zeros : LogMel::Filler::silence;
}

const Fingerprint& WhisperBundle::fingerprint() const {
  std::call_once(fingerprint_read_, [this] { fingerprint_ = read_fingerprint(folder()); });
  return fingerprint_;
}

const WhisperBundle& whisper_bundle(const Engine& engine) {
  if (const auto* bundle = dynamic_cast<const WhisperBundle*>(&engine.bundle())) return *bundle;
  throw Error(ErrorKind::option, "this needs a Whisper model such as small, which " +
                                     engine.bundle().manifest().name + " is not");
}

}  // namespace harken
