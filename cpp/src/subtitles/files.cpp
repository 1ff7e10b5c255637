#include "subtitles/files.h"

#include <cmath>
#include <cstdint>

#include "base/error.h"
#include "text/unicode.h"

namespace harken {
namespace {

constexpr std::string_view kWordJoiner = "\xE2\x81\xA0";  // invisible
constexpr double kMaxCueSeconds = 1e15;
constexpr int64_t kHour = 3'600'000;

bool breaks_line(char32_t c) { return c < 0x20 || c == 0x85 || c == 0x2028 || c == 0x2029; }

bool is_space(char32_t c) {
  return c == ' ' || c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x202F ||
         c == 0x205F || c == 0x3000;
}

std::string padded(int64_t number, size_t digits) {
  const std::string text = std::to_string(number);
  return text.size() < digits ? std::string(digits - text.size(), '0') + text : text;
}

std::string timestamp(double seconds, bool vtt) {
  if (!(std::abs(seconds) < kMaxCueSeconds)) {
    throw Error(ErrorKind::option, "a subtitle's time is out of range");
  }
  const auto total = static_cast<int64_t>(std::nearbyint(seconds * 1000));
  const int64_t rest = (total % kHour + kHour) % kHour;
  const int64_t hours = (total - rest) / kHour;
  return (vtt && hours == 0 ? "" : padded(hours, 2) + ":") + padded(rest / 60'000, 2) + ":" +
         padded(rest / 1000 % 60, 2) + (vtt ? "." : ",") + padded(rest % 1000, 3);
}

// Without the blank lines that would end the cue early.
std::string text_of(const Cue& cue) {
  std::string text;
  for (const std::string& given : cue.lines) {
    const std::string line = one_line(given);
    if (!line.empty()) text += (text.empty() ? "" : "\n") + line;
  }
  return text;
}

// SRT has no escapes. Arrows are shortened, as Whisper does, and what players would take for markup
// (<i>, {\an8}) is broken up invisibly.
std::string srt_text(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    while (c == '>' && safe.ends_with("--")) safe.pop_back();
    const bool opens_tag = c == '/' || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
    if ((opens_tag && safe.ends_with('<')) || (c == '\\' && safe.ends_with('{'))) {
      safe += kWordJoiner;
    }
    safe += c;
  }
  return safe;
}

std::string vtt_text(std::string_view text) {
  std::string safe;
  for (const char& c : text) {
    safe += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string_view(&c, 1);
  }
  return safe;
}

}  // namespace

std::string write_subtitles(std::span<const Cue> cues, std::string_view format) {
  const bool vtt = format == "vtt";
  if (!vtt && format != "srt") {
    throw Error(ErrorKind::option, "format must be srt or vtt, not " + std::string(format));
  }
  std::string file = vtt ? "WEBVTT\n\n" : "";
  size_t number = 0;
  for (const Cue& cue : cues) {
    const std::string text = text_of(cue);
    if (text.empty()) continue;
    if (!vtt) file += std::to_string(++number) + "\n";
    file += timestamp(cue.start, vtt) + " --> " + timestamp(cue.end, vtt) + "\n";
    if (!cue.speaker.empty() && !cue.is_labelled) {
      const std::string speaker = one_line(cue.speaker);
      file += vtt ? "<v " + vtt_text(speaker) + ">" : srt_text("[" + speaker + "]: ");
    }
    file += (vtt ? vtt_text(text) : srt_text(text)) + "\n\n";
  }
  return file;
}

std::string one_line(std::string_view text) {
  std::string line;
  size_t visible = 0;  // up to the last character that is not white
  bool in_break = false;
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t character = take_character(text);
    const bool breaks = breaks_line(character);
    const bool white = breaks || is_space(character);
    if (white && line.empty()) continue;
    if (!breaks) line += before.substr(0, before.size() - text.size());
    if (breaks && !in_break) line += ' ';
    if (!white) visible = line.size();
    in_break = breaks;
  }
  line.resize(visible);
  return line;
}

}  // namespace harken
