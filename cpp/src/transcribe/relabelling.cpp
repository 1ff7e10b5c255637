#include "transcribe/relabelling.h"

#include <utility>

#include "error.h"
#include "transcribe/recording.h"

namespace harken {

Labelled label_speakers(Model& model, Options options, std::unique_ptr<AudioSource> source,
                        std::vector<Segment> segments, std::function<void()> poll) {
  model.check_process();
  if (options.speakers != Options::Speakers::voices) {
    throw Error(ErrorKind::option, "speakers must be true, a count or a range here");
  }
  for (const Segment& segment : segments) check_words(model.tokenizer(), segment);
  const Settings settings(model, std::move(options));
  Call call(model.scheduler(), settings.options.urgent, std::move(poll));
  Recording recording(model, settings, std::move(source), std::move(segments));
  while (recording.advance(call)) {
  }
  std::vector<Segment> labelled = recording.collect(call);
  return {std::move(labelled), recording.summary().turns};
}

}  // namespace harken
