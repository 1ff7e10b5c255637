#include <algorithm>

#include "c_api/handles.h"
#include "c_api/records.h"
#include "c_api/samples.h"
#include "jobs/file/pipeline.h"
#include "options/audio_format.h"
#include "transcript/subtitles.h"

using namespace harken;
using namespace harken::c_api;

namespace {

void throw_if_cancelled(bool go_on) {
  if (!go_on) throw Error(ErrorKind::cancelled, "a callback cancelled the call");
}

std::unique_ptr<TranscriptRecord> transcribe(HarkenModel* model, NextBlock next, AudioFormat format,
                                             const HarkenOptions* given) {
  // A copy, because a callback may change or free the caller's options.
  const HarkenOptions own = HarkenOptions::of(given);
  Options options = own.parse(kFiles);
  const std::shared_ptr<Model> core = required(model, "model")->core;
  own.poll()();
  model->verify_other_models(options, own.poll());

  std::unique_ptr<AudioSource> source =
      std::make_unique<InterleavedSource>(std::move(next), format);
  Pipeline::Callbacks callbacks{.next_source = [&source] { return std::move(source); },
                                .poll = own.poll()};
  if (own.on_progress)
    callbacks.progress = [&own](double done) { throw_if_cancelled(own.on_progress(done)); };
  Pipeline pipeline(core, std::move(options), std::move(callbacks), own.on_segment != nullptr);
  auto transcript = std::make_unique<TranscriptRecord>();
  while (std::optional<Pipeline::Event> event = pipeline.next()) {
    if (const auto* error = std::get_if<Error>(&event->content)) throw *error;
    if (auto* summary = std::get_if<Summary>(&event->content)) {
      transcript->finish(std::move(*summary));
      continue;
    }
    const HarkenSegment* segment = transcript->add(std::move(std::get<Segment>(event->content)));
    if (own.on_segment) throw_if_cancelled(own.on_segment(segment));
  }
  return transcript;
}

CueLimits parse_limits(const HarkenOptions& options) {
  options.refuse_callbacks();
  CueLimits limits;
  for (const auto& [name, json] : options.values.items()) {
    const OptionValue value{name, json};
    if (name == "max_line_width") {
      limits.line_width = value.optional(1, INT32_MAX);
    } else if (name == "max_line_count") {
      limits.line_count = value.optional(1, INT32_MAX);
    } else if (name == "max_duration") {
      limits.duration = value.optional(0.0, 1e9);
    } else {
      throw Error(ErrorKind::option, "there is no option called " + name + " for subtitles");
    }
  }
  return limits;
}

}  // namespace

HarkenError* harken_transcribe(HarkenModel* model, const float* samples, size_t frames,
                               int sample_rate, int channels, const HarkenOptions* options,
                               HarkenTranscript** transcript) {
  return produce(transcript, [&] {
    const AudioFormat format = read_audio_format(sample_rate, channels);
    return transcribe(model, blocks_of(samples, frames, channels), format, options);
  });
}

HarkenError* harken_transcribe_reader(HarkenModel* model, HarkenReadCallback read, void* user,
                                      int sample_rate, int channels, const HarkenOptions* options,
                                      HarkenTranscript** transcript) {
  return produce(transcript, [&] {
    const AudioFormat format = read_audio_format(sample_rate, channels);
    required(read, "read");
    std::vector<float> block(kBlockFrames * channels);
    const auto next = [&] {
      const ptrdiff_t frames = read(user, block.data(), kBlockFrames);
      if (frames < 0) throw Error(ErrorKind::audio, "the audio cannot be read");
      if (static_cast<size_t>(frames) > kBlockFrames) {
        throw Error(ErrorKind::audio, "the reader returned more frames than it was asked for");
      }
      return std::span<const float>(block).first(frames * channels);
    };
    return transcribe(model, next, format, options);
  });
}

void harken_transcript_free(HarkenTranscript* transcript) {
  delete static_cast<TranscriptRecord*>(transcript);
}

HarkenError* harken_subtitles(const HarkenSegment* const* segments, size_t count,
                              const char* format, const HarkenOptions* options, char** text) {
  return produce(text, [&] {
    std::vector<Segment> own;
    own.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      const HarkenSegment* segment = required(required(segments, "segments")[i], "a segment");
      own.push_back(static_cast<const SegmentRecord*>(segment)->core());
    }
    const std::vector<Cue> cues = cut_cues(own, parse_limits(HarkenOptions::of(options)));
    return copy_text(write_subtitles(cues, required(format, "format")));
  });
}
