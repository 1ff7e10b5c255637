#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace harken {

// docs/python.md explains each option. An empty threshold turns its guard off.
struct Options {
  std::optional<std::string> language;  // detected if empty
  std::vector<std::string> languages;   // the candidates for detection; all if empty
  bool multilingual = false;            // detect it for each utterance
  bool translate = false;
  bool task_is_given = false;  // if not, the model's default decides `translate`

  std::vector<double> temperature{0, 0.2, 0.4, 0.6, 0.8, 1};
  int beam_size = 1;
  int best_of = 5;
  double patience = 1;
  std::optional<double> length_penalty;
  int64_t seed = 0;

  std::string initial_prompt;
  std::vector<std::string> hotwords;
  bool condition_on_previous_text = false;
  std::vector<int> suppress_tokens{-1};  // -1 stands for the checkpoint's own list
  bool without_timestamps = false;
  std::optional<int> max_new_tokens;

  std::optional<double> compression_ratio_threshold = 2.4;
  std::optional<double> logprob_threshold = -1;
  std::optional<double> no_speech_threshold = 0.6;
  std::optional<double> compression_ratio_hallucination_threshold = 4;

  bool vad_filter = true;
  bool silence_cache = true;
  bool word_timestamps = false;

  enum class Speakers { none, voices, channels };
  Speakers speakers = Speakers::none;
  int min_speakers = 1;
  int max_speakers = 20;
  std::string speaker_model;  // a file; the bundle's if empty

  // "auto", a drafter's file, the bundle of a draft model, or empty for none.
  std::string drafter = "auto";
  std::string draft_text;
  int batch_size = 8;
  double start = 0;
  std::optional<double> end;
  bool urgent = false;

  bool operator==(const Options&) const = default;
};

// Reads a JSON object of options under their public names, and checks every type and range. Each
// language binding goes through this, so they all accept and refuse the same things.
Options parse_options(std::string_view json, Options options = {});

}  // namespace harken
