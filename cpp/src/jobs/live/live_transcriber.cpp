#include "jobs/live/live_transcriber.h"

#include <utility>

#include "jobs/live/two_model_stream.h"

namespace harken {

void LiveTranscriber::wake() {
  const std::scoped_lock lock(waking_);
  woken_.notify_all();
}

bool LiveTranscriber::wait_until_due(double seconds) {
  std::unique_lock lock(waking_);
  return woken_.wait_for(lock, std::chrono::duration<double>(seconds),
                         [this] { return seconds_until_due() == 0; });
}

std::optional<Update> LiveTranscriber::advance() {
  Update next = ended() && waiting() <= kMaxUpdateSeconds ? finish() : update();
  const std::string hypothesis = text_of(next.hypothesis);
  const bool is_revised = std::exchange(shown_hypothesis_, hypothesis) != hypothesis;
  const bool has_speech_changed =
      std::exchange(shown_speech_since_, next.speech_since) != next.speech_since;
  const bool is_news = is_revised || has_speech_changed || finished() || !next.confirmed.empty() ||
                       !next.segments.empty() || !next.dropped.empty() || !next.warnings.empty();
  return is_news ? std::optional(std::move(next)) : std::nullopt;
}

std::shared_ptr<LiveTranscriber> open_stream(std::shared_ptr<Model> model, Options options,
                                             AudioFormat format, std::function<void()> poll,
                                             std::shared_ptr<SpeakerTracker> speakers) {
  if (options.dictation) options.likely_language = model->dictated_language();
  if (options.hypothesis_model.empty()) {
    return std::make_shared<Stream>(std::move(model), std::move(options), format, std::move(poll),
                                    StreamSharing{.speakers = std::move(speakers)});
  }
  // A forked child leaks it: destroying it would wait for a thread that only the parent has.
  const auto destroy = [&engine = model->engine()](TwoModelStream* stream) {
    if (engine.is_in_own_process()) delete stream;
  };
  return {new TwoModelStream(std::move(model), std::move(options), format, std::move(poll),
                             std::move(speakers)),
          destroy};
}

}  // namespace harken
