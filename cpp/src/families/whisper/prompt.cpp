#include "families/whisper/prompt.h"

#include <algorithm>

namespace harken {

size_t context_room(const WhisperBundle& bundle) {
  return bundle.architecture().text_positions / 2 - 1;
}

Prompt build_prompt(const WhisperBundle& bundle, const PromptParts& parts) {
  const Vocabulary& vocabulary = bundle.vocabulary();
  const size_t context = std::min(parts.context.size(), context_room(bundle));

  Prompt prompt;
  std::vector<int>& tokens = prompt.tokens;
  if (context > 0) tokens.push_back(vocabulary.previous);
  std::ranges::copy(parts.context.last(context), std::back_inserter(tokens));
  prompt.start_index = static_cast<int>(tokens.size());
  tokens.push_back(vocabulary.start);
  if (parts.language) {
    tokens.push_back(*parts.language);
    tokens.push_back(parts.translate ? vocabulary.translate : vocabulary.transcribe);
  }
  if (!parts.timestamps) tokens.push_back(vocabulary.no_timestamps);
  return prompt;
}

}  // namespace harken
