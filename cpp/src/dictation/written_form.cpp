#include "dictation/written_form.h"

#include <algorithm>

#include "dictation/addresses.h"
#include "text/spoken_numbers.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

constexpr std::string_view kMarks = ",.?!:;";
constexpr size_t kNone = std::string_view::npos;

bool has_stop(std::string_view marks) {
  return marks.find_first_of(".?!") != kNone && marks.find("...") == kNone;
}

bool is_number(const PlainWord& word) { return is_numeral(word.text) || read_number({&word, 1}); }

// What the model wrote between two words, split at its last space.
struct Between {
  std::string closing;  // such as "%,"
  std::string opening;  // such as "$"

  Between(std::string_view gap, bool has_next) {
    const size_t space = has_next ? gap.rfind(' ') : kNone;
    closing = gap.substr(0, space);
    if (space != kNone) opening = gap.substr(space + 1);
  }

  std::string without_marks() const {
    std::string rest = closing;
    std::erase_if(rest, [](char c) { return c == ' ' || kMarks.find(c) != kNone; });
    return rest;
  }
};

// A word, an address or a command's text, with all that parts it from the last one.
struct Piece {
  size_t first;  // of the gap, in the model's text
  size_t word_first;
  size_t end;
  std::string gap;
  std::string word;
};

class FormWriter {
 public:
  FormWriter(std::string_view text, std::string_view language, const CommandFinder& commands,
             Preceding preceding)
      : text_(text),
        language_(language),
        commands_(commands),
        preceding_(preceding),
        vocabulary_(find_vocabulary(language)),
        words_(plain_words_of(text)),
        written_(preceding.text) {
    if (vocabulary_) addresses_ = find_addresses(text, words_, *vocabulary_);
  }

  WrittenForm write() {
    while (add_piece()) continue;
    for (const Piece& piece : pieces_) {
      const bool keeps_gap = part(piece.first, piece.word_first) == piece.gap;
      if (!keeps_gap) {
        form_.edits.push_back({piece.first, piece.end, piece.gap + piece.word});
      } else if (part(piece.word_first, piece.end) != piece.word) {
        form_.edits.push_back({piece.word_first, piece.end, piece.word});
      }
    }
    return std::move(form_);
  }

 private:
  std::string_view part(size_t first, size_t end) const { return text_.substr(first, end - first); }
  bool is_at_end() const { return next_ == words_.size(); }
  bool is_at_line_start() const { return written_.empty() || written_.ends_with('\n'); }
  bool is_at_address() const {
    return address_ < addresses_.size() && addresses_[address_].first == words_[next_].first;
  }

  std::string_view next_gap() const {
    return is_at_end() ? text_.substr(words_.empty() ? 0 : words_.back().end)
                       : words_[next_].before;
  }

  std::optional<Command> next_command() const {
    if (is_at_end() || is_at_address()) return std::nullopt;
    return commands_.find(text_, words_, next_, next_ - after_command_, language_);
  }

  // Returns false after the last, which has no word.
  bool add_piece() {
    const size_t first = next_ == 0 ? 0 : words_[next_ - 1].end;
    const std::string_view first_gap = next_gap();
    std::vector<Command> said;
    std::optional<Command> command;
    while ((command = next_command()) && command->kind != Command::Kind::text) {
      said.push_back(*command);
      form_.lists_numbers |= command->written == "," && next_ > 0 && is_number(words_[next_ - 1]);
      after_command_ = next_ += command->words;
    }
    const size_t word_first = is_at_end() ? text_.size() : words_[next_].first;
    Piece piece{first, word_first, word_first};
    const bool is_plain = said.empty() && !pieces_.empty();
    const size_t gap_start = is_plain ? keep_gap(first_gap) : write_gap(first_gap, said);
    piece.gap = written_.substr(gap_start);
    const bool has_word = !is_at_end();
    if (has_word) take_word(piece, command, !is_plain);
    written_ += piece.word;
    pieces_.push_back(std::move(piece));
    return has_word;
  }

  // These two return where the piece's gap starts in `written_`.
  size_t keep_gap(std::string_view gap) {
    const size_t start = written_.size();
    written_ += Between(gap, true).closing;
    if (gap.find(' ') != kNone) note_sentence_start();
    written_.replace(start, kNone, gap);
    return start;
  }

