#include "backend/onnx/runtime.h"

#include <cstdlib>
#include <mutex>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "base/shared_library.h"

namespace harken::onnx {
namespace {

// Never released: sessions may outlive any static destructor.
const ApiBase* base = nullptr;
Api functions{};
OrtEnv* shared_environment = nullptr;
OrtMemoryInfo* shared_memory = nullptr;

using EntryPoint = const ApiBase* (*)();

// The environment variable must be set before the library loads: DisableTelemetryEvents comes too
// late for the first event.
EntryPoint open_without_telemetry(const std::filesystem::path& library) {
#ifdef _WIN32
  _putenv_s("ORT_DISABLE_TELEMETRY", "1");
#else
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
#endif
  const EntryPoint entry = SharedLibrary(library).find<const ApiBase*()>("OrtGetApiBase");
  if (entry == nullptr) {
    const std::string reason = SharedLibrary::last_error();
    throw Error(ErrorKind::runtime,
                "cannot load ONNX Runtime from " + display(library) + ": " + reason);
  }
  return entry;
}

// ONNX Runtime 1.N is the first to have version N of the table.
void* const* function_table(uint32_t version, const std::string& needed_for) {
  const auto* table = reinterpret_cast<void* const*>(base->get_api(version));
  if (table == nullptr) {
    throw Error(ErrorKind::runtime, needed_for + " needs ONNX Runtime 1." +
                                        std::to_string(version) + " or later, not " +
                                        base->get_version() + "; upgrade it");
  }
  return table;
}

}  // namespace

#define HARKEN_BIND(position, name, ...) \
  bound.name = reinterpret_cast<decltype(bound.name)>(table[position]);

void load_runtime(const std::filesystem::path& library) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (shared_environment != nullptr) return;

  base = open_without_telemetry(library)();
  void* const* table = function_table(kApiVersion, "Harken");
  Api& bound = functions;
  HARKEN_ONNX_FUNCTIONS(HARKEN_BIND)

  shared_memory = get<OrtMemoryInfo*>(api().CreateCpuMemoryInfo, kDeviceAllocator, kDefaultMemory);
  // Failures reach the caller as errors, so logging them as well would only be noise.
  shared_environment = get<OrtEnv*>(api().CreateEnv, kLogFatalOnly, "harken");
  check(api().DisableTelemetryEvents(shared_environment));
}

const Api& api() { return functions; }

PlacementApi placement_api() {
  void* const* table = function_table(kPlacementApiVersion, "this device");
  PlacementApi bound{};
  HARKEN_ONNX_PLACEMENT_FUNCTIONS(HARKEN_BIND)
  return bound;
}

const OrtEnv* environment() {
  if (shared_environment == nullptr) throw Error(ErrorKind::runtime, "ONNX Runtime is not loaded");
  return shared_environment;
}

const OrtMemoryInfo* cpu_memory() { return shared_memory; }

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const Owned<OrtStatus> owned(status);
  const std::string message = api().GetErrorMessage(status);
  throw Error(ErrorKind::model, message.substr(0, message.find_last_not_of(" \n") + 1));
}

}  // namespace harken::onnx
