#include "text/languages.h"

#include <algorithm>
#include <span>
#include <utility>

namespace harken {
namespace {

using Name = std::pair<std::string_view, std::string_view>;

constexpr Name kWhisperNames[] = {
    {"afrikaans", "af"},  {"albanian", "sq"},   {"amharic", "am"},     {"arabic", "ar"},
    {"armenian", "hy"},   {"assamese", "as"},   {"azerbaijani", "az"}, {"bashkir", "ba"},
    {"basque", "eu"},     {"belarusian", "be"}, {"bengali", "bn"},     {"bosnian", "bs"},
    {"breton", "br"},     {"bulgarian", "bg"},  {"cantonese", "yue"},  {"catalan", "ca"},
    {"chinese", "zh"},    {"croatian", "hr"},   {"czech", "cs"},       {"danish", "da"},
    {"dutch", "nl"},      {"english", "en"},    {"estonian", "et"},    {"faroese", "fo"},
    {"finnish", "fi"},    {"french", "fr"},     {"galician", "gl"},    {"georgian", "ka"},
    {"german", "de"},     {"greek", "el"},      {"gujarati", "gu"},    {"haitian creole", "ht"},
    {"hausa", "ha"},      {"hawaiian", "haw"},  {"hebrew", "he"},      {"hindi", "hi"},
    {"hungarian", "hu"},  {"icelandic", "is"},  {"indonesian", "id"},  {"italian", "it"},
    {"japanese", "ja"},   {"javanese", "jw"},   {"kannada", "kn"},     {"kazakh", "kk"},
    {"khmer", "km"},      {"korean", "ko"},     {"lao", "lo"},         {"latin", "la"},
    {"latvian", "lv"},    {"lingala", "ln"},    {"lithuanian", "lt"},  {"luxembourgish", "lb"},
    {"macedonian", "mk"}, {"malagasy", "mg"},   {"malay", "ms"},       {"malayalam", "ml"},
    {"maltese", "mt"},    {"maori", "mi"},      {"marathi", "mr"},     {"mongolian", "mn"},
    {"myanmar", "my"},    {"nepali", "ne"},     {"norwegian", "no"},   {"nynorsk", "nn"},
    {"occitan", "oc"},    {"pashto", "ps"},     {"persian", "fa"},     {"polish", "pl"},
    {"portuguese", "pt"}, {"punjabi", "pa"},    {"romanian", "ro"},    {"russian", "ru"},
    {"sanskrit", "sa"},   {"serbian", "sr"},    {"shona", "sn"},       {"sindhi", "sd"},
    {"sinhala", "si"},    {"slovak", "sk"},     {"slovenian", "sl"},   {"somali", "so"},
    {"spanish", "es"},    {"sundanese", "su"},  {"swahili", "sw"},     {"swedish", "sv"},
    {"tagalog", "tl"},    {"tajik", "tg"},      {"tamil", "ta"},       {"tatar", "tt"},
    {"telugu", "te"},     {"thai", "th"},       {"tibetan", "bo"},     {"turkish", "tr"},
    {"turkmen", "tk"},    {"ukrainian", "uk"},  {"urdu", "ur"},        {"uzbek", "uz"},
    {"vietnamese", "vi"}, {"welsh", "cy"},      {"yiddish", "yi"},     {"yoruba", "yo"},
};

// Other English names, and the standard codes from which Whisper's differ.
constexpr Name kOtherNames[] = {
    {"bokmal", "no"},    {"burmese", "my"},       {"castilian", "es"},
    {"farsi", "fa"},     {"fil", "tl"},           {"filipino", "tl"},
    {"flemish", "nl"},   {"haitian", "ht"},       {"iw", "he"},
    {"jv", "jw"},        {"letzeburgesch", "lb"}, {"mandarin", "zh"},
    {"moldavian", "ro"}, {"moldovan", "ro"},      {"nb", "no"},
    {"panjabi", "pa"},   {"pushto", "ps"},        {"sinhalese", "si"},
    {"valencian", "ca"},
};

}  // namespace

std::string language_code(std::string_view name) {
  std::string key(name.substr(0, name.find_first_of("-_")));
  key.erase(key.find_last_not_of(' ') + 1);
  key.erase(0, key.find_first_not_of(' '));
  for (char& letter : key) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  for (const std::span<const Name> names : {std::span<const Name>(kWhisperNames), {kOtherNames}}) {
    const auto found = std::ranges::find(names, key, &Name::first);
    if (found != names.end()) return std::string(found->second);
  }
  return key;
}

std::string language_name(std::string_view code) {
  const auto* found = std::ranges::find(kWhisperNames, code, &Name::second);
  return std::string(found == std::end(kWhisperNames) ? code : found->first);
}

std::vector<std::string> language_codes() {
  std::vector<std::string> codes;
  for (const auto& [name, code] : kWhisperNames) codes.emplace_back(code);
  // English wins a tie, as where nobody speaks.
  std::ranges::stable_partition(codes, [](const std::string& code) { return code == "en"; });
  return codes;
}

}  // namespace harken
