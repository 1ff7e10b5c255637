#include "backend/onnx/provider.h"

#include <array>

#include "base/error.h"
#include "base/files.h"

namespace harken::onnx {
namespace {

constexpr const char* kInstallCuda =
    "run `pip uninstall -y onnxruntime onnxruntime-gpu`, then `pip install "
    "\"onnxruntime-gpu[cuda,cudnn]\"`";

void append_cuda(OrtSessionOptions* options, int index) {
  const std::string gpu = std::to_string(index);
  // By default cuDNN would try every algorithm on each new length.
  const std::array keys{"device_id", "cudnn_conv_algo_search"};
  const std::array values{gpu.c_str(), "HEURISTIC"};
  const auto cuda = create<OrtCUDAProviderOptionsV2>(api().CreateCUDAProviderOptions);
  check(api().UpdateCUDAProviderOptions(cuda.get(), keys.data(), values.data(), keys.size()));
  check(api().SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda.get()));
}

void append_core_ml(OrtSessionOptions* options, const std::filesystem::path& cache) {
  const std::string folder = display(cache);
  // The shapes are static, but RequireStaticInputShapes must stay off: with it, an MLProgram can
  // give wrong results in fp16 on macOS 15 (microsoft/onnxruntime, issue 32569).
  const std::array keys{"ModelFormat", "ModelCacheDirectory"};
  const std::array values{"MLProgram", folder.c_str()};
  check(api().SessionOptionsAppendExecutionProvider(options, "CoreML", keys.data(), values.data(),
                                                    keys.size() - (cache.empty() ? 1 : 0)));
}

void append(OrtSessionOptions* options, const Provider& provider,
            const std::filesystem::path& cache) {
  const std::string& name = provider.name;
  try {
    if (name == kCudaProvider) {
      append_cuda(options, provider.index);
    } else if (name == kCoreMlProvider) {
      append_core_ml(options, cache);
    } else if (name != kCpuProvider) {
      check(
          api().SessionOptionsAppendExecutionProvider(options, name.c_str(), nullptr, nullptr, 0));
    }
  } catch (const Error& error) {
    const std::string remedy =
        name == kCudaProvider
            ? "it needs that NVIDIA GPU, with a driver that `nvidia-smi` shows to have CUDA 13 or "
              "later; if another library is missing, " +
                  std::string(kInstallCuda)
            : "install what it needs, if it is one that can be named, or use another device";
    throw Error(ErrorKind::runtime, "cannot start " + name + " (" + error.what() + "); " + remedy);
  }
}

void check_placement(const Session& session, const std::filesystem::path& graph,
                     const Provider& provider) {
  const PlacementApi placement = placement_api();
  const OrtEpAssignedSubgraph* const* parts = nullptr;
  const auto count =
      get<size_t>(placement.Session_GetEpGraphAssignmentInfo, session.handle(), &parts);
  size_t taken = 0;
  size_t all = 0;
  for (const OrtEpAssignedSubgraph* part : std::span(parts, count)) {
    const OrtEpAssignedNode* const* nodes = nullptr;
    const auto size = get<size_t>(placement.EpAssignedSubgraph_GetNodes, part, &nodes);
    const std::string owner = get<const char*>(placement.EpAssignedSubgraph_GetEpName, part);
    all += size;
    if (owner == provider.name || owner != kCpuProvider) taken += size;
  }
  if (2 * taken >= all) return;
  throw Error(ErrorKind::runtime, provider.name + " takes only " + std::to_string(taken) +
                                      " of the " + std::to_string(all) + " operators of " +
                                      display(graph) + "; use the device cpu");
}

}  // namespace

std::vector<std::string> available_providers() {
  environment();  // throws unless the runtime is loaded
  char** names = nullptr;
  const int count = get<int>(api().GetAvailableProviders, &names);
  std::vector<std::string> providers(names, names + count);
  check(api().ReleaseAvailableProviders(names, count));
  return providers;
}

void refuse_missing_provider(const std::string& name) {
  std::string message = "the installed ONNX Runtime has no " + name + ", only";
  for (const std::string& provider : available_providers()) message += " " + provider;
  message += "; ";
  message += name == kCudaProvider     ? kInstallCuda
             : name == kCoreMlProvider ? "that provider comes with `onnxruntime` on a Mac"
                                       : "replace `onnxruntime` with a build that has it";
  throw Error(ErrorKind::runtime, message);
}

void check_provider(const Provider& provider) {
  placement_api();  // throws if the runtime is too old, before any programs are compiled for it
  append(create<OrtSessionOptions>(api().CreateSessionOptions).get(), provider, {});
}

std::unique_ptr<Session> open_session(const std::filesystem::path& graph, const Provider& provider,
                                      int threads, int mel_frames) {
  auto session = std::make_unique<Session>(graph, threads, [&](OrtSessionOptions* options) {
    check(api().AddSessionConfigEntry(options, "session.record_ep_graph_assignment_info", "1"));
    if (mel_frames > 0) {
      check(api().AddFreeDimensionOverrideByName(options, "mel_frames", mel_frames));
      check(api().AddFreeDimensionOverrideByName(options, "windows", 1));
      check(api().AddFreeDimensionOverrideByName(options, "sampled_rows", mel_frames / 2 - 1));
    }
    // Core ML's provider identifies a cached model by its path alone, so each length needs its own
    // cache.
    append(options, provider, graph.parent_path() / ("compiled-" + std::to_string(mel_frames)));
  });
  check_placement(*session, graph, provider);
  return session;
}

Owned<OrtMemoryInfo> memory_of(const Provider& provider) {
  return create<OrtMemoryInfo>(api().CreateMemoryInfo,
                               provider.name == kCudaProvider ? "Cuda" : "Cpu", kDeviceAllocator,
                               provider.index, kDefaultMemory);
}

}  // namespace harken::onnx
