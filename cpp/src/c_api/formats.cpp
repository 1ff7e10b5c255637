#include "subtitles/files.h"
#include "transcript/json.h"

#include "c_api/handles.h"
#include "c_api/records.h"
#include "subtitles/cutting.h"
#include "transcript/correction.h"

using namespace harken;
using namespace harken::c_api;

namespace {

Subtitles subtitles_of(const HarkenSegment* const* segments, size_t count,
                       const HarkenOptions* options) {
  std::vector<Segment> own;
  own.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const HarkenSegment* segment = required(required(segments, "segments")[i], "a segment");
    own.push_back(static_cast<const SegmentRecord*>(segment)->core());
  }
  const HarkenOptions& given = HarkenOptions::of(options);
  given.refuse_callbacks();
  return cut_cues(own, given.parse(kSubtitles));
}

}  // namespace

HarkenError* harken_subtitles(const HarkenSegment* const* segments, size_t count,
                              const char* format, const HarkenOptions* options, char** text) {
  return produce(text, [&] {
    return copy_text(
        write_subtitles(subtitles_of(segments, count, options).cues, required(format, "format")));
  });
}

HarkenError* harken_cues(const HarkenSegment* const* segments, size_t count,
                         const HarkenOptions* options, HarkenCues** cues) {
  return produce(
      cues, [&] { return std::make_unique<CuesRecord>(subtitles_of(segments, count, options)); });
}

void harken_cues_free(HarkenCues* cues) { delete static_cast<CuesRecord*>(cues); }

HarkenError* harken_transcript_to_json(const HarkenTranscript* transcript, char** json) {
  return produce(json, [&] { return copy_text(write_json(core_of(transcript))); });
}

HarkenError* harken_transcript_from_json(const char* json, HarkenTranscript** transcript) {
  return produce(transcript, [&] {
    return std::make_unique<TranscriptRecord>(read_json(required(json, "json"), "json"));
  });
}

HarkenError* harken_transcript_correct(const HarkenTranscript* transcript, size_t segment,
                                       const char* text, const char* speaker_name,
                                       HarkenTranscript** corrected) {
  return produce(corrected, [&] {
    Transcript own = core_of(transcript);
    Correction correction;
    if (text) correction.text = checked_text(text, "text");
    if (speaker_name) correction.speaker = checked_text(speaker_name, "speaker_name");
    correct(own, segment, correction);
    return std::make_unique<TranscriptRecord>(std::move(own));
  });
}
