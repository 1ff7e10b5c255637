#include "dictation/addresses.h"

#include <algorithm>
#include <string>

#include "text/unicode.h"

namespace harken {
namespace {

constexpr std::string_view kTopDomains =
    " com org net edu gov int info biz io ai app dev co uk eu fr ch nl mx ar br au nz ie ";
// These are words too, so a spoken dot before one is not enough to make an address.
constexpr std::string_view kWordlikeTopDomains = " de es at be ca in it me us ";
constexpr std::string_view kMailHosts =
    " aol gmail gmx hotmail icloud outlook proton protonmail yahoo ";
constexpr size_t kWordsAfterMailWord = 6;

// A word, and the sign that may join it to the one before.
struct Label {
  size_t word;
  char sign = 0;
  bool is_spoken = false;
  bool is_also_word = false;  // the sign, as "at" is
};

class AddressReader {
 public:
  AddressReader(std::string_view text, std::span<const PlainWord> words,
                const DictationVocabulary& vocabulary)
      : text_(text), words_(words), vocabulary_(vocabulary) {
    for (size_t i = 0; i < words.size(); i = labels_.back().word + 1)
      labels_.push_back(label_at(i));
  }

  std::vector<TextEdit> read() const {
    std::vector<TextEdit> addresses;
    for (size_t first = 0, end = 0, taken = 0; first < labels_.size(); first = end) {
      end = run_end(first, ".-");
      size_t host_end = end;
      const size_t mailbox = mailbox_start(first, taken);
      const bool is_sure = mailbox < first || word(first) == "www";
      while (host_end > first + 1 && !is_top_domain(host_end - 1, is_sure)) --host_end;
      if (host_end == first + 1 || is_among(word(first), vocabulary_.articles)) continue;
      const bool has_path = mailbox == first && host_end == end && sign_of(end) == '/';
      taken = end = has_path ? run_end(end, ".-_/") : host_end;
      addresses.push_back(written(mailbox, end, is_sure || has_path));
    }
    return addresses;
  }

 private:
  const std::string& word(size_t label) const { return words_[labels_[label].word].text; }
  char sign_of(size_t label) const { return label < labels_.size() ? labels_[label].sign : '\0'; }

  Label label_at(size_t i) const {
    const auto is_near = [&](size_t at) {
      return at < words_.size() && (words_[at].before == " " || words_[at].before == ", ");
    };
    const std::string_view gap = words_[i].before;
    Label label{i};
    if (i > 0 && gap.size() == 1 && gap.find_first_of(".-_/@") == 0) return {i, gap.front()};
    for (const SpokenSign& sign : vocabulary_.address_signs) {
      const size_t count = i > 0 && is_near(i) ? match_phrase(words_.subspan(i), sign.spoken) : 0;
      if (i + count > label.word && is_near(i + count)) {
        label = {i + count, sign.written.front(), true, sign.is_also_word};
      }
    }
    return label;
  }

  size_t run_end(size_t first, std::string_view signs) const {
    size_t end = first + 1;
    while (signs.find(sign_of(end)) != std::string_view::npos) ++end;
    return end;
  }

  bool is_top_domain(size_t label, bool is_sure) const {
    if (labels_[label].sign != '.') return false;
    return is_among(word(label), kTopDomains) ||
           ((is_sure || !labels_[label].is_spoken) && is_among(word(label), kWordlikeTopDomains));
  }

  // The label with which an e-mail address at this host starts, or `host` if there is none.
  size_t mailbox_start(size_t host, size_t earliest) const {
    if (labels_[host].sign != '@' || host == earliest || word(host) == "www") return host;
    size_t start = host - 1;
    while (start > earliest && std::string_view(".-_").find(sign_of(start)) != std::string::npos) {
      --start;
    }
    return !labels_[host].is_also_word || is_mailbox(start, host) ? start : host;
  }

  // "Write to John at example.com", but not "look at example.com".
  bool is_mailbox(size_t start, size_t host) const {
    if (start + 1 < host) return labels_[start + 1].sign != '-' || is_introduced(start);
    if (is_among(word(start), " me us him her them it you is look ") ||
        is_among(word(start), vocabulary_.mail_words)) {
      return false;
    }
    const bool is_alone = start == 0 && run_end(host, ".-") == labels_.size();
    const bool has_digit = word(start).find_first_of("0123456789") != std::string::npos;
    return is_introduced(start) || (has_digit && !is_numeral(word(start))) ||
           (is_among(word(host), kMailHosts) &&
            (is_alone || is_after(start, vocabulary_.mail_introducers, 1)));
  }

  bool is_introduced(size_t label) const {
    return is_after(label, vocabulary_.mail_introducers, 1) &&
           is_after(label, vocabulary_.mail_words, kWordsAfterMailWord);
  }

  bool is_after(size_t label, std::string_view list, size_t reach) const {
    const auto earlier = words_.first(labels_[label].word);
    return std::ranges::any_of(earlier.last(std::min(reach, earlier.size())),
                               [&](const PlainWord& each) { return is_among(each.text, list); });
  }

  TextEdit written(size_t first, size_t end, bool in_lower_case) const {
    TextEdit address{words_[labels_[first].word].first, words_[labels_[end - 1].word].end, ""};
    for (size_t i = first; i < end; ++i) {
      const PlainWord& own = words_[labels_[i].word];
      const std::string_view spelt = text_.substr(own.first, own.end - own.first);
      if (i > first) address.text += labels_[i].sign;
      address.text += in_lower_case || i > first ? lower_case(spelt) : std::string(spelt);
    }
    return address;
  }

  std::string_view text_;
  std::span<const PlainWord> words_;
  const DictationVocabulary& vocabulary_;
  std::vector<Label> labels_;
};

}  // namespace

std::vector<TextEdit> find_addresses(std::string_view text, std::span<const PlainWord> words,
                                     const DictationVocabulary& vocabulary) {
  return AddressReader(text, words, vocabulary).read();
}

}  // namespace harken
