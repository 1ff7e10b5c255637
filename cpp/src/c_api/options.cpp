#include <cmath>

#include "c_api/handles.h"
#include "c_api/samples.h"
#include "options/audio_format.h"
#include "speakers/setup.h"

using namespace harken;
using namespace harken::c_api;

namespace {

using Json = nlohmann::json;

template <class Value>
HarkenError* set(HarkenOptions* options, const char* name, Value value) {
  return guarded([&] {
    const std::string key = checked_text(name, "an option's name");
    required(options, "options")->values[key] = value();
  });
}

template <class Argument>
std::function<bool(Argument)> with_user(bool (*callback)(void*, Argument), void* user) {
  if (callback == nullptr) return nullptr;
  return [callback, user](Argument argument) { return callback(user, argument); };
}

void add_known(HarkenOptions& options, const option::KnownSpeaker& speaker) {
  options.known[speaker.name] = speaker;
  Json& names = options.values["known_speakers"] = Json::array();
  for (const auto& [name, known] : options.known) names.push_back(name);
}

}  // namespace

const HarkenOptions& HarkenOptions::of(const HarkenOptions* options) {
  static const HarkenOptions kDefaults;
  return options ? *options : kDefaults;
}

std::function<void()> HarkenOptions::poll() const {
  return [flag = cancelled] {
    if (flag && *flag) throw Error(ErrorKind::cancelled, "the call was cancelled");
  };
}

void HarkenOptions::refuse_callbacks() const {
  if (on_progress || on_segment) {
    throw Error(ErrorKind::option, "callbacks are only for transcribing a recording");
  }
}

Options HarkenOptions::parse(OptionUse use) const {
  Options options = parse_options(values.dump(), use);
  for (option::KnownSpeaker& speaker : options.known_speakers) {
    if (!known.contains(speaker.name)) {
      throw Error(ErrorKind::option, "give known_speakers with harken_options_add_known_speaker");
    }
    speaker = known.at(speaker.name);
  }
  return options;
}

HarkenError* harken_cancel_create(HarkenCancel** cancel) {
  return produce(cancel, [] { return std::make_unique<HarkenCancel>(); });
}

void harken_cancel_request(HarkenCancel* cancel) {
  if (cancel) *cancel->requested = true;
}

void harken_cancel_free(HarkenCancel* cancel) { delete cancel; }

HarkenError* harken_options_create(HarkenOptions** options) {
  return produce(options, [] { return std::make_unique<HarkenOptions>(); });
}

HarkenError* harken_options_set_bool(HarkenOptions* options, const char* name, bool value) {
  return set(options, name, [&] { return value; });
}

HarkenError* harken_options_set_int(HarkenOptions* options, const char* name, int64_t value) {
  return set(options, name, [&] { return value; });
}

HarkenError* harken_options_set_double(HarkenOptions* options, const char* name, double value) {
  return set(options, name, [&] {
    // JSON would store NaN or infinity as null, which turns a threshold off.
    if (!std::isfinite(value)) {
      throw Error(ErrorKind::option, std::string(name) + " must be finite");
    }
    return value;
  });
}

HarkenError* harken_options_set_string(HarkenOptions* options, const char* name,
                                       const char* value) {
  return set(options, name, [&] { return value ? Json(checked_text(value, name)) : Json(); });
}

HarkenError* harken_options_set_json(HarkenOptions* options, const char* name, const char* value) {
  return set(options, name, [&] {
    const std::string text = checked_text(value, name);
    if (!Json::accept(text)) throw Error(ErrorKind::option, std::string(name) + " must be JSON");
    return parse_option_object(R"({"":)" + text + "}").front();
  });
}

HarkenError* harken_options_add_known_speaker(HarkenOptions* options, const char* name,
                                              const float* samples, size_t frames, int sample_rate,
                                              int channels) {
  return guarded([&] {
    const std::string key = checked_text(name, "a speaker's name");
    const AudioFormat format = read_audio_format(sample_rate, channels);
    InterleavedSource source(blocks_of(samples, frames, channels), format);
    add_known(*required(options, "options"), {key, read_known_speaker(source), ""});
  });
}

HarkenError* harken_options_add_voice(HarkenOptions* options, const char* name, const char* voice) {
  return guarded([&] {
    read_voice(required(voice, "voice"));
    add_known(*required(options, "options"), {checked_text(name, "a speaker's name"), {}, voice});
  });
}

HarkenError* harken_options_set_cancel(HarkenOptions* options, const HarkenCancel* cancel) {
  return guarded(
      [&] { required(options, "options")->cancelled = cancel ? cancel->requested : nullptr; });
}

HarkenError* harken_options_on_progress(HarkenOptions* options, HarkenProgressCallback callback,
                                        void* user) {
  return guarded([&] { required(options, "options")->on_progress = with_user(callback, user); });
}

HarkenError* harken_options_on_segment(HarkenOptions* options, HarkenSegmentCallback callback,
                                       void* user) {
  return guarded([&] { required(options, "options")->on_segment = with_user(callback, user); });
}

void harken_options_free(HarkenOptions* options) { delete options; }
