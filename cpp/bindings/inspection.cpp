// Exposes the core's stages one at a time, so that tests can compare each with an independent
// reference, and benchmarks can time it. The package itself uses none of them.

#include "bindings.h"
#include "engine/call.h"
#include "families/parakeet/features.h"
#include "families/parakeet/search.h"
#include "families/whisper/drafters/recurrent.h"
#include "families/whisper/recognizer.h"
#include "families/whisper/window_features.h"
#include "text/unicode.h"
#include "text/words.h"

namespace harken::python {
namespace {

// The Backend interface itself. The model must outlive the windows and slots.
void bind_slots(py::module_& module) {
  // NOLINTNEXTLINE(bugprone-unused-raii)
  py::class_<EncodedAudio, std::shared_ptr<EncodedAudio>>(module, "Audio");
  py::class_<Slot>(module, "Slot")
      .def("keep",
           [](Slot& slot, int length, const std::vector<int>& path) { slot.keep(length, path); })
      .def("fork", &Slot::fork);
  module.def("encode_audio", [](Model& model, const Samples& samples) {
    Call call(model.engine(), kBulk);
    return std::const_pointer_cast<EncodedAudio>(encode_window(call, span_of(samples), true));
  });
  module.def("open_slot", [](Model& model, const std::shared_ptr<EncodedAudio>& audio) {
    return model.engine().backend().open_slot(audio);
  });
  // Each row is a slot, a token, its parent and whether it wants logits.
  module.def("step", [](Model& model, const std::vector<std::tuple<Slot*, int, int, bool>>& given) {
    std::vector<StepRow> rows;
    rows.reserve(given.size());
    for (const auto& [slot, token, parent, wanted] : given)
      rows.push_back({slot, token, parent, wanted});
    Call call(model.engine(), kBulk);
    StepResults results;
    model.engine().step(rows, results, call.yield);
    return to_array(results.logits, std::ranges::count(rows, true, &StepRow::wants_logits),
                    whisper_bundle(model.engine()).vocabulary().size);
  });
}

std::vector<std::string> words(const Model& model, const std::vector<int>& tokens) {
  std::vector<std::string> texts;
  for (const WordSpan& word : split_words(model.bundle().tokenizer(), tokens)) {
    texts.push_back(
        model.bundle().tokenizer().decode(std::span(tokens).first(word.end).subspan(word.first)));
  }
  return texts;
}

// Each step is given its class and its frame, as in training. A frame of -1 keeps the one that the
// drafter found itself.
Samples drafter_logits(Model& model, const std::filesystem::path& file, const Samples& states,
                       const Samples& hidden, const std::vector<int>& classes,
                       const std::vector<int>& frames) {
  const DrafterWeights& weights = WhisperModel::of(model).drafter(file);
  const std::unique_ptr<DraftNetwork> network =
      open_draft_network(model.engine(), weights, span_of(states));
  DraftNetwork::Beam beam = network->begin(span_of(hidden), 0, 0);
  std::vector<float> logits;
  for (size_t i = 0; i < classes.size(); ++i) {
    beam.token_class = classes[i];
    if (frames.at(i) >= 0) beam.frame = frames[i];
    std::ranges::copy(network->advance({&beam, 1}), std::back_inserter(logits));
  }
  return to_array(logits, std::ssize(classes), weights.classes);
}

// One greedy search of the same encoding for each set of options. The drafters' records are reset
// before each.
py::list decode_each(Model& model, const Samples& samples,
                     const std::vector<std::string>& options) {
  Call call(model.engine(), kBulk);
  const auto audio = encode_window(call, span_of(samples), true, {.keep_states = true});
  py::list results;
  for (const std::string& json : options) {
    for (auto& [name, record] : model.engine().statistics().records) record = {};
    const WhisperRecognizer recognizer(WhisperModel::of(model), parse_options(json));
    const auto search = recognizer.start({.audio = {.samples = span_of(samples)},
                                          .encoded = audio,
                                          .language = recognizer.settings().languages.front(),
                                          .timestamps = !recognizer.options().without_timestamps,
                                          .starts_recording = true});
    model.engine().profiler().start();
    call.decode(*search);
    std::vector<int> tokens;
    for (const DecodedToken& token : search->best().tokens) {
      tokens.push_back(token.id);
    }
    results.append(py::make_tuple(tokens, model.engine().profiler().stop().counters));
  }
  return results;
}

// The time of a step with each number of rows, early in a sentence.
std::vector<double> step_seconds(Model& model, const std::vector<int>& counts) {
  constexpr int kLength = 12;
  Call call(model.engine(), kBulk);
  const auto slot =
      model.engine().backend().open_slot(encode_window(call, std::vector<float>(1), true));
  StepResults results;
  model.engine().step(std::vector(kLength, StepRow{slot.get()}), results, call.yield);
  std::vector<double> seconds;
  for (const int count : counts) {
    const Clock::time_point start = Clock::now();
    model.engine().step(std::vector(count, StepRow{slot.get()}), results, call.yield);
    seconds.push_back(seconds_between(start, Clock::now()));
    slot->keep(kLength, {});
  }
  return seconds;
}

// The tokens of one plain greedy search, without any guard.
std::vector<int> transducer_tokens(Model& model, const Samples& samples) {
  const TransducerShape& shape = transducer_shape(model.bundle());
  Call call(model.engine(), kBulk);
  TransducerSearch search(model.engine(), shape,
                          call.encode(ParakeetFeatures(shape).compute(span_of(samples)), {}), {});
  call.decode(search);
  std::vector<int> tokens(search.tokens().size());
  std::ranges::transform(search.tokens(), tokens.begin(), &EmittedToken::id);
  return tokens;
}

}  // namespace

void bind_inspection(py::module_& module) {
  bind_slots(module);
  module.def("decode_each", decode_each);
  module.def("transducer_tokens", transducer_tokens);
  module.def("step_seconds", step_seconds);
  module.def("drafter_logits", drafter_logits);
  module.def("encode", [](const Model& model, const std::string& text) {
    return model.bundle().tokenizer().encode(text);
  });
  module.def("decode", [](const Model& model, const std::vector<int>& tokens) {
    return model.bundle().tokenizer().decode(tokens);
  });
  module.def("words", words);
  module.def("ends_sentence", ends_sentence, py::arg("text"), py::arg("next") = "");
  module.def("fold_case", fold_case);
}

}  // namespace harken::python
