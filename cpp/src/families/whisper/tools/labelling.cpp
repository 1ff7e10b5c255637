#include "families/whisper/tools/labelling.h"

#include <algorithm>

#include "audio/speech_map.h"
#include "families/whisper/language_detection.h"
#include "families/whisper/recognizer.h"
#include "families/whisper/window_features.h"

namespace harken {
namespace {

const Language& likeliest_language(const WhisperRecognizer& recognizer,
                                   std::shared_ptr<const EncodedAudio> audio, Call& call) {
  const std::vector<Language>& languages = recognizer.settings().languages;
  if (languages.size() == 1) return languages.front();
  const std::vector<float> probabilities =
      language_probabilities(recognizer.engine(), std::move(audio), languages, call);
  return languages[std::ranges::max_element(probabilities) - probabilities.begin()];
}

std::optional<Label> label_of(const WhisperRecognizer& recognizer, const SearchRequest& request,
                              const Search& search, Call& call) {
  const Attempt attempt = recognizer.result_of(search, request);
  if (recognizer.judge(attempt, request.audio, Expectation::speech) != Fault::none ||
      is_improbable(attempt, recognizer.options())) {
    return std::nullopt;
  }
  const DecodedText decoded = recognizer.read(attempt, request);
  if (decoded.segments.empty() || !decoded.gaps.empty()) return std::nullopt;

  Label label{request.language.code, request.encoded};
  for (const DecodedToken& token : attempt.hypothesis.tokens) label.tokens.push_back(token.id);
  label.predictions = teacher_force(recognizer.engine(), request.encoded,
                                    recognizer.prompt_for(request).tokens, label.tokens, call);
  label.predictions.logits = std::vector<float>();
  return label;
}

}  // namespace

std::vector<std::optional<Label>> label_windows(WhisperModel& model, Options options,
                                                std::span<const std::span<const float>> windows,
                                                Call& call) {
  options.temperature = {0};
  options.drafter.clear();
  const WhisperRecognizer recognizer(model, std::move(options));
  std::vector<std::vector<float>> speech(windows.size());
  std::vector<std::optional<SearchRequest>> requests(windows.size());
  std::vector<std::unique_ptr<Search>> searches(windows.size());
  std::vector<Task*> running;
  for (size_t i = 0; i < windows.size(); ++i) {
    VoiceActivity(model.voice_activity()).score(windows[i], speech[i]);
    if (SpeechMap(speech[i]).level() == Speech::none) continue;
    const auto audio =
        encode_window(call, windows[i], recognizer.options().silence_cache, {.keep_states = true});
    searches[i] = recognizer.start(
        requests[i].emplace(SearchRequest{.audio = {0, windows[i], speech[i]},
                                          .encoded = audio,
                                          .language = likeliest_language(recognizer, audio, call),
                                          .timestamps = !recognizer.options().without_timestamps}));
    running.push_back(searches[i].get());
  }
  while (!running.empty()) {
    call.decode(running);
    std::erase_if(running, [](const Task* task) { return task->done(); });
  }

  std::vector<std::optional<Label>> labels(windows.size());
  for (size_t i = 0; i < windows.size(); ++i) {
    if (const auto& request = requests[i])
      labels[i] = label_of(recognizer, *request, *searches[i], call);
  }
  return labels;
}

}  // namespace harken
