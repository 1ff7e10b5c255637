#include "families/whisper/settings.h"

#include <algorithm>

#include "base/error.h"
#include "text/languages.h"
#include "text/utf8.h"

namespace harken {
namespace {

Options with_model_defaults(Options options, const Manifest& manifest) {
  if (!options.language && options.languages.empty() && !options.multilingual) {
    options.language = manifest.default_language;
  }
  if (manifest.translates_by_default && !options.given.contains("task")) options.task = "translate";
  return options;
}

std::vector<int> suppressed_tokens(const Vocabulary& vocabulary, const std::vector<int>& asked) {
  std::vector<int> tokens;
  for (const int token : asked) {
    if (token >= vocabulary.size || token == vocabulary.end || vocabulary.is_timestamp(token)) {
      throw Error(ErrorKind::option, "suppress_tokens holds " + std::to_string(token) +
                                         ", which is not one of this model's text tokens");
    }
    if (token >= 0) tokens.push_back(token);
  }
  if (tokens.size() < asked.size()) {
    std::ranges::copy(vocabulary.suppressed, std::back_inserter(tokens));
  }
  return tokens;
}

std::vector<Language> candidate_languages(const Manifest& manifest, const Options& options) {
  const bool english_only = manifest.vocabulary.languages.empty();
  std::vector<Language> known =
      english_only ? std::vector<Language>{{"en", 0}} : manifest.vocabulary.languages;
  std::vector<Language> chosen;
  for (const std::string& name :
       options.language ? std::vector{*options.language} : options.languages) {
    // A language that a fine-tune added may have any name, such as zh-tw.
    const bool is_code = std::ranges::count(known, name, &Language::code) > 0;
    const std::string code = is_code ? name : language_code(name);
    const auto found = std::ranges::find(known, code, &Language::code);
    if (found == known.end()) {
      throw Error(ErrorKind::option,
                  manifest.name + " does not know the language \"" + name + "\"" +
                      (english_only ? "; it is English-only, so use a model such as small"
                                    : "; give a code such as fr or a name such as French"));
    }
    if (!std::ranges::count(chosen, code, &Language::code)) chosen.push_back(*found);
  }
  return chosen.empty() ? known : chosen;
}

// Whisper was trained on prompts that start with a space, as its own output does.
std::vector<int> encode_prompt(const Tokenizer& tokenizer, const std::string& text) {
  const std::string words = trimmed(text);
  return words.empty() ? std::vector<int>() : tokenizer.encode(" " + words);
}

}  // namespace

Settings::Settings(Model& model, Options given)
    : options(with_model_defaults(std::move(given), model.bundle().manifest())),
      suppressed(suppressed_tokens(model.bundle().vocabulary(), options.suppress_tokens)),
      languages(candidate_languages(model.bundle().manifest(), options)),
      hotwords(model.term_trie(options.hotwords)),
      initial_prompt(encode_prompt(model.bundle().tokenizer(), options.initial_prompt)),
      word_times(options.word_timestamps || options.labels_speakers()),
      drafting(model, options, encode_prompt(model.bundle().tokenizer(), options.draft_text),
               warnings),
      respelling(model.bundle().tokenizer(), options, warnings) {
  const Manifest& manifest = model.bundle().manifest();
  const size_t room = manifest.architecture.text_positions / 2 - 1;
  if (initial_prompt.size() > room) {
    warnings.push_back("the prompt exceeds " + std::to_string(room) +
                       " tokens; only its end was used");
  }
  const auto is_too_long = [](const std::string& term) {
    return term.size() > TermTrie::kLongestTermBytes;
  };
  if (std::ranges::any_of(options.hotwords, is_too_long)) {
    warnings.push_back("a hotword exceeds " + std::to_string(TermTrie::kLongestTermBytes) +
                       " bytes; only its rare words were used, so list the terms one by one");
  }
  if (options.translates() && !manifest.translates) {
    const std::string remedy = "; small, medium and large-v3 can";
    if (manifest.vocabulary.languages.empty()) {
      throw Error(ErrorKind::option,
                  manifest.name + " is English-only and cannot translate" + remedy);
    }
    warnings.push_back(manifest.name +
                       " has a shortened decoder, like turbo, and such models were "
                       "not trained to translate" +
                       remedy);
  }
}

PromptParts Settings::prompt_parts(const Language& language, std::span<const int> context,
                                   bool timestamps) const {
  const std::optional<int> token = language.token ? std::optional(language.token) : std::nullopt;
  return {context, token, options.translates(), timestamps};
}

}  // namespace harken
