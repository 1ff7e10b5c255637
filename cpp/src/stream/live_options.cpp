#include "stream/live_options.h"

#include <algorithm>
#include <array>

#include "audio/conditioner.h"
#include "transcribe/option_value.h"

namespace harken {

LiveOptions parse_live_options(std::string_view json) {
  LiveOptions options;
  const nlohmann::json object = parse_option_object(json);
  for (const auto& [name, given] : object.items()) {
    const OptionValue value{name, given};
    if (name == "sample_rate") {
      options.sample_rate =
          static_cast<int>(value.number<double>(Resampler::kMinRate, Resampler::kMaxRate));
      if (given != options.sample_rate) value.refuse("a whole number");
    } else if (name == "channels") {
      options.channels = value.number(1, Conditioner::kMaxChannels);
    } else if (name == "update_interval") {
      options.update_interval = value.optional(0.05, 30.0);
    } else if (name == "end_silence") {
      options.end_silence = value.number(0.2, 10.0);
    } else if (name == "max_backlog") {
      options.max_backlog = value.number(1.0, 36000.0);
    } else {
      throw Error(ErrorKind::option, "there is no option called " + name);
    }
  }
  if (options.update_interval >= options.max_backlog) {
    throw Error(ErrorKind::option, "max_backlog must be longer than update_interval");
  }
  return options;
}

Options parse_stream_options(std::string_view json) {
  const Options usual{.condition_on_previous_text = true};
  Options options = parse_options(json, usual);
  const std::array<std::pair<const char*, bool>, 7> unsupported{{
      {"beam_size", options.beam_size != 1},
      {"speakers", options.speakers != Options::Speakers::none},
      {"start", options.start != 0},
      {"end", options.end.has_value()},
      {"max_new_tokens", options.max_new_tokens.has_value()},
      {"vad_filter=false", !options.vad_filter},
      {"a first temperature above 0", options.temperature.front() != 0},
  }};
  for (const auto& [name, asked] : unsupported) {
    if (asked) throw Error(ErrorKind::option, std::string("a stream cannot take ") + name);
  }
  options.word_timestamps = true;
  return options;
}

}  // namespace harken
