#include "jobs/file/splitting.h"

#include "audio/conditioner.h"
#include "audio/speech_map.h"

namespace harken {

double find_split(const AudioBlock& block, Network& voice_activity) {
  Conditioner conditioner;
  std::vector<float> samples;
  conditioner.push(block, samples);
  conditioner.flush(samples);
  std::vector<float> scores;
  VoiceActivity(voice_activity).score(samples, scores);
  const SpeechMap speech(scores);
  const std::optional<Pause> pause = speech.longest_pause(0, speech.size());
  return (pause ? pause->middle() : speech.least_speech(0, speech.size())) * kVoiceFrameSeconds;
}

}  // namespace harken
