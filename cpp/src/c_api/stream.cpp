#include "jobs/live/live_transcriber.h"

#include <algorithm>
#include <utility>

#include "c_api/handles.h"
#include "c_api/records.h"
#include "c_api/samples.h"
#include "options/audio_format.h"

using namespace harken;
using namespace harken::c_api;

struct HarkenStream {
  HarkenStream(std::shared_ptr<Model> model, Options options, AudioFormat format,
               const std::function<void()>& check_cancelled)
      : core(open_stream(std::move(model), std::move(options), format, check_cancelled)),
        channels(format.channels),
        poll([this, check_cancelled] {
          try {
            check_cancelled();
          } catch (const Error&) {
            core->stop();
            throw;
          }
        }),
        warnings(core->warnings()) {}

  std::shared_ptr<LiveTranscriber> core;
  int channels;
  // The core checks for cancellation only while the model runs, so each entry point checks too.
  std::function<void()> poll;
  std::mutex updating;
  std::vector<std::string> warnings;  // until an update takes them
};

namespace {

std::unique_ptr<UpdateRecord> record_of(HarkenStream& stream, Update update) {
  std::ranges::move(update.warnings, std::back_inserter(stream.warnings));
  return std::make_unique<UpdateRecord>(std::move(update), std::exchange(stream.warnings, {}));
}

HarkenError* take_update(HarkenStream* stream, Update (LiveTranscriber::*pass)(),
                         HarkenUpdate** update) {
  return produce(update, [&] {
    const std::scoped_lock lock(required(stream, "stream")->updating);
    stream->poll();
    return record_of(*stream, (*stream->core.*pass)());
  });
}

std::unique_ptr<UpdateRecord> next_update(HarkenStream& stream, double timeout) {
  constexpr double kBetweenPolls = 0.1;  // seconds
  const Clock::time_point start = Clock::now();
  const auto seconds_left = [&] {
    return timeout >= 0 ? timeout - seconds_between(start, Clock::now()) : kBetweenPolls;
  };
  for (;;) {
    stream.poll();
    const bool is_due = stream.core->wait_until_due(std::clamp(seconds_left(), 0.0, kBetweenPolls));
    if (!is_due && seconds_left() <= 0) return nullptr;
    const std::scoped_lock lock(stream.updating);
    if (stream.core->finished()) return nullptr;
    std::optional<Update> update = is_due ? stream.core->advance() : std::nullopt;
    if (update) return record_of(stream, std::move(*update));
  }
}

}  // namespace

HarkenError* harken_stream_open(HarkenModel* model, int sample_rate, int channels,
                                const HarkenOptions* options, HarkenStream** stream) {
  return produce(stream, [&] {
    const HarkenOptions& given = HarkenOptions::of(options);
    given.refuse_callbacks();
    const AudioFormat format = read_audio_format(sample_rate, channels);
    Options parsed = given.parse(kStreams);
    required(model, "model")->verify_other_models(parsed, given.poll());
    return std::make_unique<HarkenStream>(model->core, std::move(parsed), format, given.poll());
  });
}

HarkenError* harken_stream_feed(HarkenStream* stream, const float* samples, size_t frames) {
  return guarded([&] {
    required(stream, "stream")->poll();
    std::vector<float> block;
    separate_channels(given_samples(samples, frames, stream->channels), stream->channels, block);
    stream->core->feed(block);
  });
}

HarkenError* harken_stream_end(HarkenStream* stream) {
  return guarded([&] { required(stream, "stream")->core->end(); });
}

HarkenError* harken_stream_next(HarkenStream* stream, double timeout, HarkenUpdate** update) {
  return produce(update, [&] { return next_update(*required(stream, "stream"), timeout); });
}

bool harken_stream_finished(const HarkenStream* stream) {
  return !stream || stream->core->finished();
}

HarkenError* harken_stream_set_hotwords(HarkenStream* stream, const char* const* terms,
                                        size_t count) {
  return guarded([&] {
    HarkenOptions options;
    nlohmann::json& list = options.values["hotwords"] = nlohmann::json::array();
    for (size_t i = 0; i < count; ++i)
      list.push_back(checked_text(required(terms, "terms")[i], "a term"));
    required(stream, "stream")->core->set_hotwords(options.parse(kStreams).hotwords);
  });
}

// `waiting` throws only for a closed model, and this interface never closes one.
double harken_stream_backlog(const HarkenStream* stream) {
  return stream ? stream->core->waiting() : 0;
}

double harken_stream_interval(const HarkenStream* stream) {
  return stream ? stream->core->interval() : 0;
}

HarkenError* harken_stream_update(HarkenStream* stream, HarkenUpdate** update) {
  return take_update(stream, &LiveTranscriber::update, update);
}

HarkenError* harken_stream_finish(HarkenStream* stream, HarkenUpdate** update) {
  return take_update(stream, &LiveTranscriber::finish, update);
}

void harken_update_free(HarkenUpdate* update) { delete static_cast<UpdateRecord*>(update); }

void harken_stream_free(HarkenStream* stream) { delete stream; }
