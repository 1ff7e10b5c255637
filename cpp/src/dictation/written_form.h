#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dictation/commands.h"
#include "text/text_edit.h"

namespace harken {

// What came before an utterance.
struct Preceding {
  std::string_view text;  // its end is enough
  std::string_view mark;  // that the model put after it, and that a command may still replace
};

struct WrittenForm {
  std::string ending;  // of the preceding text, in place of its mark
  std::vector<TextEdit> edits;
  bool ends_in_command = false;
  bool lists_numbers = false;  // with spoken commas
};

// Obeys an utterance's commands, removes its fillers and joins its addresses. It then mends the
// punctuation, spaces and capitals round them.
WrittenForm written_form(std::string_view text, std::string_view language,
                         const CommandFinder& commands, Preceding preceding);

}  // namespace harken
