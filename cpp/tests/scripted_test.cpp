// The rules for files and streams, driven by a scripted model. scripted/speech.h explains the
// scripts.

#include <regex>

#include "jobs/file/language_query.h"
#include "jobs/file/pipeline.h"
#include "jobs/live/live_transcriber.h"
#include "scripted/model.h"
#include "scripted/speech.h"
#include "support.h"

namespace harken {
namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): a failure should end the tests
const bool kIsRegistered = (families().push_back(scripted::family()), true);

std::shared_ptr<Model> scripted_model() { return open_model(testing::fixture("scripted"), {}); }

// The model auto, over a scripted model that lacks German and one that has it.
struct ScriptedAuto {
  bool has_second = true;
  int fetches = 0;

  std::shared_ptr<Model> open() {
    Manifest manifest = read_manifest(testing::fixture("scripted"));
    manifest.name = "first";
    std::erase_if(manifest.languages, [](const Language& each) { return each.code == "de"; });
    const auto find = [this](const std::string& /*name*/) {
      ++fetches;
      if (!has_second) throw Error(ErrorKind::model, "no network");
      return testing::fixture("scripted");
    };
    return std::make_shared<AutoModel>(
        scripted::family().open(testing::fixture("scripted"), manifest, {}), LoadSettings(), find,
        [](const auto&) { return scripted_model(); });
  }
};

// That many different words, each with these marks.
std::string talk(int count, const std::string& marks = "") {
  static int next = 0;
  std::string script;
  for (; count > 0; --count, ++next) {
    script += " " + marks + "w" + static_cast<char>('a' + next / 26 % 26) +
              static_cast<char>('a' + next % 26);
  }
  return script + " ";
}

// The words that a transcript of the script should have.
std::string words_in(const std::string& script) {
  const std::string words =
      std::regex_replace(" " + script, std::regex(R"( [_~@#!]\S+|[-=*%?^])"), "");
  return std::regex_replace(std::regex_replace(words, std::regex(" +"), " "), std::regex(" $"), "");
}

std::unique_ptr<AudioSource> source_of(const std::string& script) {
  return std::make_unique<testing::MemorySource>(scripted::speak(script), kSampleRate);
}

Transcript as_file(const std::string& script, const std::string& options = "{}",
                   const std::shared_ptr<Model>& model = scripted_model()) {
  auto source = source_of(script);
  Pipeline pipeline(model, parse_options(options), {[&] { return std::move(source); }});
  Transcript transcript;
  while (const auto event = pipeline.next()) {
    if (const auto* segment = std::get_if<Segment>(&event->content)) {
      transcript.segments.push_back(*segment);
    } else {
      transcript.summary = std::get<Summary>(event->content);
    }
  }
  return transcript;
}

std::vector<Update> updates_of(const std::string& script, const std::string& options = "{}",
                               double every = 0.25,
                               const std::shared_ptr<Model>& model = scripted_model()) {
  const auto stream = open_stream(model, parse_options(options, kStreams), {}, {});
  const std::vector<float> samples = scripted::speak(script);
  std::vector<Update> updates;
  for (std::span<const float> rest = samples; !rest.empty();) {
    const size_t count = std::min<size_t>(rest.size(), to_samples(every));
    stream->feed(rest.first(count));
    rest = rest.subspan(count);
    updates.push_back(stream->update());
  }
  updates.push_back(stream->finish());
  return updates;
}

Transcript as_stream(const std::string& script, const std::string& options, double every,
                     const std::shared_ptr<Model>& model) {
  Update whole;
  for (const Update& update : updates_of(script, options, every, model)) whole.extend(update);
  return {whole.segments, {.language = whole.language, .dropped = whole.dropped}};
}

// As a file, and as streams with frequent and with rare passes.
void for_each_way(const std::string& script, const std::string& options,
                  const std::function<void(const Transcript&)>& check,
                  const std::shared_ptr<Model>& model = scripted_model()) {
  for (const double every : {0.0, 0.25, 1.3, 100.0}) {
    INFO(script, options, ", with a pass every ", every, " s, or as a file if that is 0");
    check(every == 0 ? as_file(script, options, model) : as_stream(script, options, every, model));
  }
}

