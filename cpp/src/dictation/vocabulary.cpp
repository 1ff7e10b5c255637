#include "dictation/vocabulary.h"

#include <algorithm>
#include <array>

namespace harken {
namespace {

constexpr auto kEnglishCommands = std::to_array<SpokenSign>({
    {"comma", ","},
    {"commer", ","},  // as models spell a British one
    {"full stop", "."},
    {"fullstop", "."},
    {"period", ".", true},
    {"question mark", "?"},
    {"exclamation mark", "!"},
    {"exclamation point", "!"},
    {"colon", ":", true},
    {"semicolon", ";"},
    {"semi colon", ";"},
    {"new line", "\n"},
    {"newline", "\n"},
    {"new paragraph", "\n\n"},
    {"open bracket", "("},
    {"close bracket", ")"},
    {"open quote", "“"},
    {"close quote", "”"},
});
constexpr auto kEnglishAddressSigns = std::to_array<SpokenSign>({
    {"dot", "."},
    {"at", "@", true},
    {"at sign", "@"},
    {"underscore", "_"},
    {"dash", "-"},
    {"hyphen", "-"},
    {"slash", "/"},
    {"forward slash", "/"},
});
constexpr DictationVocabulary kEnglish{
    .language = "en",
    .commands = kEnglishCommands,
    .fillers = " um umm uh uhh uhm er erm ",
    .articles = " a an the my your our their its another every big brand whole oxford ",
    .linking_words = " of ",
    .determiners =
        " this that his her each any some one no same first second third fourth fifth sixth "
        "seventh last next per ",
    .adjectives_before_noun = 2,
    .subjects = " i i'm i'll i've we he she they you ",
    .time_words = " after at before during for in of over since through throughout until within ",
    .clause_starters =
        " a about after also an and are as at because before but by can could did do does for from "
        "have he here how however i i'd i'll i'm i've if in is it it's just let let's my no not "
        "now of on or our please see she should so thank thanks that that's the their then there "
        "these they this those to was we we'll we're what when where which while who why with "
        "would yes you your ",
    .address_signs = kEnglishAddressSigns,
    .mail_words =
        " address contact copy email forward mail message reach reply send sent write wrote ",
    .mail_introducers = " address at cc contact copy email from is mail to ",
};

constexpr auto kGermanCommands = std::to_array<SpokenSign>({
    {"komma", ","},
    {"punkt", ".", true},
    {"fragezeichen", "?"},
    {"ausrufezeichen", "!"},
    {"ausrufungszeichen", "!"},
    {"doppelpunkt", ":"},
    {"semikolon", ";"},
    {"neue zeile", "\n"},
    {"neuer absatz", "\n\n"},
    {"klammer auf", "("},
    {"klammer zu", ")"},
});
constexpr auto kGermanAddressSigns = std::to_array<SpokenSign>({
    {"punkt", "."},
    {"dot", "."},
    {"at", "@", true},
    {"ät", "@"},
    {"unterstrich", "_"},
    {"bindestrich", "-"},
    {"minus", "-"},
    {"schrägstrich", "/"},
    {"slash", "/"},
});
constexpr auto kGermanCardinals = std::to_array<std::string_view>(
    {"null",     "eins",     "zwei",     "drei",     "vier",     "fünf",     "sechs",
     "sieben",   "acht",     "neun",     "zehn",     "elf",      "zwölf",    "dreizehn",
     "vierzehn", "fünfzehn", "sechzehn", "siebzehn", "achtzehn", "neunzehn", "zwanzig"});
// Without their endings.
constexpr auto kGermanOrdinals = std::to_array<std::string_view>(
    {"erste",      "zweite",     "dritte",     "vierte",     "fünfte",
     "sechste",    "siebte",     "achte",      "neunte",     "zehnte",
     "elfte",      "zwölfte",    "dreizehnte", "vierzehnte", "fünfzehnte",
     "sechzehnte", "siebzehnte", "achtzehnte", "neunzehnte", "zwanzigste"});
constexpr DictationVocabulary kGerman{
    .language = "de",
    .commands = kGermanCommands,
    .fillers = " äh ähm öh öhm ehm ",
    .articles =
        " das dem den der des die ein eine einem einen einer kein keine keinen zum vom im am ",
    .pronouns = " das ein ",
    .determiners =
        " dieser diesen diesem jeder jeden jedem mein meinen dein deinen sein seinen ihren ersten "
        "letzten unser unseren um "
        "unter ",
    .adjectives_before_noun = 2,
    .capitalises_nouns = true,
    .clause_starters =
        " aber als am ist sind war auch bis bitte da danke dann das dass dem den denn der die du "
        "ein eine er es "
        "hast ich im in kannst mit ob oder um und vielen wann warum was weil wenn wie wir wo ",
    .address_signs = kGermanAddressSigns,
    .mail_words =
        " adresse erreichen mail mailadresse schick schicke schicken schreib schreibe schreiben "
        "sende senden ",
    .mail_introducers = " adresse an ist lautet mail unter ",
    .cardinals = kGermanCardinals,
    .ordinals = kGermanOrdinals,
    .larger_numbers = " hundert tausend millionen ",
    .units = " cent dollar euro franken prozent uhr ",
    .months =
        " januar februar märz april mai juni juli august september oktober november dezember ",
};

constexpr auto kSpanishCommands = std::to_array<SpokenSign>({
    {"coma", ",", true},
    {"punto", ".", true},
    {"punto y seguido", "."},
    {"punto y aparte", ".\n\n"},
    {"punto final", ".", true},
    {"punto y coma", ";"},
    {"dos puntos", ":", true},
    {"signo de interrogación", "?"},
    {"cerrar interrogación", "?"},
    {"abrir interrogación", "¿"},
    {"signo de exclamación", "!"},
    {"cerrar exclamación", "!"},
    {"abrir exclamación", "¡"},
    {"nueva línea", "\n"},
    {"nuevo párrafo", "\n\n"},
    {"abrir paréntesis", "("},
    {"cerrar paréntesis", ")"},
});
constexpr auto kSpanishAddressSigns = std::to_array<SpokenSign>({
    {"punto", "."},
    {"arroba", "@"},
    {"guion bajo", "_"},
    {"guión bajo", "_"},
    {"guion", "-"},
    {"guión", "-"},
    {"barra", "/"},
});
constexpr auto kSpanishCardinals = std::to_array<std::string_view>(
    {"cero",    "uno",    "dos",       "tres",       "cuatro",    "cinco",      "seis",
     "siete",   "ocho",   "nueve",     "diez",       "once",      "doce",       "trece",
     "catorce", "quince", "dieciséis", "diecisiete", "dieciocho", "diecinueve", "veinte"});
constexpr DictationVocabulary kSpanish{
    .language = "es",
    .commands = kSpanishCommands,
    .fillers = " eh ehm em ",
    .articles = " al del el la los un una mi tu su nuestra nuestro otra otro ",
    .linking_words = " de del ",
    .determiners =
        " a aquel algún buen cada cierto de en ese este gran hasta mismo ningún no por primer que "
        "qué se segundo siguiente tal tercer último ",
    .clause_starters =
        " a aunque como con cuando de el en es gracias la las le lo los me mi no nos o para pero "
        "por porque que se si te tengo un una y ya yo ",
    .address_signs = kSpanishAddressSigns,
    .cardinals = kSpanishCardinals,
    .larger_numbers = " y ciento cientos mil millones ",
    .units = " céntimos dólares euros pesos ",
    .months =
        " enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre "
        "diciembre ",
};

constexpr auto kFrenchCommands = std::to_array<SpokenSign>({
    {"virgule", ","},
    {"point", ".", true},
    {"point final", ".", true},
    {"point virgule", " ;"},
    {"deux points", " :", true},
    {"point d'interrogation", " ?"},
    {"point d'exclamation", " !"},
    {"à la ligne", "\n", true},
    {"point à la ligne", ".\n"},
    {"nouvelle ligne", "\n"},
    {"nouveau paragraphe", "\n\n"},
    {"ouvrez la parenthèse", "("},
    {"fermez la parenthèse", ")"},
});
constexpr auto kFrenchAddressSigns = std::to_array<SpokenSign>({
    {"point", "."},
    {"arobase", "@"},
    {"arrobase", "@"},
    {"tiret bas", "_"},
    {"tiret du bas", "_"},
    {"underscore", "_"},
    {"tiret", "-"},
    {"slash", "/"},
});
constexpr auto kFrenchCardinals = std::to_array<std::string_view>(
    {"zéro",     "un",     "deux",  "trois",    "quatre",   "cinq",     "six",
     "sept",     "huit",   "neuf",  "dix",      "onze",     "douze",    "treize",
     "quatorze", "quinze", "seize", "dix sept", "dix huit", "dix neuf", "vingt"});
constexpr DictationVocabulary kFrench{
    .language = "fr",
    .commands = kFrenchCommands,
    .fillers = " euh heu ",
    .articles = " le la les un une au du ce cette ces mon ma ton ta son sa notre votre ",
    .linking_words = " de des du ",
    .determiners =
        " à aucun autre bon chaque de dernier deuxième même pêche premier quel rond seul tel ",
    .clause_starters =
        " alors avec c'est car ce dans de donc elle en est et il ils j'ai je la le les mais merci "
        "nous on ou pour quand que qui si tu un une vous ",
    .address_signs = kFrenchAddressSigns,
    .cardinals = kFrenchCardinals,
    .larger_numbers = " et vingt trente quarante cinquante soixante cent cents mille millions ",
    .units = " centimes dollars euros heures ",
    .months =
        " janvier février mars avril mai juin juillet août septembre octobre novembre décembre ",
};

constexpr std::array kVocabularies{kEnglish, kGerman, kSpanish, kFrench};

}  // namespace

std::span<const DictationVocabulary> dictation_vocabularies() { return kVocabularies; }

const DictationVocabulary* find_vocabulary(std::string_view language) {
  const auto found = std::ranges::find(kVocabularies, language, &DictationVocabulary::language);
  return found == kVocabularies.end() ? nullptr : &*found;
}

}  // namespace harken
