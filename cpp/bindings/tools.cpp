// What the compiler, training, evaluation and the drop-in need of the core beyond transcribing.

#include <map>

#include "audio/conditioner.h"
#include "audio/speech_map.h"
#include "backend/onnx/onnx_network.h"
#include "bindings.h"
#include "families/parakeet/features.h"
#include "families/registry.h"
#include "families/whisper/cpu/sample_planning.h"
#include "families/whisper/tools/labelling.h"
#include "families/whisper/tools/padding_check.h"
#include "families/whisper/tools/silence_building.h"
#include "families/whisper/window_features.h"

namespace harken::python {
namespace {

Samples condition(const std::vector<Samples>& blocks, int rate) {
  Conditioner conditioner;
  std::vector<float> mono;
  for (const Samples& block : blocks) {
    conditioner.push({span_of(block), static_cast<int>(block.shape(0)), rate}, mono);
  }
  conditioner.flush(mono);
  return Samples(std::ssize(mono), mono.data());
}

// Opening one takes as long as scoring several seconds. The GIL guards the map, which is never
// freed, since ONNX Runtime may be gone by then.
Network& kept_detector(const std::filesystem::path& file) {
  static auto& kept = *new std::map<std::filesystem::path, std::unique_ptr<Network>>;
  std::unique_ptr<Network>& network = kept[file];
  if (!network) network = open_network(file, 1);
  return *network;
}

std::vector<float> score_speech(const std::filesystem::path& detector, const Samples& samples,
                                double threshold) {
  constexpr size_t kBatch = voice_frames(8) * kVoiceFrame;
  const std::span<const float> audio = span_of(samples);
  const std::function<void()> poll = interrupt_poll(py::none());
  VoiceActivity activity(kept_detector(detector), threshold);
  const py::gil_scoped_release release;
  std::vector<float> scores;
  for (size_t first = 0; first < audio.size(); first += kBatch) {
    poll();
    activity.score(audio.subspan(first, std::min(kBatch, audio.size() - first)), scores);
  }
  return scores;
}

// The start and end of each stretch of speech, in seconds. A pause shorter than `min_silence` parts
// only a stretch that would be longer than `longest`.
std::vector<std::pair<double, double>> find_speech(const std::filesystem::path& detector,
                                                   const Samples& samples, double threshold,
                                                   double min_silence, double longest) {
  constexpr double kLeastSeconds = SpeechMap::kLeastFrames * kVoiceFrameSeconds;
  const std::vector<float> scores = score_speech(detector, samples, threshold);
  const SpeechMap map(scores);
  std::vector<std::pair<int, int>> stretches;
  for (int first = 0; first < map.size();) {
    const Pause pause = map.next_pause(first);
    if (map.seconds_above(SpeechMap::kLikely, first, pause.first) >= kLeastSeconds) {
      if (stretches.empty() ||
          (first - stretches.back().second) * kVoiceFrameSeconds >= min_silence) {
        stretches.emplace_back(first, first);
      }
      stretches.back().second = pause.first;
    }
    first = pause.end;
  }
  const int most =
      std::max(2, voice_frames(std::min(longest, (map.size() + 1) * kVoiceFrameSeconds)));
  std::vector<std::pair<double, double>> times;
  for (auto [first, end] : stretches) {
    while (first < end) {
      Pause cut{std::min(first + most, end), std::min(first + most, end)};
      if (cut.end < end) cut = map.longest_pause(first + most / 2, cut.end).value_or(cut);
      times.emplace_back(first * kVoiceFrameSeconds, cut.first * kVoiceFrameSeconds);
      const Pause rest = map.next_pause(cut.end);
      first = rest.first == cut.end ? rest.end : cut.end;
    }
  }
  return times;
}

// Runs `work` without the GIL, as a call that Ctrl-C cancels.
template <class Work>
auto as_call(Model& model, Work work) {
  const std::function<void()> poll = interrupt_poll(py::none());
  const py::gil_scoped_release release;
  Call call(model.engine(), kBulk, poll);
  return work(model.engine(), call);
}

// The logits that follow each of the tokens.
Samples logits(Model& model, const Samples& samples, std::vector<int> tokens, bool silence_cache) {
  const std::vector<int> first{tokens.at(0)};
  std::ranges::rotate(tokens, tokens.begin() + 1);  // the last is predicted, but never fed
  const Predictions predictions = as_call(model, [&](Engine& engine, Call& call) {
    return teacher_force(engine, encode_window(call, span_of(samples), silence_cache), first,
                         tokens, call);
  });
  return to_array(predictions.logits, std::ssize(tokens),
                  whisper_bundle(model.engine()).vocabulary().size);
}

// The joint's logits for every frame, after the predictor has read the tokens. The first `reused`
// frames are taken from an earlier encoding of the same audio.
Samples transducer_logits(Model& model, const Samples& samples, const std::vector<int>& tokens,
                          int reused) {
  const TransducerShape& shape = transducer_shape(model.bundle());
  const MelWindow mel = ParakeetFeatures(shape).compute(span_of(samples));
  Call call(model.engine(), kBulk);
  auto audio = call.encode(mel, {.reusable = reused > 0});
  if (reused > 0) audio = call.encode(mel, {.earlier = audio.get(), .reused = reused});
  const std::unique_ptr<Slot> slot = model.engine().backend().open_slot(audio);
  std::vector<StepRow> rows;
  rows.reserve(tokens.size() + mel.frames);
  for (const int token : tokens) {
    rows.push_back({.slot = slot.get(), .token = token, .wants_logits = false});
  }
  for (int frame = 0; frame < mel.frames; ++frame) {
    rows.push_back({.slot = slot.get(), .token = StepRow::kNoToken, .frame = frame});
  }
  StepResults results;
  model.engine().step(rows, results, call.yield);
  return to_array(results.logits, mel.frames, shape.logits());
}

// The prompt, and what the model writes after it.
std::vector<int> english_tokens(Model& model, const Samples& samples) {
  return as_call(model, [&](Engine& engine, Call& call) {
    const Prompt prompt = plain_prompt(whisper_bundle(engine), "en");
    std::vector<int> tokens = prompt.tokens;
    const Hypothesis text =
        decode_plainly(engine, encode_window(call, span_of(samples), true), prompt, call);
    for (const DecodedToken& token : text.tokens) tokens.push_back(token.id);
    return tokens;
  });
}

// For each window, None or its language, text, encoder states, tokens, and each token's attended
// frame and hidden state.
py::list trace(Model& model, const std::vector<Samples>& windows, const std::string& options) {
  std::vector<std::span<const float>> spans(windows.size());
  std::ranges::transform(windows, spans.begin(), span_of);
  const std::vector<std::optional<Label>> labels = as_call(model, [&](Engine&, Call& call) {
    return label_windows(WhisperModel::of(model), parse_options(options), spans, call);
  });
  const int width = whisper_bundle(model.engine()).architecture().width;
  py::list traces;
  for (const std::optional<Label>& label : labels) {
    if (!label) {
      traces.append(py::none());
      continue;
    }
    traces.append(
        py::make_tuple(label->language, model.bundle().tokenizer().decode(label->tokens),
                       to_array(label->audio->frame_states(), label->audio->frames(), width),
                       label->tokens, label->predictions.frames,
                       to_array(label->predictions.hidden, std::ssize(label->tokens), width)));
  }
  return traces;
}

void bind_tokenizer(py::module_& module) {
  module.def("encode", [](const Model& model, const std::string& text) {
    return model.bundle().tokenizer().encode(text);
  });
  module.def("decode", [](const Model& model, const std::vector<int>& tokens) {
    return model.bundle().tokenizer().decode(tokens);
  });
  module.def("token_bytes", [](const Model& model) {
    const Tokenizer& tokenizer = model.bundle().tokenizer();
    py::list tokens;
    for (int token = 0; token < tokenizer.size(); ++token) {
      tokens.append(py::bytes(std::string(tokenizer.bytes(token))));
    }
    return tokens;
  });
  module.def("special_tokens", [](Model& model) {
    const Vocabulary& vocabulary = whisper_bundle(model.engine()).vocabulary();
    std::map<std::string, int> tokens{
        {"endoftext", vocabulary.end},        {"startoftranscript", vocabulary.start},
        {"translate", vocabulary.translate},  {"transcribe", vocabulary.transcribe},
        {"startofprev", vocabulary.previous}, {"notimestamps", vocabulary.no_timestamps},
        {"nospeech", vocabulary.no_speech}};
    for (const Language& language : vocabulary.languages) tokens[language.code] = language.token;
    return tokens;
  });
  module.def("suppressed_tokens",
             [](Model& model) { return whisper_bundle(model.engine()).vocabulary().suppressed; });
}

void bind_padding(py::module_& module) {
  module.def("build_silence_cache", [](Model& model, const std::vector<std::vector<float>>& clips,
                                       const std::filesystem::path& file) {
    as_call(model,
            [&](Engine& engine, Call& call) { build_silence_cache(engine, clips, file, call); });
  });
  module.def("make_silence_compact", [](Model& model) {
    onnx::make_cache_compact(whisper_bundle(model.engine()).silence_file(),
                             whisper_bundle(model.engine()).architecture());
  });
  module.def("plan_samples", [](Model& model) {
    const onnx::SilenceCache cache(whisper_bundle(model.engine()).silence_file(),
                                   whisper_bundle(model.engine()).architecture());
    std::vector<std::map<std::string, std::vector<int>>> plans;
    for (const SamplePlan& plan : onnx::plan_samples(cache, onnx::kSampleSizes)) {
      plans.push_back({{"positions", plan.positions}, {"stand_ins", plan.stand_ins}});
    }
    return plans;
  });

  // NOLINTNEXTLINE(bugprone-unused-raii)
  py::class_<ExactReading>(module, "ExactReading");
  module.def("read_exactly",
             [](Model& model, std::vector<float> samples, const std::string& language) {
               return as_call(model, [&](Engine& engine, Call& call) {
                 return read_exactly(engine, std::move(samples), language, call);
               });
             });
  py::class_<PaddingEffect>(module, "PaddingEffect")
      .def_readonly("tokens", &PaddingEffect::tokens)
      .def_readonly("changed_tokens", &PaddingEffect::changed_tokens)
      .def_readonly("divergence", &PaddingEffect::divergence)
      .def_readonly("language_divergence", &PaddingEffect::language_divergence)
      .def_readonly("moves_ending", &PaddingEffect::moves_ending);
  module.def("measure_padding", [](Model& model, const ExactReading& exact) {
    return as_call(
        model, [&](Engine& engine, Call& call) { return measure_padding(engine, exact, call); });
  });

  module.def("padding_of", [](const std::filesystem::path& bundle) {
    const Manifest manifest = read_manifest(bundle);
    const auto* whisper = std::any_cast<WhisperDescription>(&manifest.details);
    constexpr std::array kNames{"whole", "cache", "sample"};
    return std::pair(
        kNames.at(static_cast<size_t>(whisper ? whisper->padding : PaddingKind::whole)),
        whisper && whisper->has_unfit_cache);
  });
}

}  // namespace

void bind_tools(py::module_& module) {
  module.def("condition", condition);
  module.def("log_mel", [](const Samples& samples, int bands) {
    return to_array(LogMel(bands).features(span_of(samples), 2 * kWindowFrames), bands,
                    2 * kWindowFrames);
  });
  module.def("logits", logits);
  module.def("transducer_logits", transducer_logits);
  module.def("english_tokens", english_tokens);
  module.def("trace", trace);
  module.def("find_speech", find_speech);
  bind_tokenizer(module);
  bind_padding(module);
}

}  // namespace harken::python