TEST_CASE("every word is written once, in order") {
  struct Case {
    std::string name;
    std::string script;
    std::string options = "{}";
  };
  for (const Case& row : std::vector<Case>{
           {"a sentence", talk(12)},
           {"a dictated word", "_1 yes _1"},
           {"a word at the very end", "_6" + talk(8) + "_3 yes"},
           {"a word alone in a long recording", "_10 yes _10"},
           {"real repeats", talk(4) + "no no no no" + talk(4)},
           {"pauses of all lengths",
            talk(6) + "_0.3" + talk(6) + "_1" + talk(6) + "_3" + talk(6) + "_40" + talk(6)},
           {"a minute without a pause", talk(190)},
           {"long speech with breaths", talk(50) + "_0.2" + talk(50) + "_0.2" + talk(50)},
           {"a skipped opening", talk(5, "-") + talk(8)},
           {"a skipped middle", talk(8) + talk(5, "-") + talk(8)},
           {"a skipped ending", talk(8) + talk(5, "-")},
           {"a skipped word between pauses", talk(8) + "_0.4 -yes _0.4" + talk(8)},
           {"skipped Russian", "один два три четыре -пять -шесть -семь -сто -век раз дом кот"},
           {"a loop that shorter audio cures",
            talk(18) + "_0.2" + talk(18, "*") + "_0.2" + talk(18)},
           {"no text until the audio is shorter", talk(18, "=") + "_0.2" + talk(18, "=")},
           {"an improbable word", talk(6) + "?rare" + talk(6)},
           {"a brief noise alone", "_5 ~0.3 _5"},
           {"a long noise between sentences", talk(8) + "_5 ~3 _5" + talk(8)},
           {"a first word that sounds French", "%yes _3" + talk(12)},
           {"a language for each utterance", talk(8) + "_1 @de" + talk(8) + "_1 @en" + talk(8),
            R"({"multilingual": true})"},
           {"a given language", "@de" + talk(8, "%"), R"({"language": "de"})"},
       }) {
    INFO(row.name);
    for_each_way(row.script, row.options, [&](const Transcript& transcript) {
      CHECK(text_of(transcript.segments) == words_in(row.script));
    });
  }
}

TEST_CASE("speech that is not written is reported, with its time and the reason") {
  struct Case {
    std::string lost;
    std::string reason;
  };
  for (const Case& row : std::vector<Case>{{talk(5, "#"), "the model wrote nothing"},
                                           {talk(5, "!"), "the text kept repeating"},
                                           {" ~1.6 ", "no clear speech"}}) {
    const std::string script = talk(10) + "_3.2" + row.lost + "_30" + talk(10);
    for_each_way(script, "{}", [&](const Transcript& transcript) {
      CHECK(text_of(transcript.segments) == words_in(script));
      REQUIRE(transcript.summary.dropped.size() == 1);
      const DroppedRange& dropped = transcript.summary.dropped.front();
      CHECK(dropped.reason == row.reason);
      CHECK(std::abs(dropped.start - 6.4) < 0.7);
      CHECK((dropped.end > 7.9 && dropped.end < 10.1));
    });
  }
}

TEST_CASE("improbable text for a brief gap is reported as a guess") {
  const std::string before = talk(8);
  const std::string after = talk(8);
  for_each_way(before + "_0.4 -?uh _0.4" + after, "{}", [&](const Transcript& transcript) {
    CHECK(text_of(transcript.segments) == words_in(before + after));
    REQUIRE(transcript.summary.dropped.size() == 1);
    CHECK(transcript.summary.dropped.front().reason == "the text was only a guess");
  });
}

TEST_CASE("seeded talk with skips and pauses loses and doubles nothing") {
  std::mt19937 random(5);
  for (int trial = 0; trial < 40; ++trial) {
    std::string script;
    for (int phrase = 0; phrase < 8; ++phrase) {
      script += talk(4 + static_cast<int>(random() % 20), random() % 4 == 0 ? "-" : "");
      script += std::array{"", "_0.2", "_0.5", "_1", "_4"}[random() % 5];
    }
    for_each_way(script, "{}", [&](const Transcript& transcript) {
      CHECK(text_of(transcript.segments) == words_in(script));
      CHECK(std::ranges::is_sorted(transcript.segments, {}, &Segment::start));
    });
  }
}

