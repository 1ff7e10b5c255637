#include "text/language_identifier.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "text/plain_words.h"
#include "text/unicode.h"

namespace harken {
namespace {

// In lower case, with one space round each word and no punctuation.
std::string plain_words(std::string_view text) {
  std::string words = " ";
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (is_spoken(classify(character)) || character == '\'') {
      append_character(character, words);
    } else if (words.back() != ' ') {
      words += ' ';
    }
  }
  return lower_case(words.back() == ' ' ? words : words + ' ');
}

}  // namespace

LanguageIdentifier::LanguageIdentifier(const std::filesystem::path& file) : file_(file) {
  const auto require = [&file](bool condition) {
    if (!condition) throw Error(ErrorKind::model, display(file) + " is damaged");
  };
  std::span<const std::byte> rest = file_.bytes();
  require(rest.size() >= sizeof(uint64_t));
  const size_t ngrams = reinterpret_cast<const uint32_t*>(rest.data())[0];
  const size_t languages = reinterpret_cast<const uint32_t*>(rest.data())[1];
  rest = rest.subspan(sizeof(uint64_t));
  require(ngrams <= rest.size() / (sizeof(uint64_t) + languages));
  ngrams_ = {reinterpret_cast<const uint64_t*>(rest.data()), ngrams};
  rest = rest.subspan(ngrams_.size_bytes());
  costs_ = {reinterpret_cast<const uint8_t*>(rest.data()), ngrams * languages};
  std::string_view text(reinterpret_cast<const char*>(rest.data()), rest.size());
  text.remove_prefix(costs_.size());
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines_.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  require(lines_.size() == languages);
}

size_t LanguageIdentifier::column_of(std::string_view code) const {
  const auto code_in = [](std::string_view line) { return line.substr(0, line.find(' ')); };
  return std::ranges::find(lines_, code, code_in) - lines_.begin();
}

std::vector<float> LanguageIdentifier::probabilities(
    std::string_view text, std::span<const std::string_view> codes) const {
  constexpr int kLongestNgram = 6;  // bytes
  // The file has eight steps to a nat. Since n-grams overlap, it takes three of its nats to make
  // one of evidence, as fitted on sentences of Common Voice.
  constexpr double kStepsANat = 8 * 3;
  std::vector<double> costs(lines_.size());
  uint64_t last_bytes = 0;
  for (const char byte : plain_words(text)) {
    last_bytes = last_bytes << 8 | static_cast<uint8_t>(byte);
    for (int length = kLongestNgram; length > 0; --length) {
      const uint64_t ngram = last_bytes & ((uint64_t{1} << 8 * length) - 1);
      const auto found = std::ranges::lower_bound(ngrams_, ngram);
      if (found == ngrams_.end() || *found != ngram) continue;
      const auto row = costs_.subspan((found - ngrams_.begin()) * costs.size(), costs.size());
      for (size_t i = 0; i < row.size(); ++i) costs[i] += row[i] / kStepsANat;
      break;
    }
  }
  std::vector<double> chosen;
  for (const std::string_view code : codes) {
    // A word such as "okay" could be in any. English starts as likely as all the others together.
    const size_t weight = code == "en" ? std::max<size_t>(1, codes.size() - 1) : 1;
    chosen.push_back(costs.at(column_of(code)) - std::log(weight));
  }
  const double least = std::ranges::min(chosen);
  std::vector<float> shares(chosen.size());
  std::ranges::transform(chosen, shares.begin(),
                         [least](double cost) { return std::exp(least - cost); });
  const float total = std::reduce(shares.begin(), shares.end());
  for (float& share : shares) share /= total;
  return shares;
}

bool LanguageIdentifier::spells_out_number(std::string_view text, std::string_view code) const {
  const std::string_view numbers = lines_.at(column_of(code));
  return std::ranges::any_of(split(plain_words(text), " '"), [numbers](const std::string& word) {
    return is_among(word, numbers);
  });
}

}  // namespace harken
