// Prints a recording's subtitles, with speakers.

#include <harken/harken.hpp>

#include "wav.h"

int main(int argc, char** argv) try {
  Wav wav{};
  if (argc != 3 || !wav_start(&wav, fopen(argv[2], "rb"))) {
    fprintf(stderr, "usage: %s BUNDLE 16-BIT-WAV\n", argv[0]);
    return 2;
  }

  const harken::Model model(argv[1]);
  harken::Options options;
  options.set("speakers", true);
  options.on_progress([](double seconds) { fprintf(stderr, "%.0f s done\n", seconds); });
  const auto read = [&wav](float* samples, size_t frames) {
    return static_cast<size_t>(wav_read(&wav, samples, frames));
  };
  const harken::Transcript result = model.transcribe(read, wav.rate, wav.channels, options);

  harken::Options limits;
  limits.set("max_line_width", 42).set("max_line_count", 2);
  fputs(harken::subtitles(result->segments, result->segment_count, "srt", limits).c_str(), stdout);
} catch (const std::exception& error) {
  fprintf(stderr, "%s\n", error.what());
  return 1;
}
