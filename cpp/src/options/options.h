#pragma once

#include <set>
#include <string>
#include <string_view>

#include "options/option_types.h"

namespace harken {

// Where an option applies. Jobs are the server's queue, whose clients may not name files.
enum OptionUse : unsigned {
  kFiles = 1,
  kStreams = 2,
  kJobs = 4,
  kAllUses = kFiles | kStreams | kJobs,
  kAligning = 8,
  kSubtitles = 16,
  kNoFlag = 32,
};

namespace option {
#define HARKEN_OPTION(name, type, ...) using name##_type = decltype(type)::Value;
#include "options/table.inc"
#undef HARKEN_OPTION
}  // namespace option

struct Options {
#define HARKEN_OPTION(name, type, uses, help, ...) option::name##_type name{__VA_ARGS__};
#include "options/table.inc"
#undef HARKEN_OPTION

  std::set<std::string> given;  // the names that the caller set; a fine-tune may decide the rest
  std::string likely_language;  // that of the last dictation, in a stream that dictates

  bool translates() const { return task == "translate"; }
  bool finds_voices() const { return speakers.by == option::Speakers::Value::voices; }
  bool separates_channels() const { return speakers.by == option::Speakers::Value::channels; }
  bool hears_voices() const { return finds_voices() || !known_speakers.empty(); }
  bool labels_speakers() const { return finds_voices() || separates_channels(); }
};

// Reads a JSON object of options, and checks every type and range. Each language binding goes
// through this, so they all accept and refuse the same things.
Options parse_options(std::string_view json, OptionUse use = kFiles);

// The table as a JSON list, for the options that apply to `use`, and with its defaults.
std::string describe_options(OptionUse use);

}  // namespace harken
