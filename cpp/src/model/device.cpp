#include "model/device.h"

#include <algorithm>
#include <cctype>

#include "backend/coreml/runner.h"
#include "backend/device/device_backend.h"
#include "backend/onnx/provider.h"
#include "backend/onnx/runner.h"
#include "base/error.h"

namespace harken {
namespace {

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

Device on_provider(const std::string& name, int index = 0) {
  const std::vector<std::string> providers = onnx::available_providers();
  const auto found = std::ranges::find(providers, lower_case(name), lower_case);
  if (found == providers.end()) onnx::refuse_missing_provider(name);
  onnx::check_provider({*found, index});
  // Core ML's provider cannot keep a cache between runs, so it runs only the encoder.
  return {"onnx", *found, index, *found == onnx::kCoreMlProvider};
}

std::shared_ptr<device::Runner> open_runner(const Device& device,
                                            const std::filesystem::path& folder,
                                            const device::Layout& layout, int threads) {
  if (device.runner) return device.runner;
  if (device.target == "coreml") return coreml::open_runner(folder);
  const onnx::Provider provider{device.provider, device.index};
  return device.encoder_only ? onnx::open_encoder_runner(folder, provider, threads)
                             : onnx::open_runner(folder, provider, threads, layout.lanes);
}

}  // namespace

Device find_device(const std::string& name) {
  const std::string plain = lower_case(name);
  // "auto" means the CPU, because no other device has been seen to work yet.
  if (plain == "auto" || plain == "cpu") return {};
  if (plain == "coreml") {
    coreml::check_available();
    return {"coreml"};
  }
  if (plain == "coreml-encoder") return on_provider(onnx::kCoreMlProvider);
  if (plain == "cuda") return on_provider(onnx::kCudaProvider);
  if (plain.starts_with("cuda:") && plain.size() > 5 && plain.size() <= 8 &&
      plain.find_first_not_of("0123456789", 5) == std::string::npos) {
    return on_provider(onnx::kCudaProvider, std::stoi(plain.substr(5)));
  }
  if (plain.ends_with("executionprovider")) return on_provider(name);
  throw Error(ErrorKind::option,
              "device must be auto, cpu, cuda, cuda:N, coreml, coreml-encoder or a provider of "
              "ONNX Runtime such as OpenVINOExecutionProvider, not '" +
                  name + "'");
}

std::filesystem::path target_folder(const std::filesystem::path& bundle,
                                    const std::string& target) {
  return bundle / (target + ".v" + std::to_string(device::kFormat));
}

std::unique_ptr<Backend> open_backend(const Device& device, const std::filesystem::path& bundle,
                                      const Architecture& architecture, int threads,
                                      Profiler& profiler,
                                      const std::function<std::unique_ptr<Backend>()>& open_cpu) {
  if (device.target.empty()) return open_cpu();
  std::unique_ptr<Backend> decoder = device.encoder_only ? open_cpu() : nullptr;
  const std::filesystem::path folder = target_folder(bundle, device.target);
  try {
    const device::Layout layout = device::read_layout(folder, architecture);
    return device::make_backend(open_runner(device, folder, layout, threads), layout, architecture,
                                profiler, std::move(decoder));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::model) throw;
    throw Error(ErrorKind::model, std::string(error.what()) + "; `harken compile MODEL --target " +
                                      device.target + "` makes these files afresh");
  }
}

}  // namespace harken
