#include <doctest/doctest.h>

#include <random>

#include "text/stutters.h"
#include "text/utf8.h"
#include "text/written_numbers.h"

namespace harken {
namespace {

std::string in_written_form(const std::string& spoken) {
  std::string text;
  size_t copied = 0;
  for (const TextEdit& edit : number_edits(spoken)) {
    REQUIRE(edit.first >= copied);
    text += spoken.substr(copied, edit.first - copied) + edit.text;
    copied = edit.end;
  }
  return text + spoken.substr(copied);
}

TEST_CASE("spoken numbers take their written form") {
  for (const auto& [spoken, written] : std::vector<std::pair<std::string, std::string>>{
           {"Twenty-five people, twelve dogs.", "25 people, 12 dogs."},
           {"two hundred and five thousand six hundred", "205,600"},
           {"a hundred and fifty miles", "150 miles"},
           {"one hundred and two hundred", "100 and 200"},
           {"three million, two point five billion", "3 million, 2.5 billion"},
           {"in nineteen sixty five, twenty oh four", "in 1965, 2004"},
           {"in two thousand and seventeen", "in 2017"},
           {"the nineteen sixties and the eighteen hundreds", "the 1960s and the 1800s"},
           {"may second, nineteen sixty five,", "May 2, 1965,"},
           {"on June twenty second", "on June 22nd"},
           {"the third of May", "the 3rd of May"},
           {"the twenty first century, the eleventh hour", "the 21st century, the 11th hour"},
           {"at three thirty", "at 3:30"},
           {"nine oh five a.m. or six o'clock", "9:05 a.m. or 6 o'clock"},
           {"seven one six, two four four, six seven one four", "716-244-6714"},
           {"zip one five two one three", "zip 15213"},
           {"five percent, zero point two five per cent", "5%, 0.25%"},
           {"three dollars and five cents", "$3.05"},
           {"one point five million euros", "€1.5 million"},
           {"one point twenty-five million dollars", "$1.25 million"},
           {"one point ten million", "1.10 million"},
           {"in January two point five million", "in January 2.5 million"},
           {"at one point two percent", "at 1.2%"},
           {"from five hundred thousand and one million", "from 500,000 and 1 million"},
           {"between five hundred and two thousand dollars", "between 500 and $2,000"},
           {"between one hundred and fifty and two hundred", "between 150 and 200"},
       }) {
    CHECK(in_written_form(spoken) == written);
  }
}

TEST_CASE("small numbers and doubtful ones stay words") {
  for (const std::string spoken : {"No one came, and two left.",
                                   "It may first rain.",
                                   "May one ask?",
                                   "a thirty second delay",
                                   "room three thirty",
                                   "one, two, three",
                                   "a hundred times",
                                   "hundreds of them",
                                   "Oh oh oh",
                                   "someone's tenancy",
                                   "two thirds",
                                   "the second point",
                                   "a million thanks",
                                   "point five percent",
                                   "half a million dollars",
                                   "at one point two people left",
                                   "fifteen twenty minutes",
                                   "twenty thirty percent",
                                   "twenty first-time buyers",
                                   "fifty one-dollar bills",
                                   "at twelve fifty per share",
                                   "up by two fifty",
                                   "which one am I",
                                   "two three four times",
                                   "two or three hundred",
                                   "one tenth",
                                   "one thousandth of it"}) {
    CHECK(in_written_form(spoken) == spoken);
  }
}

// An independent spelling of each number, without "and".
std::string in_words(int64_t value) {  // NOLINT(misc-no-recursion)
  const std::vector<std::string> small = split(
      "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
      "fifteen sixteen seventeen eighteen nineteen",
      " ");
  const auto tens = split("twenty thirty forty fifty sixty seventy eighty ninety", " ");
  if (value < 20) return small[value];
  const int64_t unit = value < 100 ? 10 : value < 1000 ? 100 : value < 1'000'000 ? 1000 : 1'000'000;
  std::string words = unit == 10 ? tens[value / 10 - 2] : in_words(value / unit);
  if (unit > 10) words += unit == 100 ? " hundred" : unit == 1000 ? " thousand" : " million";
  return value % unit == 0 ? words : words.append(" ").append(in_words(value % unit));
}

TEST_CASE("any number comes back as its digits") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const auto value = static_cast<int64_t>(10 + random() % (trial % 2 ? 5000 : 900'000'000));
    std::string written = in_written_form(in_words(value));
    std::erase(written, ',');
    CHECK_MESSAGE(written == std::to_string(value), in_words(value));
  }
}

TEST_CASE("any run of number words is read without a fault") {
  const auto words = split(
      "a and oh point may of per cent dollars at p m one twelve twenty hundred thousand trillion "
      "first sixties , -",
      " ");
  std::mt19937 random(2);
  for (int trial = 0; trial < 5000; ++trial) {
    std::string spoken;
    for (auto count = random() % 9; count > 0; --count)
      spoken += words[random() % words.size()] + " ";
    CHECK(in_written_form(spoken + ". End").ends_with(". End"));
  }
}

TEST_CASE("a stutter is told from a repeat that may be on purpose") {
  for (const char* spoken :
       {"We, we did it.", "in the in the end", "I I think", "and uh and then"}) {
    CHECK_MESSAGE(has_stutter(spoken), spoken);
  }
  for (const std::string spoken :
       {"She had had enough.", "He came in in the morning.", "I told you, you know.",
        "very very good", "on and on and on it went", "A A R O N", "H A W A I I today",
        "So do I. I think so.", "two two six"}) {
    CHECK_MESSAGE(!has_stutter(spoken), spoken);
  }
}

TEST_CASE("a stream waits for the rest of a number") {
  for (const char* text :
       {" twenty", " May", " two hundred and", " seven one six,", " a", " two or"}) {
    CHECK(is_unfinished_number(text));
  }
  for (const char* text : {" twenty.", " twenty people", " a dog", " and", ""}) {
    CHECK(!is_unfinished_number(text));
  }
}

}  // namespace
}  // namespace harken
