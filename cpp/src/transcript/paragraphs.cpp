#include "transcript/paragraphs.h"

#include "text/words.h"
#include "transcript/unheard.h"

namespace harken {

std::vector<Paragraph> find_paragraphs(std::span<const Segment> segments) {
  // This pause after a sentence ends a paragraph. It shrinks as the paragraph grows, to nothing at
  // the usual length.
  constexpr double kPauseSeconds = 2;
  constexpr double kUsualColumns = 900;

  std::vector<Paragraph> paragraphs;
  const Segment* last = nullptr;
  double columns = 0;
  bool is_complete = false;  // its last spoken sentence has ended
  bool is_heading = false;
  for (const Segment& segment : segments) {
    const std::string text = trimmed(segment.text);
    if (text.empty()) continue;
    // A part of an aligned text that takes no time: a heading, a note or a speaker's name.
    const bool is_unheard = segment.words && !segment.words->empty() && !has_timed_words(segment);
    const bool is_label = is_unheard && (text.ends_with(':') || text.ends_with("："));
    const double pause = last ? segment.start - last->end : 0;
    const bool is_due = is_complete ? pause >= kPauseSeconds * (1 - columns / kUsualColumns)
                                    : pause >= 2 * kPauseSeconds || columns > 2 * kUsualColumns;
    if (!last || last->speaker != segment.speaker ||
        segment.starts_paragraph.value_or(is_heading || is_label || is_due)) {
      paragraphs.push_back({static_cast<size_t>(&segment - segments.data())});
      std::string_view rest = text;
      is_heading = is_unheard && is_spoken(classify(take_last_character(rest)));
      is_complete = false;
      columns = 0;
    }
    std::string& joined = paragraphs.back().text;
    joined.append(space_between(joined, segment.text)).append(segment.text);
    columns += display_width(segment.text);
    if (!is_unheard) is_complete = ends_sentence(text);
    last = &segment;
  }
  return paragraphs;
}

}  // namespace harken