TEST_CASE("a file's language is that of most of its speech") {
  struct Case {
    std::string script;
    std::string options;
    std::optional<std::string> language;
  };
  for (const Case& row : std::vector<Case>{
           {"@de" + talk(10), "{}", "de"},
           {"@fr ~2 _5 @de" + talk(10), "{}", "de"},
           {"_5 ~2 _5", "{}", std::nullopt},
           {talk(3, "%"), "{}", "fr"},
           {talk(3, "%"), R"({"languages": ["en", "de"]})", "en"},
           {talk(3, "%"), R"({"main_language": "English"})", "en"},
           {talk(6) + "_1 @de" + talk(12), R"({"multilingual": true})", "de"},
       }) {
    INFO(row.script, row.options);
    CHECK(as_file(row.script, row.options).summary.language == row.language);
  }
  const auto shares =
      detect_language(*scripted_model(), {}, source_of("@fr ~2 _5 @de" + talk(10)), {});
  CHECK(shares.at(0).first == "de");
  CHECK(shares.at(0).second > 0.99);
}

TEST_CASE("a full stop at a window's edge goes only if the sentence goes on") {
  for (const auto& [edge, expected] : std::vector<std::pair<std::string, std::string>>{
           {"web. _0.3 based", "web based"},
           {"end. _0.3 Then", "end. Then"},
           {"end. _0.3 iPhones", "end. iPhones"},
           {"U.S. _0.3 dollars", "U.S. dollars"},
           {"доме. _0.3 где", "доме где"},
           {"山。 _0.1 川", "山 川"},
           {"山。 _0.5 川", "山。 川"},
           {"घर। _0.1 और", "घर और"},
       }) {
    const std::string text = text_of(as_file(talk(60) + edge + talk(60)).segments);
    CHECK_MESSAGE(text.find(expected) != std::string::npos, edge);
  }
}

TEST_CASE("a stream shows each word soon and whole, and confirms it while speech goes on") {
  const std::string script = talk(120);
  const std::string said = words_in(script);
  std::string confirmed;
  for (const Update& update : updates_of(script, R"({"language": "en"})")) {
    confirmed += text_of(update.confirmed);
    const std::string shown = confirmed + text_of(update.hypothesis);
    CHECK(said.starts_with(shown));
    const auto seconds = [](const std::string& text) {
      return 0.32 * static_cast<double>(std::ranges::count(text, ' '));
    };
    CHECK(seconds(shown) > update.time - 0.9);
    CHECK(seconds(confirmed) > update.time - 1.5);
  }
}

TEST_CASE("a stream waits longer for an improbable word, and for a language") {
  const auto confirmed_at = [](const std::string& script, const std::string& word) {
    for (const Update& update : updates_of(script)) {
      if (text_of(update.confirmed).find(word) != std::string::npos) return update.time;
    }
    return -1.0;
  };
  const double plain = confirmed_at(talk(10) + "rare" + talk(20), "rare");
  CHECK(plain > 3.5);
  CHECK(confirmed_at(talk(10) + "?rare" + talk(20), "rare") > plain + 2);
  CHECK(confirmed_at("yes _8" + talk(20), "yes") < 1.5);
  CHECK(confirmed_at("%yes _8" + talk(20), "yes") > 9);
}

TEST_CASE("a stream that loops starts afresh, and does not wait for a pause") {
  const std::vector<Update> updates = updates_of(talk(26) + talk(40, "*") + "_1");
  const auto resumed = std::ranges::find_if(updates, [](const Update& update) {
    return !update.confirmed.empty() && update.confirmed.back().end > 9;
  });
  REQUIRE(resumed != updates.end());
  CHECK(resumed->time < 12);
}

