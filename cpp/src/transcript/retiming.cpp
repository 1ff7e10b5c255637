#include "transcript/retiming.h"

#include <algorithm>
#include <cmath>

#include "text/words.h"

namespace harken {
namespace {

// In seconds: what a word keeps when a new one takes from its time, and a file's rounding.
constexpr double kMoment = 0.02;

double within(double time, double earliest, double latest) {
  return std::round(1000 * std::max(earliest, std::min(time, latest))) / 1000;
}

// The index in each list of the words that both have: their longest common subsequence.
std::vector<std::pair<size_t, size_t>> common_words(std::span<const std::u32string> old,
                                                    std::span<const std::u32string> now) {
  constexpr size_t kMostCells = 1 << 24;  // a larger change counts as all new
  const size_t head = std::ranges::mismatch(old, now).in1 - old.begin();
  const size_t tail =
      std::mismatch(old.rbegin(), old.rend() - head, now.rbegin(), now.rend() - head).first -
      old.rbegin();
  const size_t columns = now.size() - head - tail;
  size_t rows = old.size() - head - tail;
  if (rows * columns > kMostCells) rows = 0;

  std::vector<uint16_t> lengths((rows + 1) * (columns + 1));
  const auto from = [&](size_t i, size_t j) -> uint16_t& { return lengths[i * (columns + 1) + j]; };
  const auto is_same = [&](size_t i, size_t j) { return old[head + i] == now[head + j]; };
  for (size_t i = rows; i-- > 0;) {
    for (size_t j = columns; j-- > 0;) {
      from(i, j) =
          is_same(i, j) ? from(i + 1, j + 1) + 1 : std::max(from(i + 1, j), from(i, j + 1));
    }
  }
  std::vector<std::pair<size_t, size_t>> pairs;
  pairs.reserve(head + from(0, 0) + tail);
  for (size_t i = 0; i < head; ++i) pairs.emplace_back(i, i);
  for (size_t i = 0, j = 0; i < rows && j < columns;) {
    if (is_same(i, j)) {
      pairs.emplace_back(head + i++, head + j++);
    } else {
      ++(from(i + 1, j) >= from(i, j + 1) ? i : j);
    }
  }
  for (size_t i = tail; i > 0; --i) pairs.emplace_back(old.size() - i, now.size() - i);
  return pairs;
}

// New words in place of the `replaced` ones, or else in the `pause` between two others.
std::vector<Word> in_place_of(std::span<const Word> replaced, std::span<const std::string> texts,
                              TimeSpan pause) {
  if (!replaced.empty()) pause = {replaced.front().start, replaced.back().end};
  std::vector<Word> words = spread(texts, {"", pause.start, pause.end});
  for (size_t i = 0; replaced.size() == words.size() && i < words.size(); ++i) {
    words[i] = {texts[i], replaced[i].start, replaced[i].end};
  }
  return words;
}

// By as little as will do, and closer together if they must be.
void move_within(std::vector<Word>& words, TimeSpan room) {
  const double first = words.front().start;
  const double length = words.back().end - first;
  const double scale = length > 0 ? std::min(1.0, (room.end - room.start) / length) : 0;
  const double start = std::max(room.start, std::min(first, room.end - scale * length));
  for (Word& word : words) {
    word.start = within(start + scale * (word.start - first), room.start, room.end);
    word.end = within(start + scale * (word.end - first), room.start, room.end);
  }
}

// Each line but the last keeps its number of words.
std::vector<std::string> broken_like(std::span<const std::string> old, std::string_view text) {
  const std::vector<std::string> words = split_words(text);
  std::vector<std::string> lines;
  for (size_t next = 0; next < words.size();) {
    const size_t count =
        lines.size() + 1 < old.size() ? split_words(old[lines.size()]).size() : words.size();
    std::string line;
    for (const size_t end = std::min(next + count, words.size()); next < end;)
      line += words[next++];
    lines.push_back(trimmed(line));
  }
  std::erase(lines, "");
  return lines;
}

std::u32string without_spaces(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) characters += take_character(text);
  std::erase_if(characters, [](char32_t each) { return classify(each) == CharacterClass::space; });
  return characters;
}

}  // namespace

