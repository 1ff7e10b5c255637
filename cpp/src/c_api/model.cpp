#include "base/threads.h"
#include "bundle/checksums.h"
#include "c_api/handles.h"
#include "c_api/library.h"
#include "c_api/records.h"
#include "families/registry.h"
#include "profiling/report.h"
#include "profiling/trace.h"

using namespace harken;
using namespace harken::c_api;

namespace {

// docs/sdk.md explains each.
struct LoadOptions {
  int threads = default_threads();
  std::string device = "auto";
  bool verify = true;
  std::filesystem::path drafter_folder = library_folder() / "harken-drafters";
};

LoadOptions parse_load_options(const nlohmann::json& values) {
  LoadOptions options;
  for (const auto& [name, json] : values.items()) {
    const OptionValue value{name, json};
    if (name == "threads") {
      options.threads = value.number(1, kMaxThreads);
    } else if (name == "device") {
      options.device = value.text();
    } else if (name == "verify") {
      options.verify = value.flag();
    } else if (name == "drafter_folder") {
      options.drafter_folder = utf8_path(value.text());
    } else {
      throw Error(ErrorKind::option, "there is no option called " + name + " for loading a model");
    }
  }
  return options;
}

// Some files are opened only when first needed, and the working folder may have changed by then.
std::filesystem::path existing_folder(const std::filesystem::path& path, ErrorKind kind) {
  if (std::error_code failure; !std::filesystem::is_directory(path, failure)) {
    throw Error(kind, "\"" + display(path) + "\" is not a folder");
  }
  return std::filesystem::absolute(path);
}

}  // namespace

void HarkenModel::verify_other_models(const Options& options, const std::function<void()>& poll) {
  for (const std::string& name : {options.drafter, options.hypothesis_model}) {
    const std::filesystem::path bundle = utf8_path(name);
    std::error_code failure;
    if (!verify || name == "auto" || !is_directory(bundle, failure)) continue;
    std::unique_lock lock(mutex);
    if (verified_bundles.contains(name)) continue;
    lock.unlock();
    verify_bundle(bundle, poll);
    lock.lock();
    verified_bundles.insert(name);
  }
}

HarkenError* harken_model_load(const char* bundle, const HarkenOptions* options,
                               HarkenModel** model) {
  return produce(model, [&] {
    const HarkenOptions& given = HarkenOptions::of(options);
    given.refuse_callbacks();
    LoadOptions load = parse_load_options(given.values);
    if (given.values.contains("drafter_folder") && !load.drafter_folder.empty()) {
      load.drafter_folder = existing_folder(load.drafter_folder, ErrorKind::option);
    }
    const auto folder = existing_folder(utf8_path(required(bundle, "bundle")), ErrorKind::model);
    given.poll()();
    load_runtime(nullptr);
    const Device device = find_device(load.device);
    if (load.verify) verify_bundle(folder, given.poll());
    if (load.verify && !device.target.empty()) {
      for (const std::filesystem::path& member : bundles_in(folder)) {
        const auto listing = target_folder(member, device.target) / "device.json";
        // A member that cannot run on the device has no programs.
        if (member == folder || exists(listing)) verify_listed_files(listing, given.poll());
      }
    }

    auto loaded = std::make_unique<HarkenModel>();
    loaded->core = open_model(folder, {load.threads, device, load.drafter_folder});
    loaded->info.emplace(loaded->core->bundle().manifest());
    loaded->verify = load.verify;
    return loaded;
  });
}

const HarkenModelInfo* harken_model_info(const HarkenModel* model) {
  return model && model->info ? &*model->info : nullptr;
}

void harken_model_free(HarkenModel* model) { delete model; }

HarkenError* harken_profile_start(HarkenModel* model) {
  return guarded([&] { required(model, "model")->core->start_profile(false); });
}

HarkenError* harken_profile_start_operators(HarkenModel* model) {
  return guarded([&] { required(model, "model")->core->start_profile(true); });
}

HarkenError* harken_profile_stop(HarkenModel* model, HarkenProfile** profile) {
  return produce(profile, [&] {
    return std::make_unique<ProfileRecord>(required(model, "model")->core->stop_profile());
  });
}

HarkenError* harken_profile_report(const HarkenProfile* profile, char** json) {
  return produce(json, [&] {
    return copy_text(
        profile_report(static_cast<const ProfileRecord*>(required(profile, "profile"))->core()));
  });
}

HarkenError* harken_profile_trace(const HarkenProfile* profile, char** text) {
  return produce(text, [&] {
    std::string trace;
    write_trace(static_cast<const ProfileRecord*>(required(profile, "profile"))->core(),
                [&trace](std::string_view piece) { trace += piece; });
    return copy_text(trace);
  });
}

void harken_profile_free(HarkenProfile* profile) { delete static_cast<ProfileRecord*>(profile); }
