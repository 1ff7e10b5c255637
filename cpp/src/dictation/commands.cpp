#include "dictation/commands.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "text/unicode.h"

namespace harken {
namespace {

Command::Kind kind_of(std::string_view written) {
  const auto consists_of = [written](std::u32string_view characters) {
    for (std::string_view rest = written; !rest.empty();) {
      if (characters.find(take_character(rest)) == std::u32string_view::npos) return false;
    }
    return true;
  };
  return written.empty()                                   ? Command::Kind::filler
         : consists_of(U" \u00A0\n\t,.?!:;…%)]”»、。？！") ? Command::Kind::closing
         : consists_of(kOpeningMarks)                      ? Command::Kind::opening
                                                           : Command::Kind::text;
}

std::string as_phrase(std::string_view text) {
  std::string phrase;
  for (const PlainWord& word : plain_words_of(text)) {
    if (!phrase.empty()) phrase += word.before == "’" ? '\'' : ' ';
    phrase += word.text;
  }
  return phrase;
}

std::string first_word(std::string_view phrase) {
  return std::string(phrase.substr(0, phrase.find_first_of(" '")));
}

bool has_capital(std::string_view text, const PlainWord& word) {
  text.remove_prefix(word.first);
  return is_capital(take_character(text));
}

// "ER" is an abbreviation, and "uh-huh" an answer.
bool is_filler(std::string_view text, std::span<const PlainWord> words, size_t at,
               const DictationVocabulary& vocabulary) {
  const PlainWord& word = words[at];
  const bool is_hyphenated = at + 1 < words.size() && words[at + 1].before == "-";
  return is_among(word.text, vocabulary.fillers) && !is_hyphenated &&
         !is_capital(static_cast<unsigned char>(text[word.end - 1]));
}

// Whether the `earlier` words make a noun of the command at the start of `rest`.
bool is_noun(std::string_view text, std::span<const PlainWord> earlier,
             std::span<const PlainWord> rest, const Command& command, bool is_also_word,
             const DictationVocabulary& vocabulary) {
  const std::string_view next =
      command.words < rest.size() ? std::string_view(rest[command.words].text) : "?";
  const PlainWord* later = rest.data();
  const size_t reach = is_also_word ? 1 + vocabulary.adjectives_before_noun : 1;
  bool has_capitalised = false;
  for (size_t back = 1; back <= std::min(reach, earlier.size()) && later->follows_on(); ++back) {
    later = &earlier[earlier.size() - back];
    const bool is_letter = later->text == "a" && back < earlier.size() &&
                           has_capital(text, *later) && later->before == " ";
    const bool is_determiner = is_among(later->text, vocabulary.articles) ||
                               (is_also_word && is_among(later->text, vocabulary.determiners));
    if (is_determiner && !is_letter) {
      // "Was ist das Fragezeichen", and "I went to the store period I was late"
      const bool is_pronoun =
          back == 1 && is_among(later->text, vocabulary.pronouns) &&
          (command.written == "?" || is_among(next, vocabulary.clause_starters));
      const bool is_time =
          back == earlier.size() || is_among((later - 1)->text, vocabulary.time_words);
      return !is_pronoun &&
             (back == 1 || has_capitalised || is_time || !is_among(next, vocabulary.subjects));
    }
    has_capitalised |= has_capital(text, *later);
    if (is_among(later->text, vocabulary.clause_starters) ||
        (vocabulary.capitalises_nouns && has_capitalised))
      break;
  }
  return false;
}

}  // namespace

CommandFinder::CommandFinder(const std::map<std::string, std::string>& own) {
  for (const auto& [spoken, written] : own) {
    const std::string phrase = as_phrase(spoken);
    if (phrase.empty()) {
      throw Error(ErrorKind::option, "dictation_commands has \"" + spoken + "\", which is no word");
    }
    entries_.emplace(first_word(phrase),
                     Entry{.spoken = phrase, .written = written, .is_off = written == spoken});
  }
  for (const DictationVocabulary& vocabulary : dictation_vocabularies()) {
    for (const auto& [spoken, written, is_also_word] : vocabulary.commands) {
      entries_.emplace(first_word(spoken), Entry{std::string(spoken), std::string(written),
                                                 is_also_word, vocabulary.language});
    }
  }
}

const CommandFinder::Entry* CommandFinder::longest(std::span<const PlainWord> words, size_t at,
                                                   std::string_view language) const {
  const Entry* best = nullptr;
  size_t most = 0;
  const auto [first, end] = entries_.equal_range(first_word(words[at].text));
  for (auto each = first; each != end; ++each) {
    const Entry& entry = each->second;
    const size_t count = match_phrase(words.subspan(at), entry.spoken);
    // A model may spell "comma" as "Komma", or take a lone command for another language.
    const bool applies =
        entry.language.empty() || entry.language == language ||
        (!entry.is_also_word && (find_vocabulary(language) || count == words.size()));
    if (!applies || count <= most) continue;
    best = &entry;
    most = count;
  }
  return best;
}

std::optional<Command> CommandFinder::find(std::string_view text, std::span<const PlainWord> words,
                                           size_t at, size_t earlier,
                                           std::string_view language) const {
  const DictationVocabulary* vocabulary = find_vocabulary(language);
  if (earlier > 0 && words[at].before.find(' ') == std::string_view::npos) return std::nullopt;
  const Entry* entry = longest(words, at, language);
  if (!entry) {
    if (!vocabulary || !is_filler(text, words, at, *vocabulary)) return std::nullopt;
    return Command{Command::Kind::filler, "", 1};
  }
  if (entry->is_off) return std::nullopt;
  const Command command{kind_of(entry->written), entry->written,
                        match_phrase(words.subspan(at), entry->spoken)};
  if (entry->language.empty() || !vocabulary) return command;
  if (is_noun(text, words.first(at).last(earlier), words.subspan(at), command, entry->is_also_word,
              *vocabulary)) {
    return std::nullopt;
  }

  const size_t after = at + command.words;
  if (after == words.size()) {
    // "Ganó dos puntos". A text seldom ends in a colon.
    const bool is_amount = entry->is_also_word && command.written.ends_with(':') && earlier > 0;
    return is_amount && words[at].follows_on() ? std::nullopt : std::optional(command);
  }
  const PlainWord& next = words[after];
  if (next.before.size() == 1 && next.before != " ") return std::nullopt;  // "comma-separated"
  if (next.before != " " || longest(words, after, language)) return command;
  if (!entry->is_also_word) {
    const bool is_linked = next.text == "of" && command.written == "\n";  // "new line of work"
    return is_linked ? std::nullopt : std::optional(command);
  }
  const bool starts_text = at == 0;
  const bool ends_clause = is_among(next.text, vocabulary->clause_starters) ||
                           (has_capital(text, next) && !vocabulary->capitalises_nouns) ||
                           earlier == 0 || !words[at].follows_on() || command.written == ",";
  const bool is_linked = is_among(next.text, vocabulary->linking_words) && !has_capital(text, next);
  if (starts_text || !ends_clause || is_linked || is_numeral(next.text)) return std::nullopt;
  return command;
}

TermList expected_commands(std::span<const std::string> languages,
                           const std::map<std::string, std::string>& own) {
  TermList terms;
  std::set<std::string, std::less<>> redefined;
  for (const auto& [spoken, written] : own) {
    redefined.insert(as_phrase(spoken));
    if (!written.empty() && written != spoken) terms.commands.push_back(spoken);
  }
  const auto is_expected = [&](const SpokenSign& command) {
    return !command.is_also_word && !redefined.contains(command.spoken);
  };
  for (const DictationVocabulary& vocabulary : dictation_vocabularies()) {
    if (std::ranges::count(languages, vocabulary.language) == 0) continue;
    const SpokenSign& comma = vocabulary.commands.front();
    for (const SpokenSign& command : vocabulary.commands) {
      if (!is_expected(command)) continue;
      terms.commands.emplace_back(command.spoken);
      // After a greeting, the two are said as one, and are taken for a surname.
      if (command.written.starts_with('\n') && is_expected(comma)) {
        terms.command_pairs.push_back(std::string(comma.spoken).append(" ").append(command.spoken));
      }
    }
  }
  return terms;
}

}  // namespace harken
