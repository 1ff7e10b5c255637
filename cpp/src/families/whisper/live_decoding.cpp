#include "families/whisper/live_decoding.h"

#include <algorithm>
#include <utility>

#include "families/whisper/frames.h"
#include "families/whisper/language_detection.h"

namespace harken {
namespace {

// A frame's encoding is kept once it has heard this much of what follows it. From small upwards,
// the encoder is most of a pass, so it is kept sooner.
double settled_seconds(const Architecture& architecture) {
  constexpr int kSmallWidth = 768;
  return architecture.width >= kSmallWidth ? 1 : 2.5;
}

// From medium upwards, the full padding would be a third of a pass. Only an utterance's last pass
// confirms words in the final 0.4 s, so only it gets the full padding. An encoder in blocks keeps
// it too, since its frames never attend to the silence cache.
int padding_frames(const WhisperBundle& bundle, bool is_last) {
  const Architecture& architecture = bundle.architecture();
  constexpr int kMediumWidth = 1024;
  constexpr int kShortPadding = 16;  // frames, which is 0.3 s
  const bool is_short =
      architecture.width >= kMediumWidth && !is_last && !architecture.encoder_blocks;
  return is_short ? kShortPadding : encoded_padding(bundle);
}

}  // namespace

int WhisperLiveDecoding::reusable_frames(size_t samples) const {
  const int step = recognizer_.engine().backend().capabilities().reuse_step;
  if (!encoded_ || step == 0 || samples < encoded_samples_) return 0;
  const Architecture& architecture = recognizer_.bundle().architecture();
  const int64_t settled =
      static_cast<int64_t>(encoded_samples_) - to_samples(settled_seconds(architecture));
  int frames = static_cast<int>(std::max<int64_t>(settled, 0) / kFrameSamples);
  // A block never hears what follows it, but for the reach of the convolutions.
  if (const std::optional<EncoderBlocks>& blocks = architecture.encoder_blocks) {
    const int whole = static_cast<int>(encoded_samples_ / kFrameSamples) - 2;
    frames = std::max(frames, whole / blocks->frames * blocks->frames);
  }
  return frames / step * step;
}

// The sample would double the cost of a pass, so it is kept until the audio has doubled. The
// decoder reads the language from it, so it is not kept while that is being told.
bool WhisperLiveDecoding::can_reuse_sample(const WindowShape& shape, size_t samples) const {
  return encoded_ && recognizer_.engine().backend().capabilities().reuse_step > 0 &&
         !has_scored_languages_ && shape.sample.size() > 0 && shape.frames >= encoded_->frames() &&
         samples < 2 * std::max<size_t>(sampled_samples_, kSampleRate);
}

void WhisperLiveDecoding::encode(const AudioSpan& audio, bool is_last, Call& call) {
  if (std::exchange(start_, audio.start) != audio.start) {
    // Positions count from the window's start, so nothing computed still fits.
    analysed_samples_ = 0;
    encoded_.reset();
  }
  audio_ = audio;
  Engine& engine = recognizer_.engine();
  const size_t samples = audio.samples.size();
  {
    const Stage stage(engine.profiler(), "mel");
    // The last mel frames reached past the audio, and are computed again.
    const int64_t whole =
        static_cast<int64_t>(std::min(analysed_samples_, samples)) - LogMel::kFrameSize / 2;
    whisper_bundle(engine).log_mel().extend(
        audio.samples, static_cast<int>(std::max<int64_t>(whole, 0) / LogMel::kHop), energies_);
    analysed_samples_ = samples;
  }
  EncodeOptions options = recognizer_.encoding();
  options.reusable = true;
  options.earlier = encoded_.get();
  // Whoever turns the silence cache off wants the plain model.
  const bool silence_cache = recognizer_.options().silence_cache;
  options.reused = silence_cache ? reusable_frames(samples) : 0;
  WindowShape shape =
      window_shape(engine, samples, silence_cache, padding_frames(recognizer_.bundle(), is_last));
  options.reuses_sample = !is_last && can_reuse_sample(shape, samples);
  // Frames that were kept early have heard little, which harms hard speech. While they are few,
  // they are renewed with the sample, and for the last pass.
  constexpr int kFewFrames = 250;  // 5 s, which is a short utterance
  const bool renews_sample = shape.sample.size() > 0 && !options.reuses_sample;
  if ((is_last || renews_sample) && options.reused <= kFewFrames) options.reused = 0;
  encoded_ =
      call.encode(engine, features_of_energies(engine, energies_, std::move(shape)), options);
  encoded_samples_ = samples;
  if (!options.reuses_sample) sampled_samples_ = samples;
  has_scored_languages_ = false;
}

std::vector<float> WhisperLiveDecoding::score_languages(Call& call) {
  has_scored_languages_ = true;
  return recognizer_.allow_for_accent(
      language_probabilities(recognizer_.engine(), encoded_, recognizer_.settings().languages,
                             call),
      audio_, encoded_, call);
}

std::pair<Verdict, DecodedText> WhisperLiveDecoding::decode(const LiveRequest& request,
                                                            Call& call) {
  const SearchRequest wanted{.audio = request.audio,
                             .encoded = encoded_,
                             .language = request.language,
                             .context = request.context,
                             .word_times = true,
                             .prefix = request.prefix,
                             .expected = request.draft,
                             .is_partial = !request.is_last};
  const std::unique_ptr<Search> search = recognizer_.start(wanted);
  call.decode(*search);
  const Attempt attempt = recognizer_.result_of(*search, wanted);
  Verdict verdict{recognizer_.judge(attempt, request.new_audio, request.expected), attempt.scores};
  if (const auto& languages = recognizer_.settings().languages; languages.size() > 1) {
    verdict.language_probabilities = heard_languages(recognizer_.bundle(), *search, languages);
  }

  DecodedText decoded = recognizer_.read(attempt, wanted);
  if (!decoded.segments.empty() && recognizer_.may_invent_ending(request.audio)) {
    drop_unspoken_ending(decoded.segments.front(), recognizer_.tokenizer(),
                         request.audio.time().end, request.prefix.size());
  }
  return {std::move(verdict), std::move(decoded)};
}

// Half of the positions are the prompt's, and half of the rest are left for new text.
size_t WhisperLiveDecoding::max_prefix_tokens() const {
  return recognizer_.bundle().architecture().text_positions / 4;
}

}  // namespace harken
