#pragma once

// Which of a Mac's processors Core ML may use, and what happens if a program does not load on one.

#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace harken::coreml {

// All of them include the CPU. `automatic` is the Neural Engine, or else the GPU.
enum class Units { automatic, neural_engine, gpu, cpu, all };

// From what follows "coreml" in a device's name.
inline std::optional<Units> parse_units(std::string_view suffix) {
  if (suffix.empty()) return Units::automatic;
  if (suffix == ":ane") return Units::neural_engine;
  if (suffix == ":gpu") return Units::gpu;
  if (suffix == ":cpu") return Units::cpu;
  if (suffix == ":all") return Units::all;
  return std::nullopt;
}

// Programs with states are known to fail on some Neural Engines, and to work on the same Mac's GPU.
class UnitChoice {
 public:
  using Notify = std::function<void(const std::string&)>;
  // Loads a program on these units, and returns why it could not.
  using Attempt = std::function<std::optional<std::string>(Units)>;

  // Programs load at any time, outside a call that could carry a warning, hence standard error.
  explicit UnitChoice(Units asked, Notify notify = print)
      : asked_(asked), notify_(std::move(notify)) {}

  void load(const std::string& program, const Attempt& attempt) const {
    const bool may_fall_back = asked_ == Units::automatic;
    const std::optional<std::string> fault = attempt(may_fall_back ? Units::neural_engine : asked_);
    if (!fault) return;
    const std::string start = "Core ML cannot load the " + program;
    if (!may_fall_back) {
      throw Error(ErrorKind::runtime,
                  start + " (" + *fault + "); try the device coreml, coreml:cpu or cpu");
    }
    if (const std::optional<std::string> second = attempt(Units::gpu)) {
      throw Error(ErrorKind::runtime, start + " on the Neural Engine (" + *fault +
                                          ") or the GPU (" + *second +
                                          "); try the device coreml:cpu or cpu");
    }
    notify_(start + " on the Neural Engine (" + *fault +
            "), so it runs on the GPU; the device coreml:gpu goes there at once");
  }

 private:
  static void print(const std::string& message) {
    static_cast<void>(std::fputs(("harken: warning: " + message + "\n").c_str(), stderr));
  }

  Units asked_;
  Notify notify_;
};

}  // namespace harken::coreml
