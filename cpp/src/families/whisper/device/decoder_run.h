#pragma once

#include <map>
#include <vector>

#include "families/whisper/device/lanes.h"

namespace harken::device {

// A token to run, and where its results go. Each may be null.
struct Row {
  const Token* token = nullptr;
  float* logits = nullptr;
  float* hidden = nullptr;
  float* alignment = nullptr;
};

// The rows that a lane has yet to run, ancestors first.
struct LaneWork {
  Lane* lane = nullptr;
  const Window* window = nullptr;
  std::vector<Row> rows;
};

// Keyed by the lane's index in its bank.
using BankWork = std::map<int, LaneWork>;

// Runs the decoder once, on as many rows as fit, and removes those rows from `work`.
void run_decoder(BankWork& work, const Layout& layout, const Architecture& architecture);

}  // namespace harken::device
