#include "text/languages.h"

#include <algorithm>
#include <utility>

namespace harken {
namespace {

// English names, and the standard codes from which Whisper's differ.
constexpr std::pair<std::string_view, std::string_view> kCodes[] = {
    {"afrikaans", "af"},  {"albanian", "sq"},   {"amharic", "am"},       {"arabic", "ar"},
    {"armenian", "hy"},   {"assamese", "as"},   {"azerbaijani", "az"},   {"bashkir", "ba"},
    {"basque", "eu"},     {"belarusian", "be"}, {"bengali", "bn"},       {"bokmal", "no"},
    {"bosnian", "bs"},    {"breton", "br"},     {"bulgarian", "bg"},     {"burmese", "my"},
    {"cantonese", "yue"}, {"castilian", "es"},  {"catalan", "ca"},       {"chinese", "zh"},
    {"croatian", "hr"},   {"czech", "cs"},      {"danish", "da"},        {"dutch", "nl"},
    {"english", "en"},    {"estonian", "et"},   {"faroese", "fo"},       {"farsi", "fa"},
    {"fil", "tl"},        {"filipino", "tl"},   {"finnish", "fi"},       {"flemish", "nl"},
    {"french", "fr"},     {"galician", "gl"},   {"georgian", "ka"},      {"german", "de"},
    {"greek", "el"},      {"gujarati", "gu"},   {"haitian", "ht"},       {"haitian creole", "ht"},
    {"hausa", "ha"},      {"hawaiian", "haw"},  {"hebrew", "he"},        {"hindi", "hi"},
    {"hungarian", "hu"},  {"icelandic", "is"},  {"indonesian", "id"},    {"italian", "it"},
    {"iw", "he"},         {"japanese", "ja"},   {"javanese", "jw"},      {"jv", "jw"},
    {"kannada", "kn"},    {"kazakh", "kk"},     {"khmer", "km"},         {"korean", "ko"},
    {"lao", "lo"},        {"latin", "la"},      {"latvian", "lv"},       {"letzeburgesch", "lb"},
    {"lingala", "ln"},    {"lithuanian", "lt"}, {"luxembourgish", "lb"}, {"macedonian", "mk"},
    {"malagasy", "mg"},   {"malay", "ms"},      {"malayalam", "ml"},     {"maltese", "mt"},
    {"mandarin", "zh"},   {"maori", "mi"},      {"marathi", "mr"},       {"moldavian", "ro"},
    {"moldovan", "ro"},   {"mongolian", "mn"},  {"myanmar", "my"},       {"nb", "no"},
    {"nepali", "ne"},     {"norwegian", "no"},  {"nynorsk", "nn"},       {"occitan", "oc"},
    {"panjabi", "pa"},    {"pashto", "ps"},     {"persian", "fa"},       {"polish", "pl"},
    {"portuguese", "pt"}, {"punjabi", "pa"},    {"pushto", "ps"},        {"romanian", "ro"},
    {"russian", "ru"},    {"sanskrit", "sa"},   {"serbian", "sr"},       {"shona", "sn"},
    {"sindhi", "sd"},     {"sinhala", "si"},    {"sinhalese", "si"},     {"slovak", "sk"},
    {"slovenian", "sl"},  {"somali", "so"},     {"spanish", "es"},       {"sundanese", "su"},
    {"swahili", "sw"},    {"swedish", "sv"},    {"tagalog", "tl"},       {"tajik", "tg"},
    {"tamil", "ta"},      {"tatar", "tt"},      {"telugu", "te"},        {"thai", "th"},
    {"tibetan", "bo"},    {"turkish", "tr"},    {"turkmen", "tk"},       {"ukrainian", "uk"},
    {"urdu", "ur"},       {"uzbek", "uz"},      {"valencian", "ca"},     {"vietnamese", "vi"},
    {"welsh", "cy"},      {"yiddish", "yi"},    {"yoruba", "yo"},
};

}  // namespace

std::string language_code(std::string_view name) {
  std::string key(name.substr(0, name.find_first_of("-_")));
  key.erase(key.find_last_not_of(' ') + 1);
  key.erase(0, key.find_first_not_of(' '));
  for (char& letter : key) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  for (const auto& [known, code] : kCodes) {
    if (known == key) return std::string(code);
  }
  return key;
}

}  // namespace harken
