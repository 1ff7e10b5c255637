#pragma once

// Audio whose samples spell what is said in them, so that a test can plant any behaviour of a
// model.
//
// A script is a list of items, parted by spaces:
//
//   word    a word of 0.32 s         _1.5   a pause of that many seconds
//   @de     the language from here   ~0.5   a noise, which the model takes for "thanks"
//
// Marks before a word say what the model does with it:
//
//   -  skips it in a stream's pass, and in a window with unmarked words, but not in a gap
//   #  never writes it                =  does not write it, if the audio is over 8 s long
//   !  always loops                   *  loops, if the audio is over 8 s long
//   ?  writes it, but as improbable   %  takes its language for French
//   ^  writes it, but is unsure of the text

#include <string>
#include <vector>

#include "audio/audio_span.h"
#include "backend/network.h"

namespace harken::scripted {

constexpr int kWordFrames = 10;

struct Sound {
  std::string word;
  std::string marks;
  std::string language;
  TimeSpan time;
  int frames;  // fewer than kWordFrames if the audio cuts it

  bool has(char mark) const { return marks.find(mark) != std::string::npos; }
};

std::vector<float> speak(const std::string& script);
std::vector<Sound> listen(const AudioSpan& audio);

// A frame's score is its share of positive samples, which no gain changes.
class Detector final : public Network {
  std::vector<Tensor> run(std::span<const Tensor> inputs) override;
  std::vector<int64_t> input_shape(size_t /*index*/) const override { return {}; }
  std::string metadata(const std::string& /*key*/) const override { return {}; }
};

}  // namespace harken::scripted
