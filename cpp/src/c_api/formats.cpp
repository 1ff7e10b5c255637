#include "subtitles/files.h"
#include "transcript/json.h"

#include "c_api/handles.h"
#include "c_api/records.h"
#include "subtitles/cutting.h"

using namespace harken;
using namespace harken::c_api;

HarkenError* harken_subtitles(const HarkenSegment* const* segments, size_t count,
                              const char* format, const HarkenOptions* options, char** text) {
  return produce(text, [&] {
    std::vector<Segment> own;
    own.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      const HarkenSegment* segment = required(required(segments, "segments")[i], "a segment");
      own.push_back(static_cast<const SegmentRecord*>(segment)->core());
    }
    const HarkenOptions& given = HarkenOptions::of(options);
    given.refuse_callbacks();
    const std::vector<Cue> cues = cut_cues(own, given.parse(kSubtitles)).cues;
    return copy_text(write_subtitles(cues, required(format, "format")));
  });
}

HarkenError* harken_transcript_to_json(const HarkenTranscript* transcript, char** json) {
  return produce(json, [&] {
    const auto* record = static_cast<const TranscriptRecord*>(required(transcript, "transcript"));
    return copy_text(write_json(record->core()));
  });
}

HarkenError* harken_transcript_from_json(const char* json, HarkenTranscript** transcript) {
  return produce(transcript, [&] {
    auto [segments, summary] = read_json(required(json, "json"), "json");
    auto record = std::make_unique<TranscriptRecord>();
    for (Segment& segment : segments) record->add(std::move(segment));
    record->finish(std::move(summary));
    return record;
  });
}
