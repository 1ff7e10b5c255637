#include "backend/coreml/runner.h"

#import <CoreML/CoreML.h>

#include <exception>
#include <map>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace harken::coreml {
namespace {

std::string reason(NSString* cause) { return cause ? cause.UTF8String : "no reason given"; }

[[noreturn]] void fail(const std::string& action, NSString* cause) {
  throw Error(ErrorKind::runtime, "Core ML cannot " + action + ": " + reason(cause));
}

// Runs `work` in an autorelease pool, and converts an Objective-C exception to an Error.
template <class Work>
void guarded(const std::string& action, Work work) {
  std::exception_ptr failure;
  @autoreleasepool {
    try {
      @try {
        work();
      } @catch (NSException* exception) {
        fail(action, exception.reason);
      }
    } catch (const std::exception&) {
      // Rethrown below, because a pool is not drained when an exception leaves it.
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

NSURL* url_of(const std::filesystem::path& folder) {
  return [NSURL fileURLWithFileSystemRepresentation:folder.c_str()
                                        isDirectory:YES
                                      relativeToURL:nil];
}

// An array over the caller's memory.
template <class T>
MLMultiArray* view(const T* values, const std::vector<int64_t>& shape) {
  NSMutableArray<NSNumber*>* sizes = [NSMutableArray array];
  NSMutableArray<NSNumber*>* strides = [NSMutableArray array];
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    [sizes insertObject:@(shape[axis]) atIndex:0];
    [strides insertObject:@(stride) atIndex:0];
  }
  const MLMultiArrayDataType type =
      std::is_same_v<T, float> ? MLMultiArrayDataTypeFloat32 : MLMultiArrayDataTypeInt32;
  NSError* error = nil;
  MLMultiArray* array = [[MLMultiArray alloc] initWithDataPointer:const_cast<T*>(values)
                                                            shape:sizes
                                                         dataType:type
                                                          strides:strides
                                                      deallocator:nil
                                                            error:&error];
  if (!array) fail("take an array", error.localizedDescription);
  return array;
}

// The compiled model is kept beside its package. macOS caches its own, far slower compilation for
// the Neural Engine by that model's path, so the path must stay the same too.
NSURL* compiled_model(const std::filesystem::path& folder, const std::string& program) {
  const std::filesystem::path kept = folder / (program + ".mlmodelc");
  std::error_code ignored;
  if (std::filesystem::exists(kept, ignored)) return url_of(kept);

  const std::filesystem::path package = folder / (program + ".mlpackage");
  NSError* error = nil;
  NSURL* fresh = [MLModel compileModelAtURL:url_of(package) error:&error];
  if (!fresh) fail("compile " + display(package), error.localizedDescription);
  // A move from another volume is a copy, and only the rename after it is atomic.
  const std::filesystem::path partial =
      folder / (std::string(".") + [NSUUID UUID].UUIDString.UTF8String + ".partial");
  if (![NSFileManager.defaultManager moveItemAtURL:fresh toURL:url_of(partial) error:nil]) {
    return fresh;  // the folder is read-only
  }
  std::filesystem::rename(partial, kept, ignored);  // fails if another process was first
  std::filesystem::remove_all(partial, ignored);
  return url_of(kept);
}

API_AVAILABLE(macos(15.0)) MLComputeUnits apple_units(Units units) {
  return units == Units::gpu   ? MLComputeUnitsCPUAndGPU
         : units == Units::cpu ? MLComputeUnitsCPUOnly
         : units == Units::all ? MLComputeUnitsAll
                               : MLComputeUnitsCPUAndNeuralEngine;
}

struct API_AVAILABLE(macos(15.0)) State final : device::Caches {
  MLState* buffers = nil;
};

class API_AVAILABLE(macos(15.0)) CoreMlRunner final : public device::Runner {
 public:
  CoreMlRunner(std::filesystem::path folder, Units units)
      : folder_(std::move(folder)), units_(units) {
    guarded("load " + display(folder_), [this] { model("decoder", 0); });
  }

  std::unique_ptr<device::Caches> new_caches(int /*lanes*/) override {
    auto state = std::make_unique<State>();
    guarded("make a state", [&] { state->buffers = [model("decoder", 0) newState]; });
    return state;
  }

  void run(const device::Run& run) override {
    guarded("run the " + run.program, [&] {
      MLState* state = run.caches ? static_cast<State*>(run.caches)->buffers : nil;
      id<MLFeatureProvider> results = predict(run, run.program == "decoder" ? state : nil);
      for (const device::Output& output : run.outputs) {
        MLMultiArray* result = [results featureValueForName:@(output.name)].multiArrayValue;
        if (!result) fail("find the output", @(output.name));
        [result transferToMultiArray:view(output.values, output.shape)];
      }
      if (run.program != "keys") return;
      for (NSString* name in results.featureNames.allObjects) {
        [state getMultiArrayForStateNamed:name
                                  handler:^(MLMultiArray* buffer) {
                                    [[results featureValueForName:name].multiArrayValue
                                        transferToMultiArray:buffer];
                                  }];
      }
    });
  }

 private:
  id<MLFeatureProvider> predict(const device::Run& run, MLState* state) {
    NSMutableDictionary<NSString*, id>* arrays = [NSMutableDictionary dictionary];
    for (const device::Input& input : run.inputs) {
      const auto* const* floats = std::get_if<const float*>(&input.values);
      MLMultiArray* array = floats ? view(*floats, input.shape)
                                   : view(std::get<const int32_t*>(input.values), input.shape);
      arrays[@(input.name)] = [MLFeatureValue featureValueWithMultiArray:array];
    }
    NSError* error = nil;
    MLDictionaryFeatureProvider* inputs =
        [[MLDictionaryFeatureProvider alloc] initWithDictionary:arrays error:&error];
    if (!inputs) fail("take the inputs", error.localizedDescription);
    MLModel* function = model(run.program, run.frames);
    id<MLFeatureProvider> results = state ? [function predictionFromFeatures:inputs
                                                                  usingState:state
                                                                       error:&error]
                                          : [function predictionFromFeatures:inputs error:&error];
    if (!results) fail("run the " + run.program, error.localizedDescription);
    return results;
  }

  // Each window length is a separate function in the package, loaded when it is first needed.
  MLModel* model(const std::string& program, int frames) {
    if (const auto found = models_.find({program, frames}); found != models_.end()) {
      return found->second;
    }
    NSURL* compiled = compiled_model(folder_, program);
    MLModel* loaded = nil;
    units_.load(program, [&](Units units) -> std::optional<std::string> {
      MLModelConfiguration* configuration = [[MLModelConfiguration alloc] init];
      configuration.computeUnits = apple_units(units);
      if (frames > 0) configuration.functionName = @(("frames_" + std::to_string(frames)).c_str());
      NSError* error = nil;
      loaded = [MLModel modelWithContentsOfURL:compiled configuration:configuration error:&error];
      if (loaded) return std::nullopt;
      return reason(error.localizedDescription);
    });
    models_.emplace(std::pair(program, frames), loaded);
    return loaded;
  }

  std::filesystem::path folder_;
  UnitChoice units_;
  std::map<std::pair<std::string, int>, MLModel*> models_;
};

[[noreturn]] void refuse_old_system() {
  throw Error(ErrorKind::runtime,
              "the device coreml needs macOS 15 or later; until then, try coreml-encoder");
}

}  // namespace

void check_available() {
  if (@available(macOS 15.0, *)) return;
  refuse_old_system();
}

std::unique_ptr<device::Runner> open_runner(const std::filesystem::path& folder, Units units) {
  if (@available(macOS 15.0, *)) {
    return std::unique_ptr<device::Runner>(new CoreMlRunner(folder, units));
  }
  refuse_old_system();
}

}  // namespace harken::coreml
