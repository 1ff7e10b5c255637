#include "speakers/setup.h"

#include <algorithm>

#include "audio/conditioner.h"
#include "base/error.h"
#include "base/files.h"
#include "speakers/diarizer.h"

namespace harken {
namespace {

// Seconds of evidence, which is a little less than the seconds of speech.
constexpr float kLeastEvidenceOfKnown = 1;

KnownVoice measure(const SpeakerSetup& setup, const option::KnownSpeaker& speaker,
                   const std::function<void()>& yield) {
  const auto refuse = [&](const std::string& fault) {
    throw Error(ErrorKind::audio, "the sample of " + speaker.name + " " + fault +
                                      "; give a few seconds in which only that person speaks");
  };
  // Without the other known voices, which must not change how this one is measured.
  const SpeakerSetup alone{setup.voice_activity, setup.vad_threshold, setup.embedding,
                           setup.segmentation};
  Diarizer diarizer(alone, 0);
  diarizer.push(speaker.samples);
  const std::vector<Voice> voices = diarizer.find_voices({}, yield).voices;
  const bool is_brief = voices.empty() || voices.front().evidence() < kLeastEvidenceOfKnown;
  if (voices.size() > 1 || (is_brief && diarizer.heard_overlap())) refuse("holds several voices");
  if (is_brief) refuse(voices.empty() ? "holds no speech" : "is too short");

  Diarizer by_telephone(alone, 0);
  by_telephone.push(telephone_band(speaker.samples));
  const std::vector<Voice> narrow = by_telephone.find_voices({1, 1}, yield).voices;
  return {speaker.name, voices.front(), narrow.empty() ? voices.front() : narrow.front()};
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
  const std::filesystem::path& bundle = model.bundle().folder();
  const auto file = [&](const std::string& given, const char* own) {
    return given.empty() ? bundle / own : utf8_path(given);
  };
  SpeakerSetup setup{
      .voice_activity = &model.voice_activity(),
      .vad_threshold = options.vad_threshold,
      .embedding = &model.speaker_network(file(options.speaker_model, "speaker.onnx"))};
  const std::filesystem::path segmentation = file(options.segmentation_model, "segmentation.onnx");
  if (std::error_code failure;
      !options.segmentation_model.empty() || exists(segmentation, failure)) {
    setup.segmentation = &model.speaker_network(segmentation);
  } else {
    setup.warnings.emplace_back(
        "speakers are less accurate, and never overlap, without the segmentation model; "
        "`harken compile --speakers` downloads it into a bundle");
  }
  for (const option::KnownSpeaker& speaker : options.known_speakers) {
    setup.known.push_back(measure(setup, speaker, yield));
  }
  return setup;
}

}  // namespace harken
