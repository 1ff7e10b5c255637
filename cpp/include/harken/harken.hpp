// Owning types and exceptions over harken.h, whose rules hold here too. Needs C++17.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "harken.h"

namespace harken {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(HarkenErrorKind kind, const char* message) : std::runtime_error(message), kind_(kind) {}
  HarkenErrorKind kind() const { return kind_; }

 private:
  HarkenErrorKind kind_;
};

namespace detail {

struct Free {
  void operator()(char* text) const { harken_text_free(text); }
  void operator()(HarkenCancel* cancel) const { harken_cancel_free(cancel); }
  void operator()(HarkenCues* cues) const { harken_cues_free(cues); }
  void operator()(HarkenLanguages* languages) const { harken_languages_free(languages); }
  void operator()(HarkenError* error) const { harken_error_free(error); }
  void operator()(HarkenModel* model) const { harken_model_free(model); }
  void operator()(HarkenOptions* options) const { harken_options_free(options); }
  void operator()(HarkenProfile* profile) const { harken_profile_free(profile); }
  void operator()(HarkenStream* stream) const { harken_stream_free(stream); }
  void operator()(HarkenTranscript* transcript) const { harken_transcript_free(transcript); }
  void operator()(HarkenUpdate* update) const { harken_update_free(update); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

inline void check(HarkenError* error) {
  const Owned<HarkenError> owned(error);
  if (error) throw Error(harken_error_kind(error), harken_error_message(error));
}

// Calls a function whose last parameter receives its result.
template <class T, class Function, class... Arguments>
Owned<T> make(Function function, Arguments... arguments) {
  T* result = nullptr;
  check(function(arguments..., &result));
  return Owned<T>(result);
}

// An exception from a callback, kept here because it cannot cross the C interface. Callbacks run on
// the caller's thread.
inline std::exception_ptr& thrown() {
  thread_local std::exception_ptr exception;
  return exception;
}

template <class Result, class Body>
Result shielded(Result failure, Body body) noexcept {
  try {
    return body();
  } catch (...) {
    thrown() = std::current_exception();
    return failure;
  }
}

template <class Function, class... Arguments>
Owned<HarkenTranscript> transcribe(Function function, Arguments... arguments) {
  try {
    return make<HarkenTranscript>(function, arguments...);
  } catch (const Error&) {
    if (thrown()) std::rethrow_exception(std::exchange(thrown(), nullptr));
    throw;
  }
}

}  // namespace detail

using Transcript = detail::Owned<HarkenTranscript>;
using Update = detail::Owned<HarkenUpdate>;
using Cues = detail::Owned<HarkenCues>;
using Languages = detail::Owned<HarkenLanguages>;
using Profile = detail::Owned<HarkenProfile>;

inline void load_runtime(const std::string& library) {
  detail::check(harken_load_runtime(library.c_str()));
}

class Cancel {
 public:
  void request() { harken_cancel_request(get()); }
  HarkenCancel* get() const { return handle_.get(); }

 private:
  detail::Owned<HarkenCancel> handle_ = detail::make<HarkenCancel>(harken_cancel_create);
};

class Options {
 public:
  // Takes a bool, a number, text or nullptr.
  template <class T>
  Options& set(const char* name, const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      return checked(harken_options_set_bool(get(), name, value));
    } else if constexpr (std::is_integral_v<T>) {
      return checked(harken_options_set_int(get(), name, static_cast<int64_t>(value)));
    } else if constexpr (std::is_floating_point_v<T>) {
      return checked(harken_options_set_double(get(), name, static_cast<double>(value)));
    } else if constexpr (std::is_convertible_v<T, const char*>) {
      return checked(harken_options_set_string(get(), name, value));
    } else {
      return set(name, std::string(value).c_str());
    }
  }
  Options& set_json(const char* name, const std::string& value) {
    return checked(harken_options_set_json(get(), name, value.c_str()));
  }
  Options& add_known_speaker(const std::string& name, const float* samples, size_t frames,
                             int sample_rate, int channels) {
    return checked(harken_options_add_known_speaker(get(), name.c_str(), samples, frames,
                                                    sample_rate, channels));
  }
  Options& add_voice(const std::string& name, const std::string& voice) {
    return checked(harken_options_add_voice(get(), name.c_str(), voice.c_str()));
  }
  Options& set_cancel(const Cancel& cancel) {
    return checked(harken_options_set_cancel(get(), cancel.get()));
  }

  // An exception from a callback ends the call, which then rethrows it.
  Options& on_progress(std::function<void(double)> callback) {
    progress_ = std::make_unique<decltype(callback)>(std::move(callback));
    const auto call = [](void* user, double seconds) { return invoke(user, seconds); };
    return checked(harken_options_on_progress(get(), call, progress_.get()));
  }
  Options& on_segment(std::function<void(const HarkenSegment&)> callback) {
    segment_ = std::make_unique<decltype(callback)>(std::move(callback));
    const auto call = [](void* user, const HarkenSegment* segment) {
      return invoke<const HarkenSegment&>(user, *segment);
    };
    return checked(harken_options_on_segment(get(), call, segment_.get()));
  }

  HarkenOptions* get() const { return handle_.get(); }

 private:
  template <class Argument>
  static bool invoke(void* callback, Argument argument) {
    return detail::shielded(false, [&] {
      (*static_cast<std::function<void(Argument)>*>(callback))(argument);
      return true;
    });
  }

  Options& checked(HarkenError* error) {
    detail::check(error);
    return *this;
  }

