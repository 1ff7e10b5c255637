#include "model/device.h"

#include <algorithm>
#include <cctype>

#include "backend/coreml/runner.h"
#include "backend/cpu/transducer_backend.h"
#include "backend/cpu/whisper_backend.h"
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
  if (device.target == "coreml") return coreml::open_runner(folder, device.units);
  const onnx::Provider provider{device.provider, device.index};
  return device.encoder_only ? onnx::open_encoder_runner(folder, provider, threads)
                             : onnx::open_runner(folder, provider, threads, layout.lanes);
}

// Calls `open` with the folder of the device's programs, and adds the remedy to its errors.
template <class Open>
auto open_programs(const Device& device, const Bundle& bundle, Open open) {
  try {
    return open(target_folder(bundle.folder(), device.target));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::model) throw;
    throw Error(ErrorKind::model, std::string(error.what()) + "; `harken compile MODEL --target " +
                                      device.target + "` makes these files afresh");
  }
}

std::unique_ptr<Backend> open_whisper(const Device& device, const Bundle& bundle, int threads,
                                      Profiler& profiler) {
  const Architecture& shape = bundle.architecture();
  const PaddingKind padding = bundle.whisper().padding;
  std::unique_ptr<Backend> on_cpu;
  if (device.target.empty() || device.encoder_only) {
    on_cpu = open_whisper_backend(bundle.folder(), shape, padding, bundle.silence_file(), threads,
                                  profiler);
  }
  if (device.target.empty()) return on_cpu;
  return open_programs(device, bundle, [&](const std::filesystem::path& folder) {
    const device::Layout layout = device::read_layout(folder, shape, padding);
    return device::make_backend(open_runner(device, folder, layout, threads), layout, shape,
                                profiler, std::move(on_cpu));
  });
}

// Null on the CPU. A transducer's other networks are so small that they always stay there.
std::unique_ptr<onnx::Session> open_transducer_encoder(const Device& device, const Bundle& bundle,
                                                       int threads) {
  if (device.target.empty()) return nullptr;
  if (device.target != "onnx" || device.encoder_only) {
    throw Error(ErrorKind::option,
                std::string("the device ") + (device.encoder_only ? "coreml-encoder" : "coreml") +
                    " cannot run " + bundle.manifest().name +
                    "; use the device cpu or cuda, or a Whisper model such as turbo");
  }
  return open_programs(device, bundle, [&](const std::filesystem::path& folder) {
    device::check_format(folder);
    return onnx::open_session(folder / "encoder.onnx", {device.provider, device.index}, threads);
  });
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

std::unique_ptr<Backend> open_backend(const Device& device, const Bundle& bundle, int threads,
                                      Profiler& profiler) {
  const TransducerShape* shape = bundle.transducer();
  if (shape == nullptr) return open_whisper(device, bundle, threads, profiler);
  return open_transducer_backend(bundle.folder(), *shape, threads, profiler,
                                 open_transducer_encoder(device, bundle, threads));
}

}  // namespace harken
