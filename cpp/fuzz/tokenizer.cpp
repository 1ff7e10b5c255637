// The first byte selects the mode. The rest is either text for Whisper's own tokenizer, or a text
// followed by a tokenizer file.

#include "text/tokenizer.h"

#include "base/error.h"
#include "fuzz.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken {
namespace {

void check_tokens(const Tokenizer& tokenizer, const std::vector<int>& tokens) {
  const std::string text = tokenizer.decode(tokens);
  expect(valid_utf8(text) == text, "decoded text is UTF-8");
  int covered = 0;
  for (const WordSpan& word : split_words(tokenizer, tokens)) {
    expect(word.first == covered && word.end > word.first, "words follow each other");
    expect(word.first <= word.first_spoken && word.first_spoken <= word.end_spoken &&
               word.end_spoken <= word.end,
           "a word's sound lies within it");
    covered = word.end;
  }
  expect(covered == std::ssize(tokens), "words cover the tokens");
}

// Pairs of bytes, as the tokens that a model might write.
std::vector<int> as_tokens(Input input, int size) {
  std::vector<int> tokens;
  while (!input.ended()) {
    const int low = input.byte();
    tokens.push_back((low + 256 * input.byte()) % (size + 1));
  }
  return tokens;
}

void use_whisper(Input input) {
  static const Tokenizer tokenizer(testing::fixture("tiny-int8") / "tokenizer.bin");
  const std::vector<int> tokens = tokenizer.encode(input.rest());
  std::string joined;
  for (const int token : tokens) joined += tokenizer.bytes(token);
  expect(joined == input.rest(), "encoding loses no byte");
  check_tokens(tokenizer, tokens);
  check_tokens(tokenizer, as_tokens(input, tokenizer.size()));
}

void use_given(Input input) {
  static const testing::Scratch folder;
  const Input before = input;
  const std::string text = input.text();
  try {
    const Tokenizer tokenizer(folder.write("tokenizer.bin", input.rest()));
    check_tokens(tokenizer, tokenizer.encode(text));
    check_tokens(tokenizer, as_tokens(before, tokenizer.size()));
  } catch (const Error& error) {
    expect(error.kind() == ErrorKind::model, "a bad file is the model's fault");
  }
}

}  // namespace
}  // namespace harken

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input input(data, size);
  const auto use = input.byte() % 2 == 0 ? harken::use_whisper : harken::use_given;
  use(input);
  return 0;
}
