// Transcribes a WAV on standard input. One thread feeds, as a microphone's would, and one updates.

#include <future>
#include <harken/harken.hpp>
#include <memory>
#include <vector>

#include "wav.h"

int main(int argc, char** argv) try {
  Wav wav{};
  if (argc != 2 || !wav_start(&wav, stdin)) {
    fprintf(stderr, "usage: arecord -f S16_LE -r 16000 | %s BUNDLE\n", argv[0]);
    return 2;
  }

  const harken::Model model(argv[1]);
  harken::Stream stream(model, wav.rate, wav.channels);
  auto writer = std::async(std::launch::async, [&] {
    while (const harken::Update update = stream.next()) {
      printf("%s%s", update->confirmed, update->utterance_ended ? "\n" : "");
      fflush(stdout);
    }
  });

  // It is destroyed first, so the writer ends even after an exception.
  const auto end = [](HarkenStream* own) { harken_error_free(harken_stream_end(own)); };
  std::unique_ptr<HarkenStream, decltype(end)> ending(stream.get(), end);
  constexpr size_t kBlockFrames = 256;
  std::vector<float> block(kBlockFrames * wav.channels);
  while (const ptrdiff_t frames = wav_read(&wav, block.data(), kBlockFrames)) {
    if (frames < 0) throw std::runtime_error("cannot read the audio");
    stream.feed(block.data(), frames);
  }
  ending.reset();
  writer.get();
} catch (const std::exception& error) {
  fprintf(stderr, "%s\n", error.what());
  return 1;
}
