#include "subtitles/files.h"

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
    const std::vector<Cue> cues =
        cut_cues(own, read_cue_limits(given.values, language_of(own))).cues;
    return copy_text(write_subtitles(cues, required(format, "format")));
  });
}