TEST_CASE("auto writes every word, each with a model that can") {
  struct Case {
    std::string name;
    std::string script;
    std::string last_model;
    int fetches;
    std::string options = "{}";
  };
  const std::string second = scripted_model()->bundle().manifest().name;
  for (const Case& row : std::vector<Case>{
           {"the first model's language", talk(60) + "_3" + talk(8), "first", 0},
           {"a gap that the first fills", talk(8) + talk(5, "-") + talk(8), "first", 0},
           {"noise", talk(8) + "_5 ~3 _5" + talk(8), "first", 0},
           {"another language", "@de" + talk(190), second, 1},
           {"a gap in the second's text", "@de" + talk(8) + talk(5, "-") + talk(8), second, 1},
           {"a lone foreign word", "_1 @de ja _1", second, 1},
           {"a doubtful word", "_1 ^maybe _1", second, 1},
           {"a doubtful ending", talk(20) + "^maybe _1", second, 1},
           {"a change of language", talk(90) + "_40 @de" + talk(20), second, 1},
           {"there and back", talk(90) + "_40 @de" + talk(20) + "_40 @en" + talk(20), "first", 1},
           {"a given language that the first lacks", "@de" + talk(8), second, 1,
            R"({"language": "de"})"},
           {"a list of languages", "@de" + talk(8), second, 1, R"({"languages": ["en", "de"]})"},
       }) {
    INFO(row.name);
    ScriptedAuto models;
    for_each_way(
        row.script, row.options,
        [&](const Transcript& transcript) {
          CHECK(text_of(transcript.segments) == words_in(row.script));
          REQUIRE(!transcript.segments.empty());
          CHECK(transcript.segments.back().scores.model == row.last_model);
          CHECK(std::ranges::max(transcript.segments.back().tokens) < Tokenizer::kSecond);
        },
        models.open());
    CHECK(models.fetches == row.fetches);
  }
}

TEST_CASE("auto without its second model reports what it could not write") {
  ScriptedAuto models{.has_second = false};
  const std::string english = talk(20);
  for_each_way(
      english + "_40 @de" + talk(10), "{}",
      [&](const Transcript& transcript) {
        CHECK(text_of(transcript.segments) == words_in(english));
        REQUIRE(transcript.summary.dropped.size() == 1);
        CHECK(transcript.summary.dropped.front().start > 45);
        CHECK(transcript.summary.dropped.front().reason.ends_with("missing: no network"));
      },
      models.open());
  CHECK(models.fetches == 1);
}

TEST_CASE("the first of the given languages wins a lone word, but not a phrase") {
  const std::string options = R"({"languages": ["de", "en"]})";
  CHECK(as_file("_1 yes _1", options).summary.language == "de");
  CHECK(as_file(talk(4), options).summary.language == "en");
}

TEST_CASE("dictation confirms only at a pause, and what the file has") {
  const std::string options = R"({"dictation": true})";
  const std::string script = talk(25) + "comma um" + talk(3) + "_1.5 question mark new line" +
                             talk(90) + "_4 new paragraph _2" + talk(4);
  std::string confirmed;
  std::string in_segments;
  for (const Update& update : updates_of(script, options)) {
    if (update.time < 10) CHECK(update.confirmed.empty());
    if (update.time > 2 && update.time < 10) CHECK_FALSE(update.hypothesis.empty());
    confirmed += text_of(update.confirmed);
    in_segments += text_of(update.segments);
  }
  CHECK(confirmed == text_of(as_file(script, options).segments));
  CHECK(confirmed == in_segments);
  CHECK(std::regex_match(confirmed,
                         std::regex(R"(W(\w+ ){24}\w+,( \w+){3}\?\nW\w+( \w+){89}\n\nW[\w ]+)")));
}

TEST_CASE("dictation starts from the language of the last key press") {
  const auto model = scripted_model();
  const auto language_of = [&](const std::string& script, const std::string& options) {
    const auto stream = open_stream(model, parse_options(options, kStreams), {kSampleRate, 1}, {});
    stream->feed(scripted::speak(script));
    return stream->finish().language;
  };
  const std::string options = R"({"dictation": true})";
  CHECK(language_of("@de" + talk(8), options) == "de");
  CHECK(language_of("%ja", options) == "de");
  CHECK(language_of("%ja", "{}") == "fr");
  CHECK(language_of("@en" + talk(8), options) == "en");
}

TEST_CASE("a stream reports no language until it knows one") {
  for (const Update& update : updates_of(talk(3, "%") + talk(20))) {
    CHECK(update.language.value_or("en") == "en");
  }
}

}  // namespace
}  // namespace harken
