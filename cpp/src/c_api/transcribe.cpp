#include <algorithm>

#include "c_api/handles.h"
#include "c_api/records.h"
#include "c_api/samples.h"
#include "jobs/align/align.h"
#include "jobs/file/language_query.h"
#include "jobs/file/pipeline.h"
#include "options/audio_format.h"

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

std::unique_ptr<TranscriptRecord> align_text(HarkenModel* model, NextBlock next, AudioFormat format,
                                             const char* text, const HarkenOptions* given) {
  const HarkenOptions own = HarkenOptions::of(given);
  const std::string script = checked_text(text, "text");
  Options options = own.parse(kAligning);
  const std::shared_ptr<Model> core = required(model, "model")->core;
  model->verify_other_models(options, own.poll());
  AlignRequest request{.text = script, .poll = own.poll()};
  if (own.on_progress)
    request.progress = [&own](double done) { throw_if_cancelled(own.on_progress(done)); };
  InterleavedSource source(std::move(next), format);
  Transcript aligned = align(*core, std::move(options), source, request);

  auto transcript = std::make_unique<TranscriptRecord>();
  for (Segment& segment : aligned.segments) {
    const HarkenSegment* added = transcript->add(std::move(segment));
    if (own.on_segment) throw_if_cancelled(own.on_segment(added));
  }
  transcript->finish(std::move(aligned.summary));
  return transcript;
}

NextBlock blocks_from(HarkenReadCallback read, void* user, int channels) {
  return [read = required(read, "read"), user, channels,
          block = std::vector<float>(kBlockFrames * channels)]() mutable {
    const ptrdiff_t frames = read(user, block.data(), kBlockFrames);
    if (frames < 0) throw Error(ErrorKind::audio, "the audio cannot be read");
    if (static_cast<size_t>(frames) > kBlockFrames) {
      throw Error(ErrorKind::audio, "the reader returned more frames than it was asked for");
    }
    return std::span<const float>(block).first(frames * channels);
  };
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
    return transcribe(model, blocks_from(read, user, channels), format, options);
  });
}

HarkenError* harken_align(HarkenModel* model, const float* samples, size_t frames, int sample_rate,
                          int channels, const char* text, const HarkenOptions* options,
                          HarkenTranscript** transcript) {
  return produce(transcript, [&] {
    const AudioFormat format = read_audio_format(sample_rate, channels);
    return align_text(model, blocks_of(samples, frames, channels), format, text, options);
  });
}

HarkenError* harken_align_reader(HarkenModel* model, HarkenReadCallback read, void* user,
                                 int sample_rate, int channels, const char* text,
                                 const HarkenOptions* options, HarkenTranscript** transcript) {
  return produce(transcript, [&] {
    const AudioFormat format = read_audio_format(sample_rate, channels);
    return align_text(model, blocks_from(read, user, channels), format, text, options);
  });
}

HarkenError* harken_detect_language(HarkenModel* model, const float* samples, size_t frames,
                                    int sample_rate, int channels, const HarkenOptions* options,
                                    HarkenLanguages** languages) {
  return produce(languages, [&] {
    HarkenOptions own = HarkenOptions::of(options);
    own.refuse_callbacks();
    own.values["drafter"] = nullptr;
    const AudioFormat format = read_audio_format(sample_rate, channels);
    return std::make_unique<LanguagesRecord>(detect_language(
        *required(model, "model")->core, own.parse(kFiles),
        std::make_unique<InterleavedSource>(blocks_of(samples, frames, channels), format),
        own.poll()));
  });
}

void harken_languages_free(HarkenLanguages* languages) {
  delete static_cast<LanguagesRecord*>(languages);
}

void harken_transcript_free(HarkenTranscript* transcript) {
  delete static_cast<TranscriptRecord*>(transcript);
}
