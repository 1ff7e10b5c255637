#include "speech.h"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace harken::scripted {
namespace {

// A frame's first samples are the bytes of its label.
constexpr float kLevel = 0.25F;
constexpr float kStep = 1.0F / 1024;

void add_frames(const std::string& label, int count, size_t positive, std::vector<float>& samples) {
  std::vector<float> frame(kVoiceFrame, -kLevel);
  std::fill_n(frame.begin(), positive, kLevel);
  for (size_t i = 0; i < label.size(); ++i) {
    frame[i] += kStep * static_cast<float>(static_cast<unsigned char>(label[i]));
  }
  while (count-- > 0) std::ranges::copy(frame, std::back_inserter(samples));
}

std::string label_of(std::span<const float> frame) {
  std::string label;
  for (size_t i = 0; i < frame.size() && frame[i] > kLevel; ++i) {
    label += static_cast<char>(std::lround((frame[i] - kLevel) / kStep));
  }
  return label;
}

}  // namespace

std::vector<float> speak(const std::string& script) {
  std::vector<float> samples;
  std::istringstream items(script);
  std::string language = "en";
  for (std::string item; items >> item;) {
    // The position tells a word from its repeat.
    const std::string rest = " " + language + " " + std::to_string(samples.size());
    if (item[0] == '@') {
      language = item.substr(1);
    } else if (item[0] == '_') {
      samples.resize(samples.size() + voice_frames(std::stod(item.substr(1))) * kVoiceFrame);
    } else if (item[0] == '~') {
      add_frames("~thanks" + rest, voice_frames(std::stod(item.substr(1))), kVoiceFrame * 7 / 10,
                 samples);
    } else {
      add_frames(item + rest, kWordFrames, kVoiceFrame, samples);
    }
  }
  return samples;
}

std::vector<Sound> listen(const AudioSpan& audio) {
  std::vector<Sound> sounds;
  for (int first = 0, end = 0; first < audio.frames(); first = end) {
    const std::string label = label_of(audio.part(first, first + 1).samples);
    while (end < audio.frames() && label_of(audio.part(end, end + 1).samples) == label) ++end;
    if (label.empty()) continue;
    Sound sound{.time = audio.part(first, end).time(), .frames = end - first};
    std::istringstream(label) >> sound.word >> sound.language;
    sound.marks = sound.word.substr(0, sound.word.find_first_not_of("-#=?*!%~^"));
    sound.word.erase(0, sound.marks.size());
    sounds.push_back(std::move(sound));
  }
  return sounds;
}

std::vector<Tensor> Detector::run(std::span<const Tensor> inputs) {
  Tensor scores;
  const int64_t row = inputs[0].shape[1];
  for (auto end = inputs[0].values.begin(); end != inputs[0].values.end();) {
    end += row;
    const auto positive =
        std::count_if(end - kVoiceFrame, end, [](float each) { return each > 0; });
    scores.values.push_back(static_cast<float>(positive) / kVoiceFrame);
  }
  return {scores, inputs[1], inputs[2]};
}

}  // namespace harken::scripted
