#include "transcript/unheard.h"

#include <algorithm>
#include <string>
#include <utility>

#include "text/brackets.h"

namespace harken {
namespace {

constexpr size_t kNowhere = std::string::npos;

bool is_timed(const Word& word) { return word.heard || word.end > word.start; }

// Punctuation after a note belongs to the sentence, and goes to the word before it.
std::vector<Word> without_notes(std::span<const Word> words) {
  const auto stops_note = [](const Word& word) {
    return is_timed(word) || end_of_brackets(word.text) != kNowhere;
  };
  std::vector<Word> kept;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t start = start_of_brackets(word->text);
    const bool opens = start != kNowhere && start == word->text.find_first_not_of(' ');
    const auto last = opens ? std::find_if(word, words.end(), stops_note) : words.end();
    if (last == words.end() || is_timed(*last)) {
      kept.push_back(*word);
      continue;
    }
    const std::string after = last->text.substr(end_of_brackets(last->text));
    if (!kept.empty() && !kept.back().text.ends_with(after)) kept.back().text += after;
    word = last;
  }
  return kept;
}

}  // namespace

bool has_timed_words(const Segment& segment) {
  return segment.words && std::ranges::any_of(*segment.words, is_timed);
}

std::vector<Segment> without_unheard(std::span<const Segment> segments) {
  std::vector<Segment> shown;
  for (Segment segment : segments) {
    if (segment.lines.empty() && segment.words && !std::ranges::all_of(*segment.words, is_timed)) {
      if (!has_timed_words(segment)) continue;
      std::vector<Word> words = without_notes(*segment.words);
      segment.text = text_of(words);
      segment.words = std::move(words);
    }
    shown.push_back(std::move(segment));
  }
  return shown;
}

}  // namespace harken
