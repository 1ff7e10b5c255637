#include "families/whisper/drafters/lookup.h"

#include <algorithm>

namespace harken {
namespace {

constexpr int kLongestMatch = 8;
// Bounds the work for a common token in a long script.
constexpr int kMaxPlaces = 4096;

constexpr float kSure = 0.93F;
constexpr float kPlausible = 0.55F;

}  // namespace

LookupText::LookupText(std::vector<int> tokens) : tokens_(std::move(tokens)) {
  for (int i = 0; i < std::ssize(tokens_); ++i) places_[tokens_[i]].push_back(i);
}

LookupText::Match LookupText::match(std::span<const int> text, int expected) const {
  const auto found = text.empty() ? places_.end() : places_.find(text.back());
  if (found == places_.end()) return {};
  const std::vector<int>& places = found->second;
  const size_t first = std::ranges::lower_bound(places, expected - 1) - places.begin();
  const int longest = std::min(kLongestMatch, static_cast<int>(text.size()));
  Match best;
  for (size_t i = 0; i < std::min<size_t>(places.size(), kMaxPlaces) && best.length < longest;
       ++i) {
    const int place = places[(first + i) % places.size()];
    int length = 1;
    while (length < std::min(longest, place + 1) &&
           tokens_[place - length] == text[text.size() - 1 - length]) {
      ++length;
    }
    if (length > best.length) best = {place + 1, length};
  }
  return best;
}

LookupDrafter::LookupDrafter(std::shared_ptr<const LookupText> script, const Vocabulary& vocabulary,
                             bool from_start)
    : script_(std::move(script)), vocabulary_(vocabulary), from_start_(from_start) {}

void LookupDrafter::propose(const DraftContext& context, Draft& draft,
                            const YieldPoint& /*yield*/) {
  text_.clear();
  for (const DecodedToken& token : context.written) {
    if (vocabulary_.is_text(token.id)) text_.push_back(token.id);
  }
  if (text_.empty() && !from_start_) return;

  int root = Draft::kRoot;
  if (const std::optional<int> timestamp = opening_timestamp(context, vocabulary_)) {
    const std::optional<int> node = draft.add(root, *timestamp, text_.empty() ? kSure : kPlausible);
    if (!node) return;
    root = *node;
  }
  if (text_.empty()) return propose_from(0, root, kSure, draft);

  const LookupText::Match match = script_->match(text_, expected_);
  const LookupText::Match before =
      script_->match(std::span(text_).first(text_.size() - 1), expected_);
  if (before.length > match.length + 1) {
    // The last token is not in the script: the model added a comma, or spelled a word differently.
    expected_ = before.next;
    const std::span<const int> tokens = script_->tokens();
    const std::optional<int> added = before.next < std::ssize(tokens)
                                         ? draft.add(root, tokens[before.next], kPlausible)
                                         : std::nullopt;
    propose_from(before.next + 1, root, kPlausible, draft);
    if (added) propose_from(before.next + 1, *added, kSure, draft);
  } else if (match.length > 0) {
    expected_ = match.next;
    const bool sure = match.length >= std::min(3, static_cast<int>(text_.size()) + !from_start_);
    propose_from(match.next, root, sure ? kSure : kPlausible * static_cast<float>(match.length) / 2,
                 draft);
  }
}

void LookupDrafter::propose_from(int next, int parent, float confidence, Draft& draft) const {
  const std::span<const int> tokens = script_->tokens();
  for (; next < std::ssize(tokens); ++next, confidence = kSure) {
    const std::optional<int> node = draft.add(parent, tokens[next], confidence);
    if (!node) return;
    parent = *node;
  }
}

}  // namespace harken
