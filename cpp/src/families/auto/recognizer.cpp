#include "families/auto/recognizer.h"

#include <algorithm>
#include <numeric>

#include "families/auto/decoding.h"
#include "families/auto/live_decoding.h"

namespace harken {

std::unique_ptr<Decoding> AutoRecognizer::encode(const AudioSpan& audio, bool is_gap,
                                                 Call& call) const {
  return std::make_unique<AutoDecoding>(*this, audio, is_gap, call);
}

std::unique_ptr<LiveDecoding> AutoRecognizer::open_live() const {
  return std::make_unique<AutoLiveDecoding>(*this);
}

void AutoRecognizer::set_hotwords(const std::vector<std::string>& terms) {
  Recognizer::set_hotwords(terms);
  first_->set_hotwords(terms);
  if (second_) second_->set_hotwords(terms);
}

const Recognizer* AutoRecognizer::second(Call& call) const {
  if (second_ || !failure_.empty()) return second_.get();
  call.pause();
  Options own = options();
  own.main_language.reset();
  try {
    second_ = auto_model_.second().open_recognizer(std::move(own));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::model) throw;
    failure_ = error.what();
  }
  return second_.get();
}

void AutoRecognizer::note_missing(Verdict& verdict) const {
  if (verdict.doubt.warning.empty() || failure_.empty()) return;
  verdict.doubt.warning =
      std::string("it needs ") + kSecondModel + ", which is missing: " + failure_;
}

bool AutoRecognizer::suits_first(const Language& language) const {
  const Language& own = language_in(*first_, language.code);
  return own.code == language.code && first_->writes(own);
}

const Language& AutoRecognizer::language_in(const Recognizer& member, const std::string& code) {
  const std::vector<Language>& languages = member.settings().languages;
  const auto found = std::ranges::find(languages, code, &Language::code);
  return found == languages.end() ? languages.front() : *found;
}

std::vector<float> AutoRecognizer::own_order(const Recognizer& member,
                                             std::span<const float> probabilities) const {
  if (probabilities.empty()) return {};
  const std::vector<Language>& languages = settings_.languages;
  std::vector<float> own(languages.size());
  for (size_t i = 0; i < probabilities.size(); ++i) {
    const auto found =
        std::ranges::find(languages, member.settings().languages[i].code, &Language::code);
    if (found != languages.end()) own[found - languages.begin()] = probabilities[i];
  }
  return own;
}

const Language& AutoRecognizer::likeliest(std::span<const float> probabilities) const {
  return settings_.languages[std::ranges::max_element(probabilities) - probabilities.begin()];
}

bool AutoRecognizer::shows_language(std::span<const float> written, const Doubt& doubt) {
  const float best = written.empty() ? 0 : std::ranges::max(written);
  return !doubt.is_unsure && (best == 0 || best >= 0.5F);
}

std::vector<float> AutoRecognizer::weigh(std::span<const float> written, const Doubt& doubt,
                                         std::vector<float> heard, const Language* usual) const {
  // What a language counts for that the text is not in, against 1 more for the text's own. It gave
  // the fewest wrong languages on 173 doubtful clips of tuning speech.
  constexpr float kUnwritten = 0.15F;
  if (doubt.is_nonsense) written = {};
  for (size_t i = 0; i < heard.size(); ++i) {
    const bool is_usual = &settings_.languages[i] == usual;
    heard[i] *= kUnwritten * (is_usual ? 2.0F : 1.0F) + (i < written.size() ? written[i] : 0);
  }
  const float total = std::reduce(heard.begin(), heard.end());
  for (float& share : heard) share = total > 0 ? share / total : 0;
  return heard;
}

std::vector<TimedToken> AutoRecognizer::tokens_for(const Recognizer& member,
                                                   std::span<const TimedToken> tokens) const {
  std::vector<TimedToken> own;
  const bool is_second = &member != first_.get();
  for (const TimedToken& token : tokens) {
    if ((token.id >= Tokenizer::kSecond) == is_second) {
      own.push_back({token.id % Tokenizer::kSecond, token.logprob, token.time});
      continue;
    }
    for (const int id : member.tokenizer().encode(tokenizer().bytes(token.id))) {
      own.push_back({id, token.logprob, token.time});
    }
  }
  return own;
}

void AutoRecognizer::raise_ids(DecodedText& text) {
  for (TokenSegment& segment : text.segments) {
    for (TimedToken& token : segment.tokens) token.id += Tokenizer::kSecond;
  }
  for (Gap& gap : text.gaps) {
    for (int& id : gap.preceding) id += Tokenizer::kSecond;
    for (int& id : gap.following) id += Tokenizer::kSecond;
  }
}

}  // namespace harken
