#include "speakers/setup.h"

#include <algorithm>
#include <utility>

#include "audio/conditioner.h"
#include "base/error.h"
#include "base/files.h"
#include "base/sha256.h"
#include "engine/call.h"
#include "speakers/diarizer.h"

namespace harken {
namespace {

// Seconds of evidence, which is a little less than the seconds of speech.
constexpr float kLeastEvidenceOfKnown = 1;
// Of a sample's evidence. The rest may be laughs, fillers, or a word from someone else.
constexpr float kLeastShareOfKnown = 0.7F;

// `setup` has no known voices, which must not change how this one is measured.
KnownVoice measure(const SpeakerSetup& setup, const option::KnownSpeaker& speaker,
                   SpeakerCount count, const std::function<void()>& yield) {
  const auto refuse = [&](const std::string& fault) {
    const std::string whose = speaker.name.empty() ? "" : "of " + speaker.name + " ";
    throw Error(ErrorKind::audio, "the sample " + whose + fault +
                                      "; give a few seconds in which only that person speaks");
  };
  Diarizer diarizer(setup, 0);
  diarizer.push(speaker.samples);
  Voice main;
  float total = 0;
  for (const Voice& voice : diarizer.find_voices(count, yield).voices) {
    total += voice.evidence();
    if (voice.evidence() > main.evidence()) main = voice;
  }
  const bool is_brief = main.evidence() < kLeastEvidenceOfKnown;
  if (main.evidence() < kLeastShareOfKnown * total || (is_brief && diarizer.heard_overlap())) {
    refuse("holds several voices");
  }
  if (is_brief) refuse(total == 0 ? "holds no speech" : "is too short");

  const std::vector<float> mean = main.for_naming();
  if (diarizer.scale().is_narrowband) return {speaker.name, "", mean, mean};
  Diarizer by_telephone(setup, 0);
  by_telephone.push(telephone_band(speaker.samples));
  const std::vector<Voice> narrow = by_telephone.find_voices({1, 1}, yield).voices;
  return {speaker.name, "", mean, narrow.empty() ? mean : narrow.front().for_naming()};
}

// The file that the option names, or else the one added to the bundle. Empty if there is neither.
std::filesystem::path network_file(const Model& model, const std::string& given, const char* own) {
  if (!given.empty()) return utf8_path(given);
  const std::filesystem::path file = model.bundle().folder() / own;
  std::error_code failure;
  return exists(file, failure) ? file : "";
}

SpeakerSetup open_networks(Model& model, const Options& options, bool names) {
  SpeakerSetup setup{.voice_activity = &model.voice_activity(),
                     .vad_threshold = options.vad_threshold,
                     .names = names};
  const auto warn = [&](const std::string& loss) {
    setup.warnings.push_back(loss + "; `harken compile --speakers` downloads it into a bundle");
  };
  const auto segmentation = network_file(model, options.segmentation_model, "segmentation.onnx");
  if (segmentation.empty()) {
    warn("speakers are less accurate, and never overlap, without the segmentation model");
  } else {
    setup.segmentation = &model.speaker_network(segmentation, "segmentation");
  }
  setup.embedding_file = network_file(model, options.speaker_model, "embedding.onnx");
  if (setup.embedding_file.empty()) {
    warn("speakers and their names are less accurate without the model CAM++");
    setup.embedding_file = model.bundle().folder() / "speaker.onnx";
  }
  setup.embedding = &model.speaker_network(setup.embedding_file, "embedding");
  return setup;
}

std::string model_name(const SpeakerSetup& setup) {
  if (SpeakerEmbedder(*setup.embedding).is_resemblyzer()) return "resemblyzer";
  if (std::string name = setup.embedding->metadata("harken_name"); !name.empty()) return name;
  const MappedFile file(setup.embedding_file);
  Sha256 hash;
  hash.add({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()});
  return "sha256:" + hash.finish();
}

}  // namespace

std::vector<float> read_known_speaker(AudioSource& source) {
  constexpr size_t kLongest = to_samples(30);
  Conditioner conditioner;
  std::vector<float> samples;
  for (std::optional<AudioBlock> block; samples.size() < kLongest && (block = source.read());) {
    conditioner.push(*block, samples);
  }
  conditioner.flush(samples);
  samples.resize(std::min(samples.size(), kLongest));
  return samples;
}

SpeakerSetup prepare_speakers(Model& model, const Options& options,
                              const std::function<void()>& yield) {
  SpeakerSetup setup = open_networks(model, options, !options.known_speakers.empty());
  std::vector<KnownVoice> known;
  std::string name;
  for (const option::KnownSpeaker& speaker : options.known_speakers) {
    if (speaker.saved_voice.empty()) {
      known.push_back(measure(setup, speaker, {}, yield));
      continue;
    }
    KnownVoice& voice = known.emplace_back(read_voice(speaker.saved_voice));
    voice.name = speaker.name;
    if (name.empty()) name = model_name(setup);
    if (voice.model != name) {
      throw Error(ErrorKind::option, "the voice of " + voice.name + " was measured by " +
                                         voice.model + ", but the speaker model here is " + name +
                                         "; measure it again, or give its audio");
    }
  }
  setup.known = std::move(known);
  return setup;
}

std::string speaker_model_name(Model& model, const Options& options) {
  model.engine().check_process();
  return model_name(open_networks(model, options, false));
}

KnownVoice measure_voice(Model& model, const Options& options, AudioSource& source,
                         std::function<void()> poll) {
  model.engine().check_process();
  const option::KnownSpeaker speaker{.samples = read_known_speaker(source)};
  Call call(model.engine(), kUrgent, std::move(poll));
  const SpeakerSetup setup = open_networks(model, options, true);
  KnownVoice voice = measure(setup, speaker, {1, options.speakers.most}, call.yield);
  voice.model = model_name(setup);
  return voice;
}

}  // namespace harken
