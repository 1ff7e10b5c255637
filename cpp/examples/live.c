/* Prints the text of a WAV on standard input as it is confirmed. */

#include <harken/harken.h>

#include "wav.h"

enum { kBlockFrames = 256, kMaxChannels = 64 };

static HarkenError* show(HarkenStream* stream, bool is_last) {
  HarkenUpdate* update = NULL;
  HarkenError* error =
      is_last ? harken_stream_finish(stream, &update) : harken_stream_update(stream, &update);
  if (update) printf("%s%s", update->confirmed, update->utterance_ended ? "\n" : "");
  fflush(stdout);
  harken_update_free(update);
  return error;
}

int main(int argc, char** argv) {
  Wav wav;
  if (argc != 2 || !wav_start(&wav, stdin)) {
    fprintf(stderr, "usage: arecord -f S16_LE -r 16000 | %s BUNDLE\n", argv[0]);
    return 2;
  }

  HarkenModel* model = NULL;
  HarkenStream* stream = NULL;
  HarkenError* error = harken_model_load(argv[1], NULL, &model);
  if (!error) error = harken_stream_open(model, wav.rate, wav.channels, NULL, &stream);

  /* The pipe holds the audio during an update. live.cpp feeds from another thread instead. */
  static float block[kBlockFrames * kMaxChannels];
  ptrdiff_t frames = 0;
  while (!error && (frames = wav_read(&wav, block, kBlockFrames)) > 0) {
    error = harken_stream_feed(stream, block, (size_t)frames);
    if (!error && harken_stream_backlog(stream) >= harken_stream_interval(stream)) {
      error = show(stream, false);
    }
  }
  if (!error) error = show(stream, true);

  const int status = error || frames < 0 ? 1 : 0;
  if (status)
    fprintf(stderr, "%s\n", error ? harken_error_message(error) : "cannot read the audio");
  harken_error_free(error);
  harken_stream_free(stream);
  harken_model_free(model);
  return status;
}
