#include "model/device.h"

#include <algorithm>
#include <cctype>
#include <fstream>

#include "backend/coreml/runner.h"
#include "backend/onnx/provider.h"
#include "backend/onnx/runner.h"
#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "text/unicode.h"

namespace harken {
namespace {

Device on_provider(const std::string& name, int index = 0) {
  const std::vector<std::string> providers = onnx::available_providers();
  const auto found = std::ranges::find(providers, lower_case(name), lower_case);
  if (found == providers.end()) onnx::refuse_missing_provider(name);
  onnx::check_provider({*found, index});
  // Core ML's provider cannot keep a cache between runs, so it runs only the encoder.
  return {"onnx", *found, index, *found == onnx::kCoreMlProvider};
}

}  // namespace

Device find_device(const std::string& name) {
  const std::string plain = lower_case(name);
  // "auto" means the CPU, because no other device has been seen to work yet.
  if (plain == "auto" || plain == "cpu") return {};
  constexpr std::string_view kCoreMl = "coreml";
  if (const auto units = plain.starts_with(kCoreMl)
                             ? coreml::parse_units(plain.substr(kCoreMl.size()))
                             : std::nullopt) {
    coreml::check_available();
    return {.target = "coreml", .units = *units};
  }
  if (plain == "coreml-encoder") return on_provider(onnx::kCoreMlProvider);
  if (plain == "cuda") return on_provider(onnx::kCudaProvider);
  if (plain.starts_with("cuda:") && plain.size() > 5 && plain.size() <= 8 &&
      plain.find_first_not_of("0123456789", 5) == std::string::npos) {
    return on_provider(onnx::kCudaProvider, std::stoi(plain.substr(5)));
  }
  if (plain.ends_with("executionprovider")) return on_provider(name);
  throw Error(ErrorKind::option,
              "device must be auto, cpu, cuda, cuda:N, coreml, coreml:ane, coreml:gpu, coreml:cpu, "
              "coreml:all, coreml-encoder or a provider of "
              "ONNX Runtime such as OpenVINOExecutionProvider, not '" +
                  name + "'");
}

std::filesystem::path target_folder(const std::filesystem::path& bundle,
                                    const std::string& target) {
  return bundle / (target + ".v1");  // the version of this name, not of the programs' format
}

std::shared_ptr<device::Runner> open_runner(const Device& device,
                                            const std::filesystem::path& folder, int threads) {
  if (device.runner) return device.runner;
  if (device.target == "coreml") return coreml::open_runner(folder, device.units);
  const onnx::Provider provider{device.provider, device.index};
  return device.encoder_only ? onnx::open_encoder_runner(folder, provider, threads)
                             : onnx::open_runner(folder, provider, threads);
}

void open_programs(const Device& device, const std::filesystem::path& bundle,
                   const OpenPrograms& open) {
  constexpr int kNewestFormat = 2;
  const std::filesystem::path folder = target_folder(bundle, device.target);
  const std::filesystem::path listing = folder / "device.json";
  const std::string remedy =
      "; `harken compile MODEL --target " + device.target + "` makes these files afresh";
  try {
    const auto json = nlohmann::json::parse(std::ifstream(listing), floats_as_null);
    if (const int format = json.at("format"); format > kNewestFormat) {
      throw Error(ErrorKind::model, display(folder) + " has device format " +
                                        std::to_string(format) + ", which needs a newer Harken");
    }
    open(folder, json);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::model) throw;
    throw Error(ErrorKind::model, error.what() + remedy);
  } catch (const nlohmann::json::exception& error) {
    throw Error(ErrorKind::model,
                display(listing) + " is missing or damaged (" + error.what() + ")" + remedy);
  }
}

}  // namespace harken
