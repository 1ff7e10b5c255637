#pragma once

namespace harken {

// One position of Whisper's encoder, which is also the step of its timestamps.
constexpr int kFrameSamples = 320;
constexpr double kFrameSeconds = 0.02;

// No word is spoken faster.
constexpr int kFastestWordFrames = 3;

}  // namespace harken
