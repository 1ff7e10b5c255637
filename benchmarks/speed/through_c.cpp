// Runs libharken for interfaces.py. A job is lines of input: "path PATH", "option NAME JSON" and
// "text TEXT" to align, and last "run THREADS". A line of output follows when it is done.

#include <atomic>
#include <harken/harken.hpp>
#include <iostream>
#include <thread>
#include <vector>

#include "wav.h"

namespace {

struct Job {
  std::vector<std::string> paths;
  harken::Options options;
  std::string text;
};

void transcribe(const harken::Model& model, const std::string& path, const Job& job) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(fopen(path.c_str(), "rb"), fclose);
  Wav wav{};
  if (!wav_start(&wav, file.get())) throw std::runtime_error(path + " is not a 16-bit WAV file");
  const auto read = [&wav](float* samples, size_t frames) {
    return static_cast<size_t>(wav_read(&wav, samples, frames));
  };
  if (job.text.empty()) {
    model.transcribe(read, wav.rate, wav.channels, job.options);
  } else {
    model.align(read, wav.rate, wav.channels, job.text, job.options);
  }
}

void run(const harken::Model& model, const Job& job, int threads) {
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> callers(threads);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (size_t i = next++; i < job.paths.size(); i = next++)
        transcribe(model, job.paths[i], job);
    });
  }
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  harken::load_runtime(argv[1]);
  const harken::Model model(
      argv[2], harken::Options().set("threads", std::stoi(argv[3])).set("drafter_folder", argv[4]));
  Job job;
  for (std::string kind, name, value; std::cin >> kind;) {
    if (kind == "option") std::cin >> name;
    std::getline(std::cin >> std::ws, value);
    if (kind == "option") job.options.set_json(name.c_str(), value);
    if (kind == "path") job.paths.push_back(value);
    if (kind == "text") job.text = value;
    if (kind != "run") continue;
    run(model, std::exchange(job, {}), std::stoi(value));
    std::cout << "done\n" << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
