#include "text/tokenizer.h"

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "text/unicode.h"

namespace harken {
namespace {

// Merging is quadratic, so an unbroken run longer than any word is taken in parts.
constexpr size_t kMaxPieceBytes = 1024;

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& file, TokenScheme scheme)
    : file_(file), scheme_(scheme) {
  const auto require = [&file](bool condition) {
    if (!condition) throw Error(ErrorKind::model, display(file) + " is damaged");
  };
  const std::span<const std::byte> raw = file_.bytes();
  const std::span words(reinterpret_cast<const uint32_t*>(raw.data()),
                        raw.size() / sizeof(uint32_t));
  require(words.size() >= 2);
  const size_t tokens = words[0];
  const size_t ranges = words[1];  // of a table that earlier bundles have, and nothing reads
  const size_t table_words = 2 + tokens + 1 + 2 * ranges;
  require(table_words <= words.size());
  offsets_ = words.subspan(2, tokens + 1);
  bytes_ = {reinterpret_cast<const char*>(words.data() + table_words),
            raw.size() - table_words * sizeof(uint32_t)};
  require(std::ranges::is_sorted(offsets_) && offsets_.back() == bytes_.size());
}

// NOLINTNEXTLINE(misc-no-recursion): the second has no second
std::string_view Tokenizer::bytes(int token) const {
  if (token >= kSecond && second_) return second_.load()->bytes(token - kSecond);
  if (token < 0 || token >= size()) return {};
  return bytes_.substr(offsets_[token], offsets_[token + 1] - offsets_[token]);
}

std::string Tokenizer::decode(std::span<const int> tokens) const {
  std::string joined;
  for (const int token : tokens) joined += bytes(token);
  return valid_utf8(joined);
}

const std::unordered_map<std::string_view, int>& Tokenizer::ranks() const {
  std::call_once(ranks_built_, [this] {
    ranks_.reserve(size());
    for (int token = 0; token < size(); ++token) ranks_.emplace(bytes(token), token);
  });
  return ranks_;
}

std::optional<int> Tokenizer::find(std::string_view bytes) const {
  const auto found = ranks().find(bytes);
  return found == ranks().end() ? std::nullopt : std::optional(found->second);
}

std::vector<int> Tokenizer::encode(std::string_view text) const {
  std::vector<int> tokens;
  while (!text.empty()) {
    const size_t length = piece_length(text.substr(0, kMaxPieceBytes));
    merge(text.substr(0, length), tokens);
    text.remove_prefix(length);
  }
  return tokens;
}

std::vector<int> Tokenizer::encode_like(int token, std::string_view text) const {
  if (token < kSecond) return encode(text);
  std::vector<int> tokens = second_.load()->encode(text);
  for (int& id : tokens) id += kSecond;
  return tokens;
}

// GPT-2's pieces: an English contraction; or a run of letters, of numbers or of other signs, with
// the space before it; or white space.
size_t Tokenizer::piece_length(std::string_view text) const {
  if (scheme_ == TokenScheme::sentence_piece) return std::min(text.find(' ', 1), text.size());
  for (const std::string_view contraction : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
    if (text.starts_with(contraction)) return contraction.size();
  }
  const auto take_class = [](std::string_view& rest) {
    const CharacterClass kind = classify(take_character(rest));
    return kind > CharacterClass::space ? CharacterClass::other : kind;
  };
  std::string_view rest = text;
  if (text.size() > 1 && text.front() == ' ') {
    std::string_view after_space = text.substr(1);
    if (take_class(after_space) != CharacterClass::space) rest.remove_prefix(1);
  }
  const CharacterClass kind = take_class(rest);
  size_t before_last = 0;
  while (!rest.empty()) {
    const size_t length = text.size() - rest.size();
    if (take_class(rest) != kind) {
      // The last of several spaces belongs to what follows.
      return kind == CharacterClass::space && before_last > 0 ? before_last : length;
    }
    before_last = length;
  }
  return text.size();
}

// SentencePiece falls back to bytes for a character that is not in its vocabulary.
std::vector<size_t> Tokenizer::first_cuts(std::string_view piece) const {
  std::vector<size_t> cuts{0};
  while (cuts.back() < piece.size()) {
    std::string_view rest = piece.substr(cuts.back());
    take_character(rest);
    const size_t end = piece.size() - rest.size();
    const bool is_whole = scheme_ == TokenScheme::sentence_piece &&
                          find(piece.substr(cuts.back(), end - cuts.back()));
    cuts.push_back(is_whole ? end : cuts.back() + 1);
  }
  return cuts;
}

void Tokenizer::merge(std::string_view piece, std::vector<int>& tokens) const {
  constexpr int kUnknown = std::numeric_limits<int>::max();
  std::vector<size_t> cuts = first_cuts(piece);
  const auto rank = [&](size_t first, size_t parts) {
    if (first + parts >= cuts.size()) return kUnknown;
    return find(piece.substr(cuts[first], cuts[first + parts] - cuts[first])).value_or(kUnknown);
  };
  std::vector<int> pair_ranks(cuts.size() - 1);
  for (size_t i = 0; i < pair_ranks.size(); ++i) pair_ranks[i] = rank(i, 2);
  while (true) {
    const auto best = std::ranges::min_element(pair_ranks);
    if (*best == kUnknown) break;
    const auto index = best - pair_ranks.begin();
    cuts.erase(cuts.begin() + index + 1);
    pair_ranks.erase(best + 1);
    pair_ranks[index] = rank(index, 2);
    if (index > 0) pair_ranks[index - 1] = rank(index - 1, 2);
  }
  for (size_t i = 0; i + 1 < cuts.size(); ++i) {
    if (const int token = rank(i, 1); token != kUnknown) tokens.push_back(token);
  }
}

}  // namespace harken
