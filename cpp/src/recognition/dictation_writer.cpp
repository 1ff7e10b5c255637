#include "recognition/dictation_writer.h"

#include <utility>

#include "dictation/numbers.h"
#include "dictation/written_form.h"
#include "recognition/token_edits.h"
#include "text/unicode.h"

namespace harken {

DictationWriter::Written DictationWriter::write(std::vector<TimedToken> tokens,
                                                const std::string& language) {
  if (tokens.empty()) return {};
  if (written_.empty()) last_token_ = {tokens[0].id, 0, {0, tokens[0].time.start}};
  // Before the commands, since a comma may be a decimal one.
  const bool is_english = language == "en";
  const auto write_numbers = [&] {
    apply_edits(tokenizer_, tokens, dictated_number_edits(bytes_of(tokenizer_, tokens), language));
  };
  if (!is_english) write_numbers();
  const WrittenForm form = written_form(bytes_of(tokenizer_, tokens), language,
                                        respelling_.commands(), {written_, mark_});
  apply_edits(tokenizer_, tokens, form.edits);
  // After the fillers, which may interrupt a number.
  if (is_english && !form.lists_numbers) write_numbers();
  respelling_.apply(tokens, language);
  if (tokens.empty() && !form.ends_in_command) return {};

  mark_.clear();
  Written written{after_last_token(form.ending), std::move(tokens)};
  if (written.tokens.empty()) return written;
  last_token_ = written.tokens.back();
  const std::string_view last = tokenizer_.bytes(last_token_.id);
  const bool is_mark = last.size() == 1 && last.find_first_of(",.?!") == 0;
  if (is_mark && !form.ends_in_command && written.tokens.size() > 1) {
    mark_ = last;
    written.tokens.pop_back();
    written.tokens.back().time.end = last_token_.time.end;
  }
  constexpr size_t kBytesKept = 64;
  written_ += bytes_of(tokenizer_, written.tokens);
  written_.erase(0, written_.size() - std::min(written_.size(), kBytesKept));
  return written;
}

std::vector<TimedToken> DictationWriter::release_mark() {
  return after_last_token(std::exchange(mark_, {}));
}

std::vector<TimedToken> DictationWriter::after_last_token(const std::string& text) {
  written_ += text;
  std::vector<TimedToken> tokens;
  const double time = last_token_.time.end;
  for (const int id : tokenizer_.encode_like(last_token_.id, text)) {
    tokens.push_back({id, 0, {time, time}});
  }
  return tokens;
}

}  // namespace harken
