#include "jobs/align/align.h"

#include <algorithm>
#include <set>
#include <utility>

#include "audio/conditioner.h"
#include "audio/window_splitter.h"
#include "jobs/align/assembly.h"
#include "jobs/align/window_aligner.h"
#include "recognition/recognizer.h"

namespace harken {
namespace {

// Of the text, or else of the speech. Either may be only a part of the other.
constexpr double kLeastShareAligned = 0.3;

// In scripts that take many tokens, a whole window's words would not fit into the decoder.
int longest_window(const Script& script) {
  constexpr double kTokensInWindow = 400;
  constexpr double kLettersASecond = 16;
  double tokens = 1;
  for (const ScriptWord& word : script.words) tokens += static_cast<double>(word.tokens.size());
  return voice_frames(
      std::clamp(kTokensInWindow * script.letters.size() / (tokens * kLettersASecond), 5.0, 31.0));
}

AudioWindow part_of(const AudioWindow& window, int first, int end) {
  const auto [start, samples, speech] = window.span().part(first, end);
  return {start, {samples.begin(), samples.end()}, {speech.begin(), speech.end()}};
}

class Alignment {
 public:
  Alignment(const Recognizer& recognizer, const Script& script, Call& call)
      : script_(script),
        call_(call),
        aligner_(recognizer, script),
        longest_(longest_window(script)) {}

  void add(const AudioWindow& window) {
    if (SpeechMap(window.speech).level() == Speech::none) return;
    // Where two windows overlap, the second has the words that begin in the overlap.
    const TimeSpan time = window.span().time();
    const auto is_repeated = [&](const Placement& placed) {
      return placed.time.end > time.start + kEdge;
    };
    const auto repeated =
        std::find_if_not(placements_.rbegin(), placements_.rend(), is_repeated).base();
    const size_t expected = repeated != placements_.end() ? repeated->word
                            : placements_.empty()         ? 0
                                                          : placements_.back().word + 1;
    const double middle = (time.start + std::max(time.start, heard_until_)) / 2;
    std::vector<Placement> found = align_in_parts(window, expected);
    if (middle > time.start) {
      placements_.erase(std::remove_if(repeated, placements_.end(),
                                       [&](const Placement& placed) {
                                         return placed.time.start > middle + kEdge;
                                       }),
                        placements_.end());
      std::erase_if(found,
                    [&](const Placement& placed) { return placed.time.start < middle - kEdge; });
    }
    std::ranges::copy(found, std::back_inserter(placements_));
    note_speech(window.span());
    heard_until_ = time.end;
  }

  Transcript finish(const Tokenizer* tokenizer, bool by_paragraph) const {
    const std::vector<Placement> placements = keep_in_order(placements_);
    check_match(placements);
    const Language& language = *aligner_.languages().current();
    const std::vector<DroppedRange> unwritten = report_unwritten(speech_, placements);
    Transcript aligned{assemble_segments(tokenizer, script_, placements, unwritten, by_paragraph),
                       {.language = language.code,
                        .language_probability = aligner_.languages().share(language),
                        .warnings = report_unheard(script_, placements),
                        .dropped = unwritten}};
    for (Segment& segment : aligned.segments) segment.scores.language = language.code;
    return aligned;
  }

 private:
  static constexpr double kEdge = 0.15;  // seconds by which two windows may time a word differently

  std::vector<Placement> align_in_parts(const AudioWindow& window, size_t expected) {
    const SpeechMap speech(window.speech);
    std::vector<Placement> found;
    for (int first = 0, end = 0; first < speech.size(); first = end) {
      end = speech.size();
      if (end - first > longest_) {
        const int latest = std::min(first + longest_, end - longest_ / 4);
        const std::optional<Pause> pause = speech.longest_pause(first + longest_ / 2, latest);
        end = pause ? pause->middle() : speech.least_speech(first + longest_ / 2, latest);
      }
      const size_t next = found.empty() ? expected : found.back().word + 1;
      std::ranges::copy(aligner_.align(part_of(window, first, end), next, call_),
                        std::back_inserter(found));
    }
    return found;
  }

  void note_speech(const AudioSpan& audio) {
    for (int frame = 0; frame < audio.frames(); ++frame) {
      const TimeSpan time = audio.part(frame, frame + 1).time();
      if (audio.speech[frame] < SpeechMap::kCertain || time.start < heard_until_) continue;
      if (speech_.empty() || speech_.back().end != time.start) speech_.push_back(time);
      speech_.back().end = time.end;
    }
  }

  void check_match(std::span<const Placement> placements) const {
    double letters = 0;
    double seconds = 0;
    double speech_seconds = 0;
    for (const Placement& placed : placements) {
      letters += static_cast<double>(script_.words[placed.word].letters);
      seconds += placed.time.end - placed.time.start;
    }
    for (const TimeSpan& span : speech_) speech_seconds += span.end - span.start;
    if (placements.empty() && speech_.empty()) {
      throw Error(ErrorKind::audio, "the recording has no speech to align the text with");
    }
    if (letters > kLeastShareAligned * script_.letters.size() ||
        seconds > kLeastShareAligned * speech_seconds)
      return;
    throw Error(
        ErrorKind::audio,
        "the text seems to belong to another recording, or to be in another language: only " +
            std::to_string(placements.size()) + " of its " + std::to_string(script_.words.size()) +
            " words were heard");
  }

  const Script& script_;
  Call& call_;
  WindowAligner aligner_;
  int longest_;  // in voice-activity frames
  std::vector<Placement> placements_;
  std::vector<TimeSpan> speech_;
  double heard_until_ = 0;
};

}  // namespace

Transcript align(Model& model, Options options, AudioSource& source, const AlignRequest& request) {
  model.engine().check_process();
  options.word_timestamps = true;
  const auto recognizer = model.open_aligner(std::move(options));
  const bool forces = recognizer->model().bundle().manifest().forces_text;
  const Tokenizer* tokenizer = forces ? &recognizer->tokenizer() : nullptr;
  const Script script(tokenizer, request.text);
  Call call(model.engine(), recognizer->options().urgent ? kUrgent : kBulk, request.poll);
  Alignment alignment(*recognizer, script, call);

  WindowSplitter splitter(model.voice_activity(), recognizer->options(), 0);
  Conditioner conditioner;
  std::vector<float> samples;
  int64_t received = 0;
  while (!splitter.exhausted()) {
    // Reading and voice-activity detection do not need the engine, so let other calls use it.
    call.pause();
    call.check_cancelled();
    if (const std::optional<AudioWindow> window = splitter.next()) {
      alignment.add(*window);
      call.pause();
      if (request.progress) request.progress(to_seconds(splitter.position()));
    } else if (!splitter.ended()) {
      const std::optional<AudioBlock> block = source.read();
      samples.clear();
      block ? conditioner.push(*block, samples) : conditioner.flush(samples);
      splitter.push(samples);
      received += std::ssize(samples);
      if (!block) splitter.end();
    }
  }
  Transcript aligned = alignment.finish(tokenizer, request.by_paragraph);
  aligned.summary.duration = to_seconds(received);
  return aligned;
}

}  // namespace harken
