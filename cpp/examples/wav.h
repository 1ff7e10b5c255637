/* Just enough to read 16-bit WAV. An app would use its platform's decoder and microphone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

typedef struct Wav {
  FILE* file;
  int rate;
  int channels;
  uint64_t bytes_left;
} Wav;

static uint32_t wav_number(FILE* file, int bytes) {
  uint32_t number = 0;
  for (int i = 0; i < bytes; ++i) number |= (uint32_t)(getc(file) & 0xFF) << (8 * i);
  return number;
}

/* Reads up to the first sample. */
static bool wav_start(Wav* wav, FILE* file) {
  char name[12];
  uint32_t bits = 0;
  if (!file) return false;
#ifdef _WIN32
  _setmode(_fileno(file), _O_BINARY);
#endif
  if (fread(name, 12, 1, file) != 1 || memcmp(name + 8, "WAVE", 4) != 0) return false;
  wav->file = file;
  while (fread(name, 4, 1, file) == 1) {
    uint64_t size = wav_number(file, 4);
    if (memcmp(name, "data", 4) == 0) {
      wav->bytes_left = size == 0 || size >= 0x7F000000 ? UINT64_MAX : size; /* from a pipe */
      return bits == 16 && wav->channels > 0;
    }
    if (memcmp(name, "fmt ", 4) == 0 && size >= 16) {
      wav->channels = (int)(wav_number(file, 4) >> 16);
      wav->rate = (int)wav_number(file, 4);
      wav_number(file, 4);
      bits = wav_number(file, 4) >> 16;
      size -= 16;
    }
    for (size += size % 2; size > 0 && getc(file) != EOF;) --size;
  }
  return false;
}

/* A HarkenReadCallback. */
static ptrdiff_t wav_read(void* user, float* samples, size_t frames) {
  Wav* wav = (Wav*)user;
  size_t count = 0;
  for (; count < frames * wav->channels && wav->bytes_left >= 2; wav->bytes_left -= 2) {
    const int16_t sample = (int16_t)wav_number(wav->file, 2);
    if (ferror(wav->file)) return -1;
    if (feof(wav->file)) break;
    samples[count++] = (float)sample / 32768;
  }
  return (ptrdiff_t)(count / wav->channels);
}
