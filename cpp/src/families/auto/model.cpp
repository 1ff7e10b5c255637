#include "families/auto/model.h"

#include <algorithm>

#include "families/auto/recognizer.h"
#include "text/languages.h"

namespace harken {
namespace {

// It has the first model's files, and what its members can do together.
std::unique_ptr<Bundle> bundle_over(const Bundle& first) {
  Manifest manifest = first.manifest();
  manifest.name = manifest.family = "auto";
  manifest.languages.clear();
  for (std::string& code : language_codes()) manifest.languages.push_back({std::move(code)});
  manifest.translates = manifest.detects_language = true;
  return std::make_unique<Bundle>(first.folder(), std::move(manifest));
}

// With only those languages that the model has. Nullopt if it has none of the call's.
std::optional<Options> within_languages(Options options, const Manifest& manifest) {
  const auto is_unknown = [&](const std::string& name) {
    return !std::ranges::count(manifest.languages, language_code(name), &Language::code);
  };
  if (options.language
          ? is_unknown(*options.language)
          : !options.languages.empty() && std::ranges::all_of(options.languages, is_unknown)) {
    return std::nullopt;
  }
  std::erase_if(options.languages, is_unknown);
  options.main_language.reset();
  return options;
}

}  // namespace

AutoModel::AutoModel(const std::shared_ptr<Model>& first, LoadSettings settings, FindMember find,
                     OpenMember open)
    : Model(bundle_over(first->bundle()), std::move(settings), first),
      first_(first),
      find_(std::move(find)),
      open_(std::move(open)) {}

Model& AutoModel::member(const std::string& name) {
  std::unique_lock lock(extras_mutex_);
  if (members_.contains(name)) return *members_[name];
  // Without a network, each try may take until a timeout.
  constexpr double kSecondsBetweenTries = 60;
  if (const auto failed = failures_.find(name);
      failed != failures_.end() &&
      seconds_between(failed->second.time, Clock::now()) < kSecondsBetweenTries) {
    throw Error(ErrorKind::model, failed->second.message);
  }
  // Unlocked, since calls that do not need it must go on during a download.
  lock.unlock();
  std::filesystem::path folder;
  try {
    folder = find_(name);
  } catch (const Error& error) {
    lock.lock();
    if (error.kind() == ErrorKind::model) failures_[name] = {Clock::now(), error.what()};
    throw;
  }
  lock.lock();
  if (members_.contains(name)) return *members_[name];
  std::shared_ptr<Model> model = open_(folder);
  adopt(model, name + "_");
  if (name == kSecondModel) bundle().tokenizer().append(model->bundle().tokenizer());
  return *(members_[name] = std::move(model));
}

std::unique_ptr<Recognizer> AutoModel::open_recognizer(Options options) {
  // Before any download, this refuses a language that no member has.
  const Settings checked(*this, options);
  if (options.translates()) return member(kThirdModel).open_recognizer(std::move(options));
  // Ids of tokens mean what they do in Whisper.
  const bool has_ids = options.suppress_tokens != Options().suppress_tokens;
  const std::optional<Options> for_first = within_languages(options, first_->bundle().manifest());
  auto first = for_first && !has_ids ? first_->open_recognizer(*for_first) : nullptr;
  const auto can_write = [&](const Language& language) { return first->writes(language); };
  if (!first || first->settings().ignores_options ||
      std::ranges::none_of(first->settings().languages, can_write)) {
    return second().open_recognizer(std::move(options));
  }
  return std::make_unique<AutoRecognizer>(*this, std::move(first), std::move(options));
}

// Matching a known text needs no exact words, so the first model's doubts are no reason to wait.
std::unique_ptr<Recognizer> AutoModel::open_aligner(Options options) {
  std::unique_ptr<Recognizer> recognizer = open_recognizer(options);
  if (!options.language || &recognizer->model() != this) return recognizer;
  return first_->open_recognizer(std::move(options));
}

// Whisper's sizes share their text tokens, so any that is open will do.
const Tokenizer& AutoModel::tokenizer_of(const Segment& segment) {
  const std::string& writer = segment.scores.model;
  if (writer == first_->bundle().manifest().name) return first_->bundle().tokenizer();
  if (const std::scoped_lock lock(extras_mutex_); !members_.empty()) {
    return members_.begin()->second->bundle().tokenizer();
  }
  return member(writer.ends_with(kSecondModel) ? kSecondModel : kThirdModel).bundle().tokenizer();
}

}  // namespace harken
