// The core's stages one at a time: for the compiler and for training, and so that tests can hold
// each against an independent reference.

#include "audio/conditioner.h"
#include "bindings.h"
#include "decode/drafters/recurrent.h"
#include "decode/search.h"
#include "model/model.h"
#include "text/words.h"
#include "transcribe/settings.h"

namespace harken::python {
namespace {

Samples to_array(const std::vector<float>& values, py::ssize_t rows, py::ssize_t columns) {
  return Samples({rows, columns}, values.data());
}

Samples logits(Model& model, const Samples& samples, const std::vector<int>& tokens,
               bool silence_cache) {
  Call call(model.scheduler(), false, {});
  const auto slot = model.backend().open_slot(model.encode(span_of(samples), silence_cache, call));
  std::vector<StepRow> rows;
  rows.reserve(tokens.size());
  for (const int token : tokens) rows.push_back({.slot = slot.get(), .token = token});
  StepResults results;
  model.step(rows, results, call);
  return to_array(results.logits, std::ssize(tokens), model.vocabulary().size);
}

// The seam itself. The model must outlive the windows and slots.
void bind_slots(py::module_& module) {
  // NOLINTNEXTLINE(bugprone-unused-raii)
  py::class_<EncodedAudio, std::shared_ptr<EncodedAudio>>(module, "Audio");
  py::class_<Slot>(module, "Slot")
      .def("keep",
           [](Slot& slot, int length, const std::vector<int>& path) { slot.keep(length, path); })
      .def("fork", &Slot::fork);
  module.def("encode_audio", [](Model& model, const Samples& samples) {
    Call call(model.scheduler(), false, {});
    return std::const_pointer_cast<EncodedAudio>(model.encode(span_of(samples), true, call));
  });
  module.def("open_slot", [](Model& model, const std::shared_ptr<EncodedAudio>& audio) {
    return model.backend().open_slot(audio);
  });
  // Each row is a slot, a token, its parent and whether it wants logits.
  module.def("step", [](Model& model, const std::vector<std::tuple<Slot*, int, int, bool>>& given) {
    std::vector<StepRow> rows;
    rows.reserve(given.size());
    for (const auto& [slot, token, parent, wanted] : given)
      rows.push_back({slot, token, parent, wanted});
    Call call(model.scheduler(), false, {});
    StepResults results;
    model.step(rows, results, call);
    return to_array(results.logits, std::ranges::count(rows, true, &StepRow::wants_logits),
                    model.vocabulary().size);
  });
}

std::vector<std::string> words(const Model& model, const std::vector<int>& tokens) {
  std::vector<std::string> texts;
  for (const WordSpan& word : split_words(model.tokenizer(), tokens)) {
    texts.push_back(
        model.tokenizer().decode(std::span(tokens).first(word.end).subspan(word.first)));
  }
  return texts;
}

// Each step is given its class and its frame, as in training. After -1 it goes on by itself.
Samples drafter_logits(Model& model, const std::filesystem::path& file, const Samples& states,
                       const Samples& hidden, const std::vector<int>& classes,
                       const std::vector<int>& frames) {
  const DrafterWeights& weights = model.drafter(file);
  const std::unique_ptr<DraftNetwork> network = open_draft_network(model, weights, span_of(states));
  DraftNetwork::Beam beam = network->begin(span_of(hidden), 0, 0);
  std::vector<float> logits;
  for (size_t i = 0; i < classes.size(); ++i) {
    beam.token_class = classes[i];
    if (frames.at(i) >= 0) beam.frame = frames[i];
    std::ranges::copy(network->advance({&beam, 1}), std::back_inserter(logits));
  }
  return to_array(logits, std::ssize(classes), weights.classes);
}

// One greedy search of the same encoding for each set of options, every drafter with a clean
// record.
py::list decode_each(Model& model, const Samples& samples,
                     const std::vector<std::string>& options) {
  Call call(model.scheduler(), false, {});
  const auto audio = model.encode(span_of(samples), true, call, {.keep_states = true});
  py::list results;
  for (const std::string& json : options) {
    const Settings settings(model, parse_options(json));
    const Language& language = settings.languages.front();
    const bool timestamps = settings.rules.timestamps();
    const auto search = start_search(
        model, audio,
        {build_prompt(model, settings.prompt_parts(language, {}, timestamps)), &settings.rules});
    for (auto& [name, record] : model.experience().records) record = {};
    settings.drafting.equip(search->speculation(),
                            {span_of(samples), audio, language.code, timestamps, true});
    model.profiler().start();
    std::vector<int> tokens;
    for (const DecodedToken& token : Stepper().finish(model, *search, call).tokens) {
      tokens.push_back(token.id);
    }
    results.append(py::make_tuple(tokens, model.profiler().stop().counters));
  }
  return results;
}

// The time of a step with each number of rows, early in a sentence.
std::vector<double> step_seconds(Model& model, const std::vector<int>& counts) {
  constexpr int kLength = 12;
  Call call(model.scheduler(), false, {});
  const auto slot = model.backend().open_slot(model.encode(std::vector<float>(1), true, call));
  StepResults results;
  model.step(std::vector(kLength, StepRow{slot.get()}), results, call);
  std::vector<double> seconds;
  for (const int count : counts) {
    const Clock::time_point start = Clock::now();
    model.step(std::vector(count, StepRow{slot.get()}), results, call);
    seconds.push_back(seconds_between(start, Clock::now()));
    slot->keep(kLength, {});
  }
  return seconds;
}

Samples condition(const std::vector<Samples>& blocks, int rate) {
  Conditioner conditioner;
  std::vector<float> mono;
  for (const Samples& block : blocks) {
    conditioner.push({span_of(block), static_cast<int>(block.shape(0)), rate}, mono);
  }
  conditioner.flush(mono);
  return Samples(std::ssize(mono), mono.data());
}

}  // namespace

void bind_inspection(py::module_& module) {
  module.def("condition", condition);
  module.def("log_mel", [](const Samples& samples, int bands) {
    return to_array(LogMel(bands).features(span_of(samples), 2 * kWindowFrames), bands,
                    2 * kWindowFrames);
  });
  module.def("logits", logits);
  bind_slots(module);
  module.def("decode_each", decode_each);
  module.def("step_seconds", step_seconds);
  module.def("drafter_logits", drafter_logits);
  module.def("encode", [](const Model& model, const std::string& text) {
    return model.tokenizer().encode(text);
  });
  module.def("decode", [](const Model& model, const std::vector<int>& tokens) {
    return model.tokenizer().decode(tokens);
  });
  module.def("words", words);
  module.def("are_default_options",
             [](const std::string& json) { return parse_options(json) == Options(); });
}

}  // namespace harken::python
