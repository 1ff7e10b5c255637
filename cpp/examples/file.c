/* Prints a recording's words with their times. */

#include <harken/harken.h>

#include "wav.h"

int main(int argc, char** argv) {
  Wav wav;
  if (argc < 3 || !wav_start(&wav, fopen(argv[2], "rb"))) {
    fprintf(stderr, "usage: %s BUNDLE 16-BIT-WAV [ONNX-RUNTIME]\n", argv[0]);
    return 2;
  }

  HarkenModel* model = NULL;
  HarkenOptions* options = NULL;
  HarkenTranscript* transcript = NULL;
  HarkenError* error = harken_load_runtime(argv[3]); /* NULL looks beside libharken */
  if (!error) error = harken_model_load(argv[1], NULL, &model);
  if (!error) error = harken_options_create(&options);
  if (!error) error = harken_options_set_bool(options, "word_timestamps", true);
  if (!error) {
    error = harken_transcribe_reader(model, wav_read, &wav, wav.rate, wav.channels, options,
                                     &transcript);
  }
  for (size_t i = 0; transcript && i < transcript->segment_count; ++i) {
    const HarkenSegment* segment = transcript->segments[i];
    for (size_t j = 0; j < segment->word_count; ++j) {
      const HarkenWord* word = segment->words[j];
      printf("%.2f\t%.2f\t%s\n", word->start, word->end, word->text);
    }
  }

  const int status = error ? 1 : 0;
  if (error) fprintf(stderr, "%s\n", harken_error_message(error));
  harken_error_free(error);
  harken_transcript_free(transcript);
  harken_options_free(options);
  harken_model_free(model);
  fclose(wav.file);
  return status;
}
