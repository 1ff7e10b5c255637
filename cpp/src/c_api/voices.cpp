#include "c_api/handles.h"
#include "c_api/records.h"
#include "c_api/samples.h"
#include "options/audio_format.h"
#include "speakers/setup.h"

using namespace harken;
using namespace harken::c_api;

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
