#pragma once

#include <string>

namespace harken {

struct Speaker {
  // From 0, in the order in which they first speak.
  int number = 0;
  // What results and subtitles show: a known speaker's name, or else SPEAKER_00 and so on.
  std::string name;

  bool operator==(const Speaker&) const = default;
};

inline Speaker numbered_speaker(int number) {
  return {number, (number < 10 ? "SPEAKER_0" : "SPEAKER_") + std::to_string(number)};
}

struct SpeakerTurn {
  double start;
  double end;
  Speaker speaker;
};

}  // namespace harken
