#include "jobs/file/relabelling.h"

#include <utility>

#include "base/error.h"
#include "jobs/file/recording.h"
#include "recognition/recognizer.h"
#include "speakers/setup.h"

namespace harken {

Labelled label_speakers(Model& model, Options options, std::unique_ptr<AudioSource> source,
                        std::vector<Segment> segments, std::function<void()> poll) {
  model.engine().check_process();
  if (!options.finds_voices()) {
    throw Error(ErrorKind::option, "speakers must be true, a count or a range here");
  }
  for (const Segment& segment : segments) check_words(model.tokenizer_of(segment), segment);
  const auto recognizer = model.open_recognizer(std::move(options));
  Call call(model.engine(), recognizer->options().urgent ? kUrgent : kBulk, std::move(poll));
  const SpeakerSetup speakers = prepare_speakers(model, recognizer->options(), call.yield);
  Recording recording(*recognizer, &speakers, std::move(source), std::move(segments));
  while (recording.advance(call)) {
  }
  std::vector<Segment> labelled = recording.collect(call);
  return {std::move(labelled), recording.summary().turns, speakers.warnings};
}

}  // namespace harken
