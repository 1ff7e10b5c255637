// What the compiler, training and evaluation need of the core beyond transcribing.

#include "audio/conditioner.h"
#include "backend/cpu/silence_cache.h"
#include "bindings.h"
#include "decode/window_features.h"
#include "tools/labelling.h"
#include "tools/silence_check.h"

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
  return to_array(predictions.logits, std::ssize(tokens), model.bundle().vocabulary().size);
}

// The prompt, and what the model writes after it.
std::vector<int> english_tokens(Model& model, const Samples& samples) {
  return as_call(model, [&](Engine& engine, Call& call) {
    std::vector<int> tokens = english_prompt(engine.bundle()).tokens;
    const Hypothesis text =
        decode_english(engine, encode_window(call, span_of(samples), true), call);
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
    return label_windows(model, parse_options(options), spans, call);
  });
  const int width = model.bundle().architecture().width;
  py::list traces;
  for (const std::optional<Label>& label : labels) {
    if (!label) {
      traces.append(py::none());
      continue;
    }
    traces.append(
        py::make_tuple(label->language, model.bundle().tokenizer().decode(label->tokens),
                       to_array(label->audio->states(), label->audio->frames(), width),
                       label->tokens, label->predictions.frames,
                       to_array(label->predictions.hidden, std::ssize(label->tokens), width)));
  }
  return traces;
}

}  // namespace

void bind_tools(py::module_& module) {
  module.def("condition", condition);
  module.def("log_mel", [](const Samples& samples, int bands) {
    return to_array(LogMel(bands).features(span_of(samples), 2 * kWindowFrames), bands,
                    2 * kWindowFrames);
  });
  module.def("logits", logits);
  module.def("english_tokens", english_tokens);
  module.def("trace", trace);
  module.def("build_silence_cache", [](Model& model, const std::vector<std::vector<float>>& clips,
                                       const std::filesystem::path& file, bool compact) {
    as_call(model,
            [&](Engine& engine, Call& call) { build_silence_cache(engine, clips, file, call); });
    if (compact) onnx::make_cache_compact(file, model.bundle().architecture());
  });
  module.def("compact_silence_size", [](const Model& model) {
    return onnx::compact_cache_bytes(model.bundle().architecture());
  });
  module.def("check_silence_cache", [](Model& model, const Samples& clip) {
    const SilenceVerdict verdict = as_call(model, [&](Engine& engine, Call& call) {
      return check_silence_cache(engine, span_of(clip), call);
    });
    return std::pair(verdict.divergence, verdict.fault);
  });
}

}  // namespace harken::python
