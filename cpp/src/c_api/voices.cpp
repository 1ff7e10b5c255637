#include "c_api/handles.h"
#include "c_api/records.h"
#include "c_api/samples.h"
#include "jobs/file/relabelling.h"
#include "options/audio_format.h"
#include "speakers/setup.h"

using namespace harken;
using namespace harken::c_api;

HarkenError* harken_label_speakers(HarkenModel* model, const float* samples, size_t frames,
                                   int sample_rate, int channels,
                                   const HarkenTranscript* transcript, const HarkenOptions* options,
                                   HarkenTranscript** labelled) {
  return produce(labelled, [&] {
    HarkenOptions own = HarkenOptions::of(options);
    own.refuse_callbacks();
    own.values.emplace("speakers", true);
    own.values["drafter"] = nullptr;
    const AudioFormat format = read_audio_format(sample_rate, channels);
    auto [segments, summary] = core_of(transcript);
    Labelled found = label_speakers(
        *required(model, "model")->core, own.parse(kFiles),
        std::make_unique<InterleavedSource>(blocks_of(samples, frames, channels), format),
        std::move(segments), own.poll());
    summary.turns = std::move(found.turns);
    for (std::string& warning : found.warnings) {
      if (std::ranges::count(summary.warnings, warning) == 0)
        summary.warnings.push_back(std::move(warning));
    }
    return std::make_unique<TranscriptRecord>(
        Transcript{std::move(found.segments), std::move(summary)});
  });
}

HarkenError* harken_measure_voice(HarkenModel* model, const float* samples, size_t frames,
                                  int sample_rate, int channels, const HarkenOptions* options,
                                  char** voice) {
  return produce(voice, [&] {
    HarkenOptions own = HarkenOptions::of(options);
    own.refuse_callbacks();
    own.values.emplace("speakers", true);
    const AudioFormat format = read_audio_format(sample_rate, channels);
    InterleavedSource source(blocks_of(samples, frames, channels), format);
    Model& core = *required(model, "model")->core;
    return copy_text(write_voice(measure_voice(core, own.parse(kFiles), source, own.poll())));
  });
}
