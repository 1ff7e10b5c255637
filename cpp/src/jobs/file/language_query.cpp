#include "jobs/file/language_query.h"

#include <algorithm>

#include "jobs/file/recording.h"
#include "recognition/recognizer.h"

namespace harken {

std::vector<std::pair<std::string, double>> detect_language(Model& model, Options options,
                                                            std::unique_ptr<AudioSource> source,
                                                            std::function<void()> poll) {
  model.engine().check_process();
  const auto recognizer = model.open_recognizer(std::move(options));
  if (recognizer->settings().languages.front().code.empty()) {
    throw Error(ErrorKind::option, model.bundle().manifest().name +
                                       " does not say which language it hears; small and turbo do");
  }
  Call call(model.engine(), kFirstWindow, std::move(poll));
  Recording recording(*recognizer, nullptr, std::move(source));
  const LanguageTracker* votes = recording.detect_language(call);
  std::vector<std::pair<std::string, double>> shares;
  if (!votes) return shares;
  for (const Language& language : recognizer->settings().languages) {
    shares.emplace_back(language.code, votes->share(language));
  }
  std::ranges::stable_sort(shares, std::greater(), [](const auto& share) { return share.second; });
  return shares;
}

}  // namespace harken
