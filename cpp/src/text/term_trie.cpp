#include "text/term_trie.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "text/unicode.h"

namespace harken {
namespace {

constexpr size_t kLongestTokenBytes = 16;
// In nats, since dictation has far more commands than any one name. On synthetic tuning speech,
// twice this heard "new line" in "knew Lyme".
constexpr float kCommandBonus = 3;

bool is_common_word(const Tokenizer& tokenizer, const std::string& word) {
  return tokenizer.find(std::string(" ").append(lower_case(word))).has_value();
}

// Whisper capitalises the first word of a sentence, and may not take a rare word for a name.
void add_spellings(const Tokenizer& tokenizer, const std::string& term,
                   std::set<std::string>& spellings) {
  constexpr size_t kLongestAcronym = 5;
  if (term.size() > TermTrie::kLongestTermBytes) return;
  std::vector<std::string> cases{term, capitalised(term)};
  if (!is_common_word(tokenizer, term) && term.size() > kLongestAcronym) {
    cases.insert(cases.end(), {lower_case(term), capitalised(lower_case(term))});
  }
  for (const std::string& spelling : cases) {
    spellings.insert(" " + spelling);
    std::string_view rest = spelling;
    if (written_without_spaces(take_character(rest))) spellings.insert(spelling);
  }
}

// A surname is also said without its first name.
std::set<std::string> spellings_of(const Tokenizer& tokenizer, std::span<const std::string> terms) {
  constexpr size_t kShortestWordBytes = 4;
  std::set<std::string> spellings;
  for (const std::string& term : terms) {
    add_spellings(tokenizer, term, spellings);
    for (const std::string& word : split(term, " ")) {
      if (word.size() < kShortestWordBytes || is_common_word(tokenizer, word)) continue;
      add_spellings(tokenizer, word, spellings);
    }
  }
  return spellings;
}

float reward_for(size_t tokens) {
  constexpr float kFirstToken = 3;
  constexpr float kGrowth = 2;
  return kFirstToken + kGrowth * std::log(static_cast<float>(tokens));
}

}  // namespace

TermTrie::TermTrie(const Tokenizer& tokenizer, const TermList& terms) : tokenizer_(tokenizer) {
  const std::set<std::string> spellings = spellings_of(tokenizer, terms.hotwords);
  std::set<std::string> commands;
  std::set<std::string> pairs;
  for (const std::string& term : terms.commands) add_spellings(tokenizer, term, commands);
  for (const std::string& term : terms.command_pairs) add_spellings(tokenizer, term, pairs);
  std::unordered_map<std::string_view, int> node_ids{{"", kRoot}};
  for (const std::string& spelling : commands) add(spelling, kCommandBonus, node_ids);
  for (const std::string& spelling : pairs) add(spelling, 3 * kCommandBonus, node_ids);
  for (const std::string& spelling : spellings) add(spelling, 0, node_ids);
}

void TermTrie::add(std::string_view spelling, float bonus,
                   std::unordered_map<std::string_view, int>& node_ids) {
  std::vector<size_t> cuts{0};  // of the tokenizer's own tokens
  for (const int token : tokenizer_.encode(spelling))
    cuts.push_back(cuts.back() + tokenizer_.bytes(token).size());
  std::vector<bool> is_reached(spelling.size() + 1);
  is_reached[0] = true;
  for (size_t first = 0; first < spelling.size(); ++first) {
    if (!is_reached[first]) continue;
    const int parent = node_ids.at(spelling.substr(0, first));
    const size_t next_cut = *std::ranges::upper_bound(cuts, first);
    // Shorter tokens would start or continue a great many other words.
    const size_t shortest = first == 0 ? next_cut : std::min(first + 2, next_cut);
    const size_t longest =
        std::min(spelling.size(), std::max(first + kLongestTokenBytes, next_cut));
    for (size_t end = shortest; end <= longest; ++end) {
      const std::optional<int> token = tokenizer_.find(spelling.substr(first, end - first));
      if (!token) continue;
      is_reached[end] = true;
      const auto [entry, is_new] = node_ids.emplace(spelling.substr(0, end), nodes_.size());
      const float reward = bonus + reward_for(std::ranges::lower_bound(cuts, end) - cuts.begin());
      if (is_new)
        nodes_.push_back({.reward = reward, .allowance = reward, .is_command = bonus > 0});
      // A pair starts no more easily than its comma, or it would take the name before that too.
      if (bonus > 0 && first > 0)
        nodes_[entry->second].allowance = std::max(nodes_[entry->second].allowance, reward);
      nodes_[entry->second].ends_term |= end == spelling.size();
      if (child(parent, *token) != kRoot) continue;
      std::vector<Edge>& edges = nodes_[parent].edges;
      edges.insert(std::ranges::lower_bound(edges, *token, {}, &Edge::token),
                   {*token, entry->second});
    }
  }
}

int TermTrie::child(int node, int token) const {
  const std::vector<Edge>& edges = nodes_[node].edges;
  const auto edge = std::ranges::lower_bound(edges, token, {}, &Edge::token);
  return edge != edges.end() && edge->token == token ? edge->node : kRoot;
}

std::vector<TermTrie::Step> TermTrie::affordable_steps(int node, std::span<const float> logits,
                                                       float best, float lost) const {
  std::vector<Step> steps;
  for (const auto [token, child] : edges(node)) {
    // A tokenizer may have fallback bytes that its model cannot write.
    if (token >= std::ssize(logits)) break;
    const float loss = lost + best - logits[token];
    if (loss <= nodes_[child].allowance) steps.push_back({token, child, loss});
  }
  return steps;
}

bool TermTrie::completes(int node, int next_token) const {
  std::string_view next = tokenizer_.bytes(next_token);
  if (!nodes_[node].ends_term || next.empty()) return nodes_[node].ends_term;
  const char32_t character = take_character(next);
  if (is_command(node) && classify(character) == CharacterClass::number) return false;
  return written_without_spaces(character) || classify(character) != CharacterClass::letter;
}

bool TermTrie::is_mark(int token) const {
  const std::string_view bytes = tokenizer_.bytes(token);
  return !bytes.empty() && bytes.find_first_not_of(",.?!:;") == std::string_view::npos;
}

TermMatch TermTrie::after(TermMatch match, int token) const {
  if (const int next = child(match.node, token); next != kRoot) return {next, match.earned};
  return {child(kRoot, token), completes(match.node, token) ? reward(match) : match.earned};
}

}  // namespace harken