  size_t write_gap(std::string_view first_gap, std::span<const Command> said) {
    const bool is_first = pieces_.empty();
    const Between last(next_gap(), !is_at_end());
    Between own(first_gap, true);
    if (is_first) own.closing = preceding_.mark;

    std::string marks;
    auto rest = said.begin();
    for (; rest != said.end() && rest->kind != Command::Kind::opening; ++rest) {
      if (rest->written.ends_with('\n') || !marks.ends_with(rest->written)) marks += rest->written;
    }
    const size_t line_end = std::min(marks.find('\n'), marks.size());
    const std::string ending = ending_of(own, marks.substr(0, line_end), last, said);
    written_ += ending;
    if (is_first) form_.ending = ending;
    const size_t start = written_.size() - (is_first ? 0 : ending.size());
    written_ += marks.substr(line_end);

    note_sentence_start();
    bool needs_space = !is_at_line_start() && !ends_with_opening();
    for (; rest != said.end(); ++rest) {
      if (rest->kind == Command::Kind::opening && needs_space) written_ += ' ';
      written_ += rest->written;
      if (rest->kind != Command::Kind::filler)
        needs_space = !is_at_line_start() && !ends_with_opening();
    }
    if (is_at_end()) {
      form_.ends_in_command =
          std::ranges::any_of(said, [](const Command& c) { return !c.written.empty(); });
    } else {
      if (needs_space && next_gap().find(' ') != kNone) written_ += ' ';
      const std::string_view opening =
          is_first && said.empty() && last.opening.empty() ? last.closing : last.opening;
      if (!written_.ends_with(opening)) written_ += opening;
    }
    return start;
  }

  // What follows the last word, given the model's own marks before and after the commands.
  std::string ending_of(const Between& own, const std::string& marks, const Between& last,
                        std::span<const Command> said) {
    if (marks.find_first_of(kMarks) != kNone || (!marks.empty() && marks != ")" && marks != "”")) {
      if (written_.ends_with(marks)) return {};  // the model's, which was confirmed already
      if (language_ == "es") open_spanish_sentence(marks);
      const bool ends_abbreviation = marks != "." && own.closing.starts_with('.') &&
                                     written_.size() > 2 && written_[written_.size() - 2] == '.';
      return (ends_abbreviation ? "." : "") + own.without_marks() + marks;
    }
    if (!marks.empty()) return own.without_marks() + marks + last.closing;
    const bool has_only_fillers =
        std::ranges::all_of(said, &std::string_view::empty, &Command::written);
    if (pieces_.empty() || !has_only_fillers || has_stop(own.closing)) return own.closing;
    if (has_stop(last.closing)) return own.without_marks() + last.closing;
    // "Well, um, yes" keeps a comma, and "I think, um, so" does not.
    const bool is_set_off = own.closing == "," && !last.closing.empty();
    return is_set_off && sentence_start_ + 1 != pieces_.size() ? "" : own.closing;
  }

  void open_spanish_sentence(std::string_view marks) {
    const std::string_view opening = marks == "?" ? "¿" : marks == "!" ? "¡" : "";
    if (opening.empty() || sentence_start_ >= pieces_.size()) return;
    const auto is_opened = [&](const Piece& piece) { return piece.gap.find(opening) != kNone; };
    if (std::ranges::any_of(std::span(pieces_).subspan(sentence_start_), is_opened)) return;
    pieces_[sentence_start_].gap += opening;
  }

  bool ends_with_opening() const {
    std::string_view rest = written_;
    return !rest.empty() && kOpeningMarks.find(take_last_character(rest)) != kNone;
  }

  void note_sentence_start() {
    constexpr size_t kTwoWords = 64;  // bytes
    const std::string_view end =
        std::string_view(written_).substr(written_.size() - std::min(written_.size(), kTwoWords));
    if (is_at_line_start() || ends_sentence(end)) sentence_start_ = pieces_.size();
  }

  void take_word(Piece& piece, const std::optional<Command>& command, bool may_need_case) {
    if (is_at_address()) {
      const TextEdit& address = addresses_[address_++];
      piece.word = address.text;
      while (!is_at_end() && words_[next_].end <= address.end) ++next_;
    } else if (command) {
      piece.word = command->written;
      after_command_ = next_ += command->words;
    } else {
      const PlainWord& word = words_[next_++];
      piece.word = part(word.first, word.end);
      if (may_need_case) mend_case(piece.word, word.text);
    }
    piece.end = words_[next_ - 1].end;
  }

  void mend_case(std::string& word, std::string_view plain) const {
    if (sentence_start_ == pieces_.size()) {
      if (word == lower_case(word)) word = capitalised(word);
      return;
    }
    // After a pause, the model's capital may be all that shows a new sentence.
    const bool goes_on = !pieces_.empty() || written_.ends_with(", ") || written_.ends_with("; ");
    // Not "I", "IT" or "AT&T".
    const bool is_name = word == "I" || word.starts_with("I'") || word != capitalised(plain);
    if (goes_on && !is_name && vocabulary_ && is_among(plain, vocabulary_->clause_starters)) {
      word = lower_case(word);
    }
  }

  std::string_view text_;
  std::string_view language_;
  const CommandFinder& commands_;
  Preceding preceding_;
  const DictationVocabulary* vocabulary_;  // may be null
  std::vector<PlainWord> words_;
  std::vector<TextEdit> addresses_;

  size_t next_ = 0;  // word
  size_t address_ = 0;
  size_t after_command_ = 0;
  std::string written_;
  std::vector<Piece> pieces_;
  size_t sentence_start_ = kNone;  // the piece, unless the sentence began in earlier text
  WrittenForm form_;
};

}  // namespace

WrittenForm written_form(std::string_view text, std::string_view language,
                         const CommandFinder& commands, Preceding preceding) {
  return FormWriter(text, language, commands, preceding).write();
}

}  // namespace harken
