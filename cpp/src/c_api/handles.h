#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "c_api/boundary.h"
#include "c_api/records.h"
#include "model/model.h"
#include "options/option_value.h"
#include "options/options.h"
#include "text/unicode.h"

namespace harken::c_api {

inline std::string checked_text(const char* text, const char* name) {
  if (valid_utf8(required(text, name)) != text) {
    throw Error(ErrorKind::option, std::string(name) + " must be UTF-8");
  }
  return text;
}

inline Transcript core_of(const HarkenTranscript* transcript) {
  return static_cast<const TranscriptRecord*>(required(transcript, "transcript"))->core();
}

}  // namespace harken::c_api

struct HarkenCancel {
  std::shared_ptr<std::atomic<bool>> requested = std::make_shared<std::atomic<bool>>(false);
};

struct HarkenOptions {
  // Returns the default options if `options` is null.
  static const HarkenOptions& of(const HarkenOptions* options);

  // Returns a function that throws once cancellation is requested. It may outlive the options.
  std::function<void()> poll() const;
  void refuse_callbacks() const;
  harken::Options parse(harken::OptionUse use) const;

  nlohmann::json values = nlohmann::json::object();
  std::map<std::string, harken::option::KnownSpeaker> known;  // by the names in known_speakers
  std::shared_ptr<const std::atomic<bool>> cancelled;
  std::function<bool(double)> on_progress;
  std::function<bool(const HarkenSegment*)> on_segment;
};

struct HarkenModel {
  // Draft and hypothesis models are bundles too, and are verified as the model's own was.
  void verify_other_models(const harken::Options& options, const std::function<void()>& poll);

  std::shared_ptr<harken::Model> core;
  std::optional<harken::c_api::InfoRecord> info;
  bool verify = true;
  std::mutex mutex;
  std::set<std::string> verified_bundles;
};
