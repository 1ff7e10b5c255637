// Takes the place of runner.mm in a build without Core ML.

#ifndef HARKEN_COREML

#include "backend/coreml/runner.h"
#include "base/error.h"

namespace harken::coreml {

void check_available() {
  throw Error(ErrorKind::runtime,
              "this build of Harken has no Core ML; the device coreml needs macOS 15 or later, and "
              "Harken installed there with the command-line tools of Xcode 16 or later");
}

std::unique_ptr<device::Runner> open_runner(const std::filesystem::path& /*folder*/,
                                            Units /*units*/) {
  check_available();
  return nullptr;
}

}  // namespace harken::coreml

#endif
