#include <doctest/doctest.h>

#include <random>

#include "dictation/numbers.h"
#include "recognition/dictation_writer.h"
#include "recognition/settings.h"
#include "recognition/token_edits.h"
#include "support.h"
#include "text/unicode.h"

namespace harken {
namespace {

using TextPairs = std::vector<std::pair<std::string, std::string>>;

// A bar parts the utterances of what a model wrote.
std::string dictated(const std::string& heard, const std::string& language = "en",
                     const std::string& options = R"({"dictation": true})") {
  static const auto kModel = open_model(testing::fixture("scripted"), {});
  const Tokenizer& tokenizer = kModel->bundle().tokenizer();
  const Settings settings(*kModel, parse_options(options));
  DictationWriter writer(tokenizer, settings.respelling);
  std::vector<TimedToken> all;
  double time = 0;
  for (const std::string& utterance : split(heard, "|")) {
    std::vector<TimedToken> tokens;
    for (const int id : encode_text(tokenizer, utterance)) {
      tokens.push_back({id, -0.1F, {time, time + 0.25}});
      time += 0.25;
    }
    const auto [ending, written] = writer.write(tokens, language);
    all.insert(all.end(), ending.begin(), ending.end());
    all.insert(all.end(), written.begin(), written.end());
  }
  std::ranges::copy(writer.release_mark(), std::back_inserter(all));
  CHECK(std::ranges::all_of(all, [&](const TimedToken& token) {
    return token.time.start >= 0 && token.time.end <= time + 1e-6;
  }));
  return bytes_of(tokenizer, all);
}

void check_dictation(const std::string& language, const TextPairs& pairs) {
  for (const auto& [heard, written] : pairs) CHECK(dictated(heard, language) == written);
}

void check_unchanged(const std::string& language, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) CHECK(dictated(text, language) == text);
}

TEST_CASE("a spoken mark is written once, whatever the model put round it") {
  check_dictation(
      "en",
      {
          {"Dear Tom comma new line see you on Friday full stop", "Dear Tom,\nSee you on Friday."},
          {"Dear Tom, comma, new line. See you on Friday. Full stop.",
           "Dear Tom,\nSee you on Friday."},
          {"Is it late? Question mark. yes. Comma. It is", "Is it late? Yes, it is"},
          {"Hello comma Anna is here comma I think", "Hello, Anna is here, I think"},
          {"Thanks. New paragraph. the rest", "Thanks.\n\nThe rest"},
          {"It rose 5% comma to $20 period", "It rose 5%, to $20."},
          {"At 9 a.m. comma we left", "At 9 a.m., we left"},
          {"Come, open bracket, soon, close bracket.", "Come, (soon)."},
          {"I was late period Start now, period.", "I was late. Start now."},
          {"Two things colon a pen and ink", "Two things: a pen and ink"},
          {"Look at this full stop", "Look at this."},
          {"Hi Komma there", "Hi, there"},
          {"I went to the store period I bought milk period",
           "I went to the store. I bought milk."},
          {"We need plan A comma comma IT said", "We need plan A, IT said"},
          {"New line.", "\n"},
      });
}

TEST_CASE("a command after a pause replaces the mark that the model guessed") {
  check_dictation("en",
                  {
                      {"Dear Tom.|Comma.|Thanks for this.", "Dear Tom, thanks for this."},
                      {"Are you there.|Question mark.|hello", "Are you there? Hello"},
                      {"It is done.|Full stop.|New paragraph.|so am I.", "It is done.\n\nSo am I."},
                      {"It is done.|Um.|New line and more.", "It is done.\nAnd more."},
                      {"It is done.|So am I.", "It is done. So am I."},
                  });
}

TEST_CASE("the same words in their ordinary sense stay") {
  check_unchanged("en", {"We studied the Jurassic period.",
                         "One of them left.",
                         "During the trial period we tested it.",
                         "It is a brand new line this year.",
                         "It is paid per billing period.",
                         "It rings on 5, 10, 15.",
                         "The trial period ends in May.",
                         "Period dramas are long.",
                         "It took a long period of time.",
                         "Add a comma here.",
                         "It came to a full stop.",
                         "Our new line sells well.",
                         "They began new line of work.",
                         "Use comma-separated values.",
                         "He had colon cancer.",
                         "Go to the ER, uh-huh.",
                         "Look at example.com first.",
                         "It is sold at amazon.com now.",
                         "Contact us at example.com.",
                         "The dot com bubble burst.",
                         "Take 2, 3, 4, 5, 6, 7, 8.",
                         "It cost $2,345,678.",
                         "Take 3, 5, 7, 9, 11, 13, 15.",
                         "5, 10, 20.",
                         "Order 4436312 is late.",
                         "\"Yes,\" she said.",
                         "$20 is enough."});
  check_unchanged("de", {"Das ist ein wichtiger Punkt.", "Er kam um Punkt 12.",
                         "Wir gehen um das Haus.", "Setz ein Komma davor."});
  check_unchanged("es", {"Es mi punto de vista.", "Está en coma.", "El equipo ganó dos puntos.",
                         "El siguiente punto es este.", "Son treinta y tres euros."});
  check_unchanged("fr", {"C'est un bon point.", "Ton point de vue compte.", "Va à la ligne 4.",
                         "Le vingt-trois mars."});
  check_unchanged("sv", {"Jag ska komma hem."});
}

TEST_CASE("fillers go, and leave the capitals and marks right") {
  check_dictation("en", {
                            {"Um, can you help?", "Can you help?"},
                            {"I think, uh, we should go.", "I think we should go."},
                            {"Well, um, yes.", "Well, yes."},
                            {"It is late, um. So we left.", "It is late. So we left."},
                            {"It is late. Uh... we left.", "It is late. We left."},
                            {"Um.", ""},
                        });
}

TEST_CASE("addresses, telephone numbers and dates take their written form") {
  check_dictation(
      "en", {
                {"Send it to John dot Smith at gmail dot com.", "Send it to john.smith@gmail.com."},
                {"Email me at Ada at example dot co dot uk, please",
                 "Email me at ada@example.co.uk, please"},
                {"ada underscore b at uni dot de", "ada_b@uni.de"},
                {"See www dot example dot org slash get dash started.",
                 "See www.example.org/get-started."},
                {"We met at Amazon dot com last year.", "We met at Amazon.com last year."},
                {"Call 3, 1, 2, 5, 5, 5, 0, 1, 8, 7.", "Call 312-555-0187."},
                {"Call 312, five, five, five, um, oh one eight seven.", "Call 312-555-0187."},
                {"Call 3125550187.", "Call 312-555-0187."},
                {"one eight hundred five five five oh one eight seven", "1-800-555-0187"},
                {"oh two oh seven nine four six double oh one eight", "02079460018"},
                {"seven fourteen eighty three", "7/14/83"},
                {"It is due on 3, 4, 2027.", "It is due on 3/4/2027."},
                {"born june twenty first nineteen eighty two", "Born June 21, 1982"},
                {"twenty five dollars and fifty cents at ten thirty", "$25.50 at 10:30"},
                {"Add two comma five comma one comma nine comma four comma four comma six",
                 "Add two, five, one, nine, four, four, six"},
            });
  CHECK(has_unchecked_digits("call three one two five five oh one eight seven"));
  CHECK_FALSE(has_unchecked_digits("call 312-555-0187 in 1984, 1985 or 1986 for $1,234,567"));
}

TEST_CASE("German, Spanish and French have their own words") {
  check_dictation(
      "de",
      {
          {"Hallo Anna Komma neue Zeile ich schreibe einen Brief Punkt Hast du Zeit Fragezeichen",
           "Hallo Anna,\nIch schreibe einen Brief. Hast du Zeit?"},
          {"Was ist das Fragezeichen Ich lade dich ein Komma wenn es geht. Das ist alles Punkt",
           "Was ist das? Ich lade dich ein, wenn es geht. Das ist alles."},
          {"Ähm, es sind drei Komma fünf Prozent am dritten März.",
           "Es sind 3,5 Prozent am 3. März."},
          {"Schreib an anna Punkt meier at beispiel Punkt de", "Schreib an anna.meier@beispiel.de"},
      });
  check_dictation("es", {
                            {"Hola Ana coma nueva línea llego el tres de marzo punto Tienes tiempo "
                             "signo de interrogación",
                             "Hola Ana,\nLlego el 3 de marzo. ¿Tienes tiempo?"},
                            {"Es todo, punto y aparte. ¿Vienes? Signo de interrogación.",
                             "Es todo.\n\n¿Vienes?"},
                            {"ana punto lopez arroba ejemplo punto es", "ana.lopez@ejemplo.es"},
                        });
  check_dictation(
      "fr", {
                {"Bonjour Anne virgule à la ligne je viens point Tu viens ? Point d’interrogation.",
                 "Bonjour Anne,\nJe viens. Tu viens ?"},
                {"Euh, le dix-sept mars, anne point b arobase exemple point fr",
                 "Le 17 mars, anne.b@exemple.fr"},
            });
}

TEST_CASE("a caller adds commands in any language, and turns others off") {
  const std::string options =
      R"({"dictation_commands": {"Smiley face": ":-D", "period": "period", "a capo": "\n", "virgola": ",", "you know": ""}})";
  CHECK(dictated("It is, you know, fine smiley face period", "en", options) ==
        "It is fine :-D period");
  CHECK(dictated("Ciao virgola a capo vengo", "it", options) == "Ciao,\nVengo");
  const std::string no_word = R"({"dictation_commands": {"?": "x"}})";
  CHECK_THROWS_AS(dictated("", "en", no_word), Error);
}

TEST_CASE("any mix of words and commands keeps its words, and doubles no mark") {
  const std::vector<std::string> plain{"river", "Anna", "größer", "blue", "walks"};
  const std::vector<std::pair<std::string, std::string>> commands{
      {"comma", ","}, {"full stop", "."}, {"question mark", "?"}, {"new line", "\n"}, {"um", ""}};
  const std::vector<std::string> gaps{" ", " ", ", ", ". ", ".|"};
  std::mt19937 random(35);
  for (int round = 0; round < 300; ++round) {
    std::string heard;
    std::vector<std::string> expected;
    for (int i = 0; i < 6; ++i) {
      const std::string& word = plain[random() % plain.size()];
      const auto& [spoken, mark] = commands[random() % commands.size()];
      heard.append(word).append(gaps[random() % gaps.size()]);
      heard.append(spoken).append(gaps[random() % gaps.size()]);
      expected.push_back(lower_case(word) + (mark == "\n" ? "" : mark));
    }
    const std::string text = dictated(heard);
    CAPTURE(heard);
    CAPTURE(text);
    const std::vector<std::string> words = split(lower_case(text), " \n");
    REQUIRE(words.size() == expected.size());
    for (size_t i = 0; i < words.size(); ++i) {
      CHECK(words[i].starts_with(expected[i]));
      CHECK(words[i].size() - words[i].find_last_not_of(",.?") <= 2);
    }
    CHECK(text.find("  ") == std::string::npos);
    CHECK(text.find("\n ") == std::string::npos);
  }
}

}  // namespace
}  // namespace harken
