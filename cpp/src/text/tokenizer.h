#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/files.h"

namespace harken {

// How text is cut up before merging. Whisper starts from bytes, in GPT-2's pieces. SentencePiece
// starts from characters, in words.
enum class TokenScheme { byte_level, sentence_piece };

// Byte-pair encoding over the text tokens. A token's id is also its rank among the merges.
// docs/formats.md describes the file.
class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& file,
                     TokenScheme scheme = TokenScheme::byte_level);

  int size() const { return static_cast<int>(offsets_.size()) - 1; }
  // Text that looks like a special token is ordinary text.
  std::vector<int> encode(std::string_view text) const;
  // The token that has exactly these bytes, if there is one.
  std::optional<int> find(std::string_view bytes) const;
  // A token may hold part of a character. Special tokens have no bytes.
  std::string_view bytes(int token) const;
  // Always valid UTF-8.
  std::string decode(std::span<const int> tokens) const;

  // A text that two models write has the tokens of both. The second's ids are raised by this.
  static constexpr int kSecond = 1 << 21;
  // Any thread may call it, once, before it uses such an id. `second` must outlive this.
  void append(const Tokenizer& second) const { second_ = &second; }
  // In the vocabulary that this token is of.
  std::vector<int> encode_like(int token, std::string_view text) const;

 private:
  const std::unordered_map<std::string_view, int>& ranks() const;
  size_t piece_length(std::string_view text) const;
  std::vector<size_t> first_cuts(std::string_view piece) const;
  void merge(std::string_view piece, std::vector<int>& tokens) const;

  MappedFile file_;
  TokenScheme scheme_;
  std::span<const uint32_t> offsets_;
  std::string_view bytes_;
  mutable std::atomic<const Tokenizer*> second_ = nullptr;
  // Built when first needed, since most calls encode no text.
  mutable std::once_flag ranks_built_;
  mutable std::unordered_map<std::string_view, int> ranks_;
};

}  // namespace harken
