#pragma once

#include <functional>
#include <string>

#include "model/model.h"

namespace harken {

// The members of the model auto, by the names of their folders.
constexpr const char* kFirstModel = "parakeet";
constexpr const char* kSecondModel = "turbo";
constexpr const char* kThirdModel = "small";  // turbo cannot translate

// A fast model writes what it can, and a Whisper model the rest. That one is opened when it is
// first needed, and runs on the first one's turns.
class AutoModel final : public Model {
 public:
  // It may take minutes, and throws if the member cannot be had.
  using FindMember = std::function<std::filesystem::path(const std::string& name)>;
  using OpenMember = std::function<std::shared_ptr<Model>(const std::filesystem::path&)>;

  AutoModel(const std::shared_ptr<Model>& first, LoadSettings settings, FindMember find,
            OpenMember open);

  // Options that the first model cannot obey leave the whole call to one that can.
  std::unique_ptr<Recognizer> open_recognizer(Options options) override;
  std::unique_ptr<Recognizer> open_aligner(Options options) override;
  const Tokenizer& tokenizer_of(const Segment& segment) override;

  Model& second() { return member(kSecondModel); }

 private:
  struct Failure {
    Clock::time_point time;
    std::string message;
  };

  Model& member(const std::string& name);

  std::shared_ptr<Model> first_;
  FindMember find_;
  OpenMember open_;
  std::map<std::string, std::shared_ptr<Model>> members_;
  std::map<std::string, Failure> failures_;  // to find a member
};

}  // namespace harken
