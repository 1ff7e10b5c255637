#include "decode/hotwords/term_trie.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "text/utf8.h"

namespace harken {
namespace {

// Whisper capitalises the first word of a sentence, and may not take a rare word for a name.
std::set<std::string> letter_cases(const Tokenizer& tokenizer, const std::string& term) {
  std::set<std::string> spellings{term, capitalised(term)};
  const std::string lower = lower_case(term);
  constexpr size_t kLongestAcronym = 5;
  const bool is_common_word = tokenizer.encode(" " + lower).size() == 1;
  if (!is_common_word && term.size() > kLongestAcronym) spellings.insert({lower, capitalised(lower)});
  return spellings;
}

}  // namespace

TermTrie::TermTrie(const Tokenizer& tokenizer, std::span<const std::string> terms)
    : tokenizer_(tokenizer) {
  for (const std::string& term : terms) {
    for (const std::string& spelling : letter_cases(tokenizer, term)) {
      add(" " + spelling);
      std::string_view rest = spelling;
      if (written_without_spaces(take_character(rest))) add(spelling);
    }
  }
}

void TermTrie::add(const std::string& spelling) {
  int node = kRoot;
  for (const int token : tokenizer_.encode(spelling)) {
    int next = child(node, token);
    if (next == kRoot) {
      next = static_cast<int>(nodes_.size());
      std::vector<Edge>& edges = nodes_[node].edges;
      edges.insert(std::ranges::lower_bound(edges, token, {}, &Edge::token), {token, next});
      nodes_.push_back({.depth = nodes_[node].depth + 1});
    }
    node = next;
  }
  nodes_[node].ends_term = true;
}

int TermTrie::child(int node, int token) const {
  const std::vector<Edge>& edges = nodes_[node].edges;
  const auto edge = std::ranges::lower_bound(edges, token, {}, &Edge::token);
  return edge != edges.end() && edge->token == token ? edge->node : kRoot;
}

float TermTrie::reward(int node) const {
  const int depth = nodes_[node].depth;
  constexpr float kFirstToken = 3;
  constexpr float kGrowth = 2;
  return depth == 0 ? 0 : kFirstToken + kGrowth * std::log(static_cast<float>(depth));
}

bool TermTrie::completes(int node, int next_token) const {
  std::string_view next = tokenizer_.bytes(next_token);
  if (!nodes_[node].ends_term || next.empty()) return nodes_[node].ends_term;
  const char32_t character = take_character(next);
  return written_without_spaces(character) ||
         tokenizer_.classify(character) != CharacterClass::letter;
}

TermMatch TermTrie::after(TermMatch match, int token) const {
  if (const int next = child(match.node, token); next != kRoot) return {next, match.earned};
  return {child(kRoot, token), completes(match.node, token) ? reward(match) : match.earned};
}

}  // namespace harken
