#pragma once

// Files for the tests and the fuzzers.

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace harken::testing {

// tests/support/builds.py compiles the bundles and decodes the clips, and says where they are.
inline std::filesystem::path fixture(const std::string& name) {
  const char* folder = std::getenv("HARKEN_FIXTURES");
  if (folder == nullptr) throw std::runtime_error("run these through pytest, as tests/run does");
  return std::filesystem::path(folder) / name;
}

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream bytes;
  if (!(bytes << std::ifstream(path, std::ios::binary).rdbuf())) {
    throw std::runtime_error("cannot read " + path.string());
  }
  return std::move(bytes).str();
}

inline std::vector<float> clip(const std::string& name) {
  const std::string bytes = read_file(fixture(name + ".f32"));
  std::vector<float> samples(bytes.size() / sizeof(float));
  std::memcpy(samples.data(), bytes.data(), bytes.size());
  return samples;
}

// A temporary folder among the fixtures, removed by the destructor.
class Scratch {
 public:
  Scratch() : path(fixture("scratch-" + std::to_string(std::random_device()()))) {
    std::filesystem::create_directory(path);
  }
  ~Scratch() {
    std::error_code failure;
    std::filesystem::remove_all(path, failure);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::filesystem::path write(const std::string& name, std::string_view bytes) const {
    std::filesystem::remove(path / name);  // it may be a link to a fixture
    std::ofstream(path / name, std::ios::binary) << bytes;
    return path / name;
  }

  // Makes hard links, since ONNX Runtime refuses weights that a symbolic link puts in another
  // folder.
  void link_files_of(const std::filesystem::path& folder) const {
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder)) {
      std::filesystem::create_hard_link(file, path / file.filename());
    }
  }

  const std::filesystem::path path;
};

}  // namespace harken::testing
