#include "recognition/settings.h"

#include <algorithm>

#include "base/error.h"
#include "text/languages.h"
#include "text/unicode.h"

namespace harken {
namespace {

Options with_model_defaults(Options options, const Manifest& manifest) {
  if (!options.language && options.languages.empty() && !options.multilingual) {
    options.language = manifest.default_language;
  }
  if (manifest.translates_by_default && !options.given.contains("task")) options.task = "translate";
  return options;
}

[[noreturn]] void refuse_language(const Manifest& manifest, const std::string& name) {
  const std::string code = language_code(name);
  const bool is_english_only = manifest.languages.size() == 1 && manifest.languages[0].code == "en";
  const char* remedy = is_english_only ? "it is English-only, so use a model such as small"
                       : language_name(code) != code
                           ? "use a model such as turbo"
                           : "give a code such as fr or a name such as French";
  throw Error(ErrorKind::option,
              manifest.name + " does not know the language \"" + name + "\"; " + remedy);
}

Language find_language(const Manifest& manifest, const std::string& name) {
  const std::vector<Language>& known = manifest.languages;
  // A language that a fine-tune added may have any name, such as zh-tw.
  const bool is_code = std::ranges::count(known, name, &Language::code) > 0;
  const std::string code = is_code ? name : language_code(name);
  if (known.empty() && language_name(code) != code) return {code};
  const auto found = std::ranges::find(known, code, &Language::code);
  if (found == known.end()) refuse_language(manifest, name);
  return *found;
}

std::vector<Language> candidate_languages(const Manifest& manifest, const Options& options) {
  std::vector<Language> chosen;
  for (const std::string& name :
       options.language ? std::vector{*options.language} : options.languages) {
    const Language language = find_language(manifest, name);
    if (!std::ranges::count(chosen, language.code, &Language::code)) chosen.push_back(language);
  }
  return chosen.empty() ? manifest.languages : chosen;
}

std::shared_ptr<const TermTrie> find_terms(Model& model, const Options& options) {
  if (!options.dictation) return model.term_trie({options.hotwords});
  std::vector<std::string> languages =
      options.language ? std::vector{*options.language} : options.languages;
  if (languages.empty()) languages = {"en", options.likely_language};
  std::ranges::transform(languages, languages.begin(), language_code);
  TermList terms = expected_commands(languages, options.dictation_commands);
  terms.hotwords = options.hotwords;
  return model.term_trie(terms);
}

}  // namespace

Settings::Settings(Model& model, Options given)
    : options(with_model_defaults(std::move(given), model.bundle().manifest())),
      languages(candidate_languages(model.bundle().manifest(), options)),
      hotwords(find_terms(model, options)),
      initial_prompt(encode_text(model.bundle().tokenizer(), options.initial_prompt)),
      word_times(options.word_timestamps || options.labels_speakers()),
      respelling(model.bundle(), options, warnings) {
  if (options.main_language) {
    options.main_language = find_language(model.bundle().manifest(), *options.main_language).code;
  }
  const auto is_too_long = [](const std::string& term) {
    return term.size() > TermTrie::kLongestTermBytes;
  };
  if (std::ranges::any_of(options.hotwords, is_too_long)) {
    warnings.push_back("a hotword exceeds " + std::to_string(TermTrie::kLongestTermBytes) +
                       " bytes; only its rare words were used, so list the terms one by one");
  }
}

void Settings::set_hotwords(Model& model, std::vector<std::string> terms) {
  options.hotwords = std::move(terms);
  hotwords = find_terms(model, options);
  respelling.list_replacements(options);
}

void refuse_suppressed_token(int token) {
  throw Error(ErrorKind::option, "suppress_tokens holds " + std::to_string(token) +
                                     ", which is not one of this model's text tokens");
}

std::vector<int> encode_text(const Tokenizer& tokenizer, const std::string& text) {
  const std::string words = trimmed(text);
  return words.empty() ? std::vector<int>() : tokenizer.encode(" " + words);
}

}  // namespace harken
