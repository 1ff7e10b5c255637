#include "bundle/manifest.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "kernels/layout.h"

namespace harken {
namespace {

using Json = nlohmann::json;

constexpr const char* kRemedy = "; run `harken compile` on the model again";

int bounded(const Json& value, int low, int high, const std::string& name) {
  if (!value.is_number_integer() || value < low || value > high) {
    throw std::out_of_range(name + " must lie between " + std::to_string(low) + " and " +
                            std::to_string(high));
  }
  return value;
}

int field(const Json& object, const char* name, int low, int high) {
  return bounded(object.at(name), low, high, name);
}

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

void read_whisper(const Json& json, Manifest& manifest) {
  auto& whisper = manifest.family.emplace<WhisperDescription>();
  Architecture& shape = whisper.architecture = read_architecture(json.at("architecture"));
  shape.precision = read_precision(json.at("precision"));
  whisper.vocabulary = read_vocabulary(json.at("tokens"), shape.vocabulary_size);
  read_padding(json, whisper);

  manifest.languages = whisper.vocabulary.languages;
  if (manifest.languages.empty()) manifest.languages.push_back({"en"});
  manifest.translates = json.at("translates");
  const Json defaults = json.value("defaults", Json::object());
  if (defaults.contains("language")) manifest.default_language = defaults["language"];
  manifest.translates_by_default = defaults.value("task", "") == "translate";
  manifest.row_sizes = {shape.vocabulary_size, shape.width};
}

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

void read_parakeet(const Json& json, Manifest& manifest) {
  const TransducerShape shape = read_transducer(json.at("architecture"));
  manifest.family = shape;
  for (const Json& code : json.at("languages")) manifest.languages.push_back({code});
  manifest.token_scheme = TokenScheme::sentence_piece;
  manifest.row_sizes = {shape.logits(), 0};
}

void check_sizes(const std::filesystem::path& bundle, const Json& files) {
  for (const auto& [name, entry] : files.items()) {
    const std::filesystem::path file = bundle / utf8_path(name);
    std::error_code failure;
    const uintmax_t size = std::filesystem::file_size(file, failure);
    if (failure) throw Error(ErrorKind::model, display(file) + " is missing" + kRemedy);
    if (entry.at("size") != size) {
      throw Error(ErrorKind::model, display(file) + " has " + std::to_string(size) +
                                        " bytes instead of " + entry.at("size").dump() + kRemedy);
    }
  }
}

}  // namespace

Manifest read_manifest(const std::filesystem::path& bundle) {
  const std::filesystem::path path = bundle / "manifest.json";
  try {
    const MappedFile file(path);
    const auto* text = reinterpret_cast<const char*>(file.bytes().data());
    const Json json = Json::parse(text, text + file.bytes().size());
    if (const int format = field(json, "format", 1, INT32_MAX); format > kBundleFormat) {
      throw Error(ErrorKind::model, display(bundle) + " has bundle format " +
                                        std::to_string(format) + ", which needs a newer Harken");
    }
    Manifest manifest;
    manifest.name = json.at("name");
    const std::string family = json.value("family", "whisper");
    if (family == "whisper") {
      read_whisper(json, manifest);
    } else if (family == "parakeet") {
      read_parakeet(json, manifest);
    } else {
      throw Error(ErrorKind::model,
                  display(bundle) + " is of a model family that needs a newer Harken");
    }
    check_sizes(bundle, json.at("files"));
    return manifest;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(ErrorKind::model, display(path) + " is damaged (" + error.what() + ")" + kRemedy);
  }
}

}  // namespace harken
