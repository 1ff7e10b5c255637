#pragma once

#include <span>

#include "transcript/transcript.h"

namespace harken {

struct Paragraph {
  size_t first;  // the index of its first segment
  std::string text;
};

// For documents, and for the turns of the server's page. One ends at a change of
// speaker, and at a pause unless `starts_paragraph` says otherwise.
std::vector<Paragraph> find_paragraphs(std::span<const Segment> segments);

}  // namespace harken
