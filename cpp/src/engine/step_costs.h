#pragma once

// What a model has measured of its own decoding, on this machine. It decides how much is drafted,
// and so the speed, but never a token.

#include <array>
#include <map>
#include <mutex>
#include <string>

namespace harken {

// A step takes a time for reading the weights, one for each sequence, and one for each drafted row.
struct StepCosts {
  double weights = 0;
  double sequence = 0;
  double row = 0;

  double seconds(int sequences, int drafted) const {
    return weights + sequence * sequences + row * drafted;
  }
  void observe(int sequences, int drafted, double measured);
};

// How one drafter has done in one language.
class DrafterStatistics {
 public:
  // How often a token was right when the drafter was this sure of it.
  float acceptance(float confidence) const;
  void observe_token(float confidence, bool accepted);
  void observe_draft(int drafted, int accepted);

  double mean_drafted = 3;
  double mean_accepted = 1;
  // The time that the drafter has lately saved, less all that it cost, in plain steps. It starts
  // with enough for one unlucky sentence.
  double balance = 6;

 private:
  struct Bin {
    float expected = 0;
    float accepted = 0;
  };
  std::array<Bin, 5> bins_{};
};

// Shared by all calls on a model.
struct DecodeStatistics {
  std::mutex mutex;
  StepCosts costs;
  std::map<std::string, DrafterStatistics> records;
};

}  // namespace harken