std::vector<Word> spread(std::span<const std::string> texts, const Word& whole) {
  double total = 0;
  for (const std::string& text : texts) total += count_characters(text);
  std::vector<Word> words(texts.size(), whole);
  double done = 0;
  for (size_t i = 0; i < texts.size(); ++i) {
    words[i].text = texts[i];
    words[i].start = std::lerp(whole.start, whole.end, done / total);
    words[i].end = std::lerp(whole.start, whole.end, (done += count_characters(texts[i])) / total);
  }
  return words;
}

std::vector<Word> recut(std::span<const Word> words) {
  std::vector<Word> parts;
  for (const Word& word : words) {
    std::ranges::move(spread(split_words(word.text), word), std::back_inserter(parts));
  }
  return parts;
}

std::vector<Word> retime(std::span<const Word> old, std::span<const std::string> texts,
                         TimeSpan room, const Aligner& align) {
  std::vector<std::u32string> old_letters;
  std::vector<std::u32string> letters;
  std::string text;
  for (const Word& word : old) old_letters.push_back(spelling(word.text));
  for (const std::string& word : texts) {
    letters.push_back(spelling(word));
    text += word;
  }
  auto kept = common_words(old_letters, letters);
  // Aligning a text that is ten times too long to be said would be slow, and would fail.
  const bool can_align =
      align && kept.size() < texts.size() && speaking_time(text) < 10 * (room.end - room.start + 1);
  const std::vector<Word> aligned = can_align ? recut(align(text)) : std::vector<Word>();
  const bool is_heard = old.empty() || std::ranges::any_of(old, &Word::heard);

  std::vector<Word> words;
  kept.emplace_back(old.size(), texts.size());
  size_t old_first = 0;
  for (const auto& [old_end, end] : kept) {
    const Word before =
        old_first > 0 ? old[old_first - 1] : Word{"", room.start - kMoment, room.start};
    const Word after = old_end < old.size() ? old[old_end] : Word{"", room.end, room.end + kMoment};
    const size_t first = words.size();
    std::vector<Word> run;
    if (aligned.size() == texts.size()) run.assign(aligned.begin() + first, aligned.begin() + end);
    if (std::ranges::all_of(run, [](const Word& word) { return word.start == word.end; })) {
      run = in_place_of(old.first(old_end).subspan(old_first), texts.first(end).subspan(first),
                        {before.end, after.start});
    }
    for (const Word& word : run) {
      const double start = within(word.start, before.start + kMoment, after.end - kMoment);
      if (!words.empty()) words.back().end = std::min(words.back().end, start);
      words.push_back({texts[words.size()], start, within(word.end, start, after.end - kMoment), 1,
                       std::nullopt, is_heard});
    }
    if (end == texts.size()) break;
    Word& same = words.emplace_back(after);
    if (std::exchange(same.text, texts[end]) != texts[end]) same.probability = 1;
    old_first = old_end + 1;
  }
  double clock = room.start;
  for (Word& word : words) {
    word.start = within(word.start, clock, room.end);
    word.end = clock = within(word.end, word.start, room.end);
  }
  return words;
}

void follow_edits(Segment& segment) {
  bool is_reworded = false;
  if (segment.words && !segment.words->empty()) {
    std::vector<Word>& words = *segment.words;
    const TimeSpan room{segment.start, segment.end};
    if (words.front().start < room.start - kMoment || words.back().end > room.end + kMoment) {
      move_within(words, room);
    }
    is_reworded = trimmed(text_of(words)) != trimmed(segment.text);
    if (is_reworded) words = retime(recut(words), split_words(segment.text), room);
    for (size_t i = 0; is_reworded && i < words.size(); ++i) {
      if (!words[i].speaker) words[i].speaker = segment.speaker;
    }
  }
  if (segment.lines.empty()) return;
  std::string shown;
  for (const std::string& line : segment.lines) shown += line;
  if (is_reworded || without_spaces(shown) != without_spaces(segment.text))
    segment.lines = broken_like(segment.lines, segment.text);
}

}  // namespace harken
