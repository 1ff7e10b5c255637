#pragma once

// What a device's name stands for, and the back end that runs on it.

#include <filesystem>
#include <memory>
#include <string>

#include "backend/backend.h"
#include "backend/coreml/units.h"
#include "backend/runner.h"
#include "base/profiler.h"
#include "bundle/bundle.h"

namespace harken {

struct Device {
  // The kind of programs that it runs, "onnx" or "coreml". Empty for the CPU, which runs the
  // bundle's own graphs.
  std::string target;
  std::string provider;  // ONNX Runtime's name for it
  int index = 0;         // among CUDA's GPUs
  bool encoder_only = false;
  std::shared_ptr<device::Runner> runner;  // if set, it replaces the platform's runner
  coreml::Units units = coreml::Units::automatic;
};

// Takes the names of docs/devices.md. Throws an error that says what to install if this machine
// cannot use the device. ONNX Runtime must be loaded.
Device find_device(const std::string& name);

// Where a bundle keeps a target's programs.
std::filesystem::path target_folder(const std::filesystem::path& bundle, const std::string& target);

// Calls `open` with the folder of the device's programs and their description, and adds the remedy
// to its errors.
using OpenPrograms = std::function<void(const std::filesystem::path&, const nlohmann::json&)>;
void open_programs(const Device& device, const std::filesystem::path& bundle,
                   const OpenPrograms& open);

std::shared_ptr<device::Runner> open_runner(const Device& device,
                                            const std::filesystem::path& folder, int threads);

}  // namespace harken
