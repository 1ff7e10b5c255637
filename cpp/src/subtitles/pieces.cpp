#include "subtitles/pieces.h"

#include <algorithm>
#include <set>

#include "subtitles/files.h"
#include "subtitles/function_words.h"
#include "text/unicode.h"
#include "text/words.h"
#include "transcript/unheard.h"

namespace harken {
namespace {

constexpr float kAfterClause = 0.25F;
constexpr float kAtPause = 0.45F;
constexpr float kBeforeClause = 0.55F;
constexpr float kBeforePhrase = 0.85F;
constexpr float kBetweenWords = 1.3F;

bool is_among(char32_t character, std::u32string_view characters) {
  return characters.find(character) != std::u32string_view::npos;
}

// Closing punctuation, small kana, combining marks, and the vowels that follow a Thai or Lao
// consonant.
bool cannot_begin_line(char32_t c) {
  return is_among(c,
                  U".,!?:;%)]}»”’…、。，．！？：；）］｝」』】〕〉》・ー～々ゝゞヽヾ"
                  U"ぁぃぅぇぉっゃゅょゎァィゥェォッャュョヮヵヶๆฯๅะาำະາຳຽໆ") ||
         classify(c) == CharacterClass::mark;
}

// Opening punctuation, the vowels that precede a Thai or Lao consonant or need one after them, and
// the signs that stack two consonants in Khmer and Burmese.
bool cannot_end_line(char32_t c) {
  return is_among(c, U"([{«“‘（［｛「『【〔〈《เแโใไເແໂໃໄ\u0E31\u0EB1\u17D2\u1039");
}

// One speaker's text, character by character.
class PieceCutter {
 public:
  void start_segment() { starts_segment_ = true; }

  void add(std::string_view given, TimeSpan time) {
    std::string text = one_line(given);
    if (text.empty()) return;
    const bool has_space = !given.starts_with(text.substr(0, 1)) ||
                           (starts_segment_ && !space_between(text_, text).empty());
    if (!pieces_.empty() && has_space) text.insert(0, " ");
    const double step = (time.end - time.start) / count_characters(text);
    for (std::string_view rest = text; !rest.empty(); time.start += step) {
      const std::string_view before = rest;
      const char32_t character = take_character(rest);
      std::string_view after = rest;
      const char32_t visible = character == ' ' ? take_character(after) : character;
      const bool is_unspaced = written_without_spaces(character) || written_without_spaces(last_);
      if (pieces_.empty() || (last_ != ' ' && (character == ' ' || is_unspaced) &&
                              !cannot_begin_line(visible) && !cannot_end_line(last_))) {
        pieces_.push_back({.time = {time.start, time.start}, .starts_segment = starts_segment_});
        offsets_.push_back(text_.size());
        if (before.size() == text.size()) word_starts_.insert(text_.size());
      }
      const std::string_view bytes = before.substr(0, before.size() - rest.size());
      pieces_.back().text += bytes;
      pieces_.back().time.end = time.start + step;
      text_ += bytes;
      last_ = character;
      starts_segment_ = false;
    }
  }

  std::vector<Piece> finish(const std::string& language, const WordFinder& find_words) {
    if (find_words && std::ranges::count(pieces_, false, &Piece::has_space) > 1) {
      if (const std::vector<size_t> starts = find_words(text_, language); !starts.empty()) {
        word_starts_ = {starts.begin(), starts.end()};
      }
    }
    for (size_t i = 0; i < pieces_.size(); ++i) {
      Piece& piece = pieces_[i];
      piece.width = display_width(piece.text);
      piece.characters = count_characters(piece.text);
      piece.starts_sentence =
          i == 0 ||
          ends_sentence((i > 1 ? pieces_[i - 2].text : "") + pieces_[i - 1].text, piece.text);
      if (!piece.starts_sentence) piece.break_cost = break_cost(i, language);
    }
    return std::move(pieces_);
  }

 private:
  float break_cost(size_t i, const std::string& language) const {
    const Piece& piece = pieces_[i];
    const std::string before = lower_case(trimmed(pieces_[i - 1].text));
    for (const std::string_view mark : {",", ";", ":", "—", "–", "…", "、", "，", "；", "："}) {
      if (before.ends_with(mark)) return kAfterClause;
    }
    if (!piece.has_space() && !word_starts_.contains(offsets_[i])) return kWithinWord;
    if (leads_into_next_word(before, language)) return kWithinPhrase;
    if (piece.time.start - pieces_[i - 1].time.end > 0.25) return kAtPause;
    const std::string word = lower_case(trimmed(piece.text));
    if (opens_clause(word, language)) return kBeforeClause;
    if (opens_clause(before, language)) return 2 * kBetweenWords;
    return leads_into_next_word(word, language) ? kBeforePhrase : kBetweenWords;
  }

  std::vector<Piece> pieces_;
  std::string text_;
  std::vector<size_t> offsets_;  // of each piece in the text
  // The model's own words, unless a WordFinder knows better.
  std::set<size_t> word_starts_;
  char32_t last_ = 0;
  bool starts_segment_ = false;
};

}  // namespace

std::vector<Piece> cut_pieces(std::span<const Segment* const> segments,
                              const WordFinder& find_words) {
  PieceCutter cutter;
  for (const Segment* segment : segments) {
    cutter.start_segment();
    if (!segment->words || !has_timed_words(*segment)) {
      cutter.add(segment->text, {segment->start, segment->end});
      continue;
    }
    for (const Word& word : *segment->words) cutter.add(word.text, {word.start, word.end});
  }
  return cutter.finish(segments.front()->scores.language, find_words);
}

}  // namespace harken