  detail::Owned<HarkenOptions> handle_ = detail::make<HarkenOptions>(harken_options_create);
  std::unique_ptr<std::function<void(double)>> progress_;
  std::unique_ptr<std::function<void(const HarkenSegment&)>> segment_;
};

class Model {
 public:
  // Writes up to `frames` frames, and returns how many: 0 at the end.
  using Reader = std::function<size_t(float* samples, size_t frames)>;

  explicit Model(const std::string& bundle, const Options& options = {})
      : handle_(detail::make<HarkenModel>(harken_model_load, bundle.c_str(), options.get())) {}

  Transcript transcribe(const float* samples, size_t frames, int sample_rate, int channels,
                        const Options& options = {}) const {
    return detail::transcribe(harken_transcribe, get(), samples, frames, sample_rate, channels,
                              options.get());
  }
  Transcript transcribe(Reader reader, int sample_rate, int channels,
                        const Options& options = {}) const {
    return detail::transcribe(harken_transcribe_reader, get(), read, &reader, sample_rate, channels,
                              options.get());
  }

  Transcript align(const float* samples, size_t frames, int sample_rate, int channels,
                   const std::string& text, const Options& options = {}) const {
    return detail::transcribe(harken_align, get(), samples, frames, sample_rate, channels,
                              text.c_str(), options.get());
  }
  Transcript align(Reader reader, int sample_rate, int channels, const std::string& text,
                   const Options& options = {}) const {
    return detail::transcribe(harken_align_reader, get(), read, &reader, sample_rate, channels,
                              text.c_str(), options.get());
  }

  const HarkenModelInfo& info() const { return *harken_model_info(get()); }

  Languages detect_language(const float* samples, size_t frames, int sample_rate, int channels,
                            const Options& options = {}) const {
    return detail::make<HarkenLanguages>(harken_detect_language, get(), samples, frames,
                                         sample_rate, channels, options.get());
  }

  Transcript label_speakers(const float* samples, size_t frames, int sample_rate, int channels,
                            const HarkenTranscript& transcript, const Options& options = {}) const {
    return detail::make<HarkenTranscript>(harken_label_speakers, get(), samples, frames,
                                          sample_rate, channels, &transcript, options.get());
  }

  std::string measure_voice(const float* samples, size_t frames, int sample_rate, int channels,
                            const Options& options = {}) const {
    return detail::make<char>(harken_measure_voice, get(), samples, frames, sample_rate, channels,
                              options.get())
        .get();
  }

  void start_profile(bool operators = false) const {
    detail::check((operators ? harken_profile_start_operators : harken_profile_start)(get()));
  }
  Profile stop_profile() const { return detail::make<HarkenProfile>(harken_profile_stop, get()); }

  HarkenModel* get() const { return handle_.get(); }

 private:
  static ptrdiff_t read(void* reader, float* samples, size_t frames) {
    return detail::shielded(ptrdiff_t{-1}, [&] {
      return static_cast<ptrdiff_t>((*static_cast<Reader*>(reader))(samples, frames));
    });
  }

  detail::Owned<HarkenModel> handle_;
};

class Stream {
 public:
  Stream(const Model& model, int sample_rate, int channels, const Options& options = {})
      : handle_(detail::make<HarkenStream>(harken_stream_open, model.get(), sample_rate, channels,
                                           options.get())) {}

  void feed(const float* samples, size_t frames) {
    detail::check(harken_stream_feed(get(), samples, frames));
  }
  void end() { detail::check(harken_stream_end(get())); }
  // Null after the timeout, or once the stream is finished.
  Update next(double timeout = -1) {
    return detail::make<HarkenUpdate>(harken_stream_next, get(), timeout);
  }
  bool finished() const { return harken_stream_finished(get()); }
  void set_hotwords(const std::vector<std::string>& terms) {
    std::vector<const char*> texts;
    texts.reserve(terms.size());
    for (const std::string& term : terms) texts.push_back(term.c_str());
    detail::check(harken_stream_set_hotwords(get(), texts.data(), texts.size()));
  }

  double backlog() const { return harken_stream_backlog(get()); }
  double interval() const { return harken_stream_interval(get()); }
  Update update() { return detail::make<HarkenUpdate>(harken_stream_update, get()); }
  Update finish() { return detail::make<HarkenUpdate>(harken_stream_finish, get()); }

  HarkenStream* get() const { return handle_.get(); }

 private:
  detail::Owned<HarkenStream> handle_;
};

inline std::string subtitles(const HarkenSegment* const* segments, size_t count, const char* format,
                             const Options& options = {}) {
  return detail::make<char>(harken_subtitles, segments, count, format, options.get()).get();
}

inline Cues cues(const HarkenSegment* const* segments, size_t count, const Options& options = {}) {
  return detail::make<HarkenCues>(harken_cues, segments, count, options.get());
}

inline Transcript correct(const HarkenTranscript& transcript, size_t segment, const char* text,
                          const char* speaker_name = nullptr) {
  return detail::make<HarkenTranscript>(harken_transcript_correct, &transcript, segment, text,
                                        speaker_name);
}

inline std::string to_json(const HarkenTranscript& transcript) {
  return detail::make<char>(harken_transcript_to_json, &transcript).get();
}

inline Transcript from_json(const char* json) {
  return detail::make<HarkenTranscript>(harken_transcript_from_json, json);
}

inline std::string report(const HarkenProfile& profile) {
  return detail::make<char>(harken_profile_report, &profile).get();
}

inline std::string trace(const HarkenProfile& profile) {
  return detail::make<char>(harken_profile_trace, &profile).get();
}

}  // namespace v1
}  // namespace harken
