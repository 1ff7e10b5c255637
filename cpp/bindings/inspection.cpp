// The core's stages one at a time, so that tests can hold each against an independent reference.

#include "audio/conditioner.h"
#include "bindings.h"
#include "model/model.h"
#include "text/words.h"
#include "transcribe/options.h"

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

std::vector<std::string> words(const Model& model, const std::vector<int>& tokens) {
  std::vector<std::string> texts;
  for (const WordSpan& word : split_words(model.tokenizer(), tokens)) {
    texts.push_back(
        model.tokenizer().decode(std::span(tokens).first(word.end).subspan(word.first)));
  }
  return texts;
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
