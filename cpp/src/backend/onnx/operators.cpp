#include "backend/onnx/operators.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backend/onnx/operator_call.h"
#include "backend/onnx/token_cache.h"
#include "kernels/linear.h"

namespace harken::onnx {
namespace {

using kernels::kHeadSize;
using Attributes = std::array<int, 4>;

thread_local Pass* current_pass = nullptr;

// The encoder's output is no output of its graph, but the input of the cross keys' projections.
const float* encoder_output(Pass& pass, const OperatorCall::Matrix& input) {
  require(input.rows == pass.window->frames() && input.columns == pass.architecture.width);
  const float* states = pass.known_states.empty() ? input.values : pass.known_states.data();
  if (!std::exchange(pass.at_cross_keys, true)) {
    pass.stage->switch_to("cross_keys");
    const std::span<float> kept = pass.window->states();
    const size_t first = std::min<size_t>(pass.first_row * input.columns, kept.size());
    std::copy(states + first, states + kept.size(), kept.begin() + first);
  }
  return states;
}

size_t padded(int columns) {
  return kernels::ceil_div(columns, kernels::kPanelColumns) * size_t{kernels::kPanelColumns};
}

// `layer` comes with its weights, and gains the rest from the call.
void run_product(const OperatorCall& call, kernels::Linear layer, Pass& pass) {
  auto [input, rows, depth] = call.matrix(0);
  const int columns = layer.columns;
  layer.scales = call.optional<float>(2, padded(columns));
  layer.bias = call.optional<float>(3, columns);
  layer.norm_gain = call.optional<float>(4, depth);
  layer.norm_bias = call.optional<float>(5, depth);
  const auto* residual = call.optional<float>(6, static_cast<size_t>(rows) * columns);
  require((layer.scales || layer.weight_size != 1) && !layer.norm_gain == !layer.norm_bias);
  require(columns % 8 == 0 || !(layer.bias || layer.gelu || residual));
  float* output = call.output(rows, columns);
  // Every other product in the encoder has a LayerNorm or a residual.
  if (pass.window && !layer.norm_gain && !residual) {
    input = encoder_output(pass, {input, rows, depth});
  } else if (!pass.known_states.empty()) {
    return;
  }
  const size_t first = std::min(pass.first_row, rows);
  kernels::apply(layer, input + first * depth, rows - static_cast<int>(first),
                 residual ? residual + first * columns : nullptr, output + first * columns,
                 kernels::best(), call);
}

void linear(const OperatorCall& call, const Attributes& attributes, Pass& pass) {
  const int columns = attributes[0];
  const int size = attributes[1];
  const int depth = call.matrix(0).columns;
  require(columns > 0 && depth > 0 && depth % kernels::kBlockDepth == 0);
  require(depth <= kernels::kMaxDepth && (size == 1 || size == 2 || size == 4));
  const auto* weights = call.optional<std::byte>(1, padded(columns) * depth * size);
  require(weights != nullptr);
  run_product(call,
              {.depth = depth,
               .columns = columns,
               .weight_size = size,
               .weights = weights,
               .gelu = attributes[2] != 0},
              pass);
}

kernels::Palette read_palette(const OperatorCall& call, const Attributes& attributes, int depth) {
  const kernels::Palette::Shape shape{depth, attributes[0], attributes[1], attributes[2]};
  require(shape.is_valid());
  const auto* data = call.optional<std::byte>(1, shape.bytes());
  require(data != nullptr);
  return {shape, data};
}

void palette_linear(const OperatorCall& call, const Attributes& attributes, Pass& pass) {
  const int depth = call.matrix(0).columns;
  const kernels::Palette palette = read_palette(call, attributes, depth);
  run_product(call,
              {.depth = depth,
               .columns = attributes[0],
               .weight_size = 1,
               .gelu = attributes[3] != 0,
               .palette = &palette},
              pass);
}

void palette_embedding(const OperatorCall& call, const Attributes& attributes, Pass& pass) {
  const int width = pass.architecture.width;
  const int columns = attributes[0];
  const kernels::Palette palette = read_palette(call, attributes, width);
  const auto* scales = call.optional<float>(2, padded(columns));
  const auto [positions, rows, depth] = call.matrix(0);
  require(scales && rows == std::ssize(pass.rows) && depth == width);
  float* output = call.output(rows, width);
  for (const StepRow& row : pass.rows) {
    require(row.token >= 0 && row.token < columns);
    palette.read_column(row.token, scales[row.token], kernels::best(), output);
    kernels::best().finish_row(output, width, positions + (&row - pass.rows.data()) * width, false,
                               nullptr);
    output += width;
  }
}

void pack_site(const OperatorCall& call, const Pass& pass, int site, const float* projected,
               int stride) {
  if (pass.average != nullptr) pass.average->add(site, projected, stride);
  kernels::pack_keys(projected, stride, pass.window->layout(), pass.window->storage(site),
                     kernels::best(), call, pass.first_row / kernels::kBlockKeys);
}

std::vector<kernels::QueryGroup> encoder_queries(const Pass& pass, int layer) {
  const EncodedWindow& window = *pass.window;
  const std::optional<EncoderBlocks>& blocks = pass.architecture.encoder_blocks;
  if (!blocks) return {{pass.first_row, window.frames() - pass.first_row, window.keys(layer)}};
  std::vector<kernels::QueryGroup> groups;
  for (int row = pass.first_row; row < window.frames(); row += groups.back().rows) {
    const int start = row - row % blocks->frames;
    const int end = std::min(start + blocks->frames, window.frames());
    groups.push_back({row, end - row, window.own_keys(layer, blocks->causal ? 0 : start, end)});
  }
  return groups;
}

void encoder_attention(const OperatorCall& call, const Attributes& attributes, Pass& pass) {
  const int layer = attributes[0];
  const int width = pass.architecture.width;
  const auto [projected, rows, stride] = call.matrix(0);
  require(pass.window && rows == pass.window->frames() && stride == 3 * width);
  require(layer >= 0 && layer < pass.architecture.encoder_layers);
  float* output = call.output(rows, width);
  if (!pass.known_states.empty()) return;
  pack_site(call, pass, layer, projected + width, stride);
  kernels::attend(projected, stride, encoder_queries(pass, layer), {}, output, kernels::best(),
                  call);
}

void store_cross_keys(const OperatorCall& call, const Attributes& attributes, Pass& pass) {
  const int layer = attributes[0];
  const auto [projected, rows, stride] = call.matrix(0);
  require(pass.window && rows == pass.window->frames() && stride == 2 * pass.architecture.width);
  require(layer >= 0 && layer < pass.architecture.decoder_layers);
  pack_site(call, pass, pass.architecture.encoder_layers + layer, projected, stride);
  *call.output(1, 1) = 0;
}

void decoder_attention(const OperatorCall& call, const Attributes& attributes, Pass& pass) {
  const int layer = attributes[0];
  const int width = pass.architecture.width;
  const int heads = pass.architecture.heads;
  const OperatorCall::Matrix projected = call.matrix(0);
  require(projected.rows == std::ssize(pass.rows) && projected.columns == 3 * width);
  require(layer >= 0 && layer < pass.architecture.decoder_layers);
  const size_t offset = static_cast<size_t>(layer) * 2 * width;
  for (int row = 0; row < projected.rows; ++row) {
    float* cell = pass.history[pass.history_starts[row + 1] - 1];
    std::copy_n(projected.values + row * projected.columns + width, 2 * width, cell + offset);
  }

  float* output = call.output(projected.rows, width);
  const int parts = std::min(heads, call.count());
  call.for_each(projected.rows * parts, [&](int task) {
    const int row = task / parts;
    const int first_head = kernels::part_start(heads, parts, task % parts);
    const int start = first_head * kHeadSize;
    kernels::HistoryAttention job{
        .query = projected.values + row * projected.columns + start,
        .cells = &pass.history[pass.history_starts[row]],
        .count = pass.history_starts[row + 1] - pass.history_starts[row],
        .key_offset = offset + start,
        .value_offset = offset + width + start,
        .heads = kernels::part_start(heads, parts, task % parts + 1) - first_head,
        .scratch = nullptr,
        .output = output + row * width + start,
    };
    thread_local std::vector<float> scratch;
    scratch.resize(std::max<size_t>(scratch.size(), heads * (job.count + 8)));
    job.scratch = scratch.data();
    kernels::best().attend_history(job);
  });
}

const EncodedWindow& window_of(const StepRow& row) {
  return static_cast<const EncodedWindow&>(static_cast<const CellSlot*>(row.slot)->audio());
}

void cross_attention(const OperatorCall& call, const Attributes& attributes, Pass& pass) {
  const int layer = attributes[0];
  const Architecture& architecture = pass.architecture;
  const auto [queries, rows, width] = call.matrix(0);
  require(rows > 0 && rows == std::ssize(pass.rows) && width == architecture.width);
  require(layer >= 0 && layer < architecture.decoder_layers);

  thread_local std::vector<kernels::QueryGroup> groups;
  thread_local std::vector<float*> scores;
  groups.clear();
  scores.assign(static_cast<size_t>(rows) * architecture.heads, nullptr);
  for (int row = 0; row < rows; ++row) {
    const EncodedWindow& window = window_of(pass.rows[row]);
    if (row == 0 || &window != &window_of(pass.rows[row - 1])) {
      groups.push_back({row, 0, window.keys(architecture.encoder_layers + layer)});
    }
    ++groups.back().rows;
    float* alignment = pass.rows[row].alignment;
    for (size_t i = 0; alignment && i < architecture.alignment_heads.size(); ++i) {
      const AttentionHead& head = architecture.alignment_heads[i];
      if (head.layer != layer) continue;
      scores[row * architecture.heads + head.head] = alignment + i * window.frames();
    }
  }
  kernels::attend(queries, width, groups, scores, call.output(rows, width), kernels::best(), call);
}

struct Operator : CustomOperator {
  const char* label;
  size_t inputs;  // floats, but for the second, which holds packed weights
  std::array<const char*, 4> attribute_names;
  void (*body)(const OperatorCall&, const Attributes&, Pass&);
};

struct Node {
  const Operator* kind;
  Attributes attributes;
};

const Operator& operator_of(const OrtCustomOp* handle) {
  return *static_cast<const Operator*>(reinterpret_cast<const CustomOperator*>(handle));
}

OrtStatus* create_node(const OrtCustomOp* handle, const OrtApi* /*api*/, const OrtKernelInfo* info,
                       void** result) {
  Node node{&operator_of(handle), {}};
  for (size_t i = 0; i < node.attributes.size() && node.kind->attribute_names[i]; ++i) {
    int64_t value = 0;
    OrtStatus* status =
        api().KernelInfoGetAttribute_int64(info, node.kind->attribute_names[i], &value);
    if (status != nullptr) return status;
    node.attributes[i] = static_cast<int>(value);
  }
  *result = new Node(node);
  return nullptr;
}

OrtStatus* compute_node(void* state, OrtKernelContext* context) {
  Pass* pass = current_pass;
  if (pass == nullptr) return api().CreateStatus(kFailure, "an operator ran outside a pass");
  try {
    const Node& node = *static_cast<const Node*>(state);
    pass->checkpoint();
    node.kind->body(OperatorCall(context, pass->threads), node.attributes, *pass);
    return nullptr;
  } catch (const std::exception& error) {
    pass->failure = std::current_exception();
    return api().CreateStatus(kFailure, error.what());
  }
}

CustomOperator callbacks() {
  CustomOperator table;
  table.name = [](const OrtCustomOp* op) { return operator_of(op).label; };
  table.provider = [](const OrtCustomOp*) -> const char* { return nullptr; };
  table.input_type = [](const OrtCustomOp*, size_t index) { return index == 1 ? kUint8 : kFloat; };
  table.input_count = [](const OrtCustomOp* op) { return operator_of(op).inputs; };
  table.input_need = [](const OrtCustomOp*, size_t index) {
    return index < 2 ? kRequired : kOptional;
  };
  table.input_memory = [](const OrtCustomOp*, size_t) { return kDefaultMemory; };
  table.output_type = [](const OrtCustomOp*, size_t) { return kFloat; };
  table.output_count = [](const OrtCustomOp*) { return size_t{1}; };
  table.output_need = [](const OrtCustomOp*, size_t) { return kRequired; };
  table.create = create_node;
  table.compute = compute_node;
  table.destroy = [](void* node) { delete static_cast<Node*>(node); };
  table.first_opset = [](const OrtCustomOp*) { return 1; };
  table.last_opset = [](const OrtCustomOp*) { return INT32_MAX; };
  return table;
}

}  // namespace

Pass::Pass(const Architecture& architecture, int threads, const Checkpoint& checkpoint)
    : architecture(architecture), threads(threads), checkpoint(checkpoint), outer_(current_pass) {
  current_pass = this;
}

Pass::~Pass() { current_pass = outer_; }

OrtCustomOpDomain* operator_domain() {
  static const std::array<Operator, 7> kOperators{{
      {callbacks(), "Linear", 7, {"columns", "weight_size", "gelu"}, linear},
      {callbacks(), "PaletteLinear", 7, {"columns", "bits", "outliers", "gelu"}, palette_linear},
      {callbacks(), "PaletteEmbedding", 3, {"columns", "bits", "outliers"}, palette_embedding},
      {callbacks(), "EncoderAttention", 1, {"layer"}, encoder_attention},
      {callbacks(), "StoreCrossKeys", 1, {"layer"}, store_cross_keys},
      {callbacks(), "DecoderAttention", 1, {"layer"}, decoder_attention},
      {callbacks(), "CrossAttention", 1, {"layer"}, cross_attention},
  }};
  static OrtCustomOpDomain* const kDomain = [] {
    environment();  // throws unless the runtime is loaded
    auto* domain = get<OrtCustomOpDomain*>(api().CreateCustomOpDomain, "ai.harken");
    for (const CustomOperator& entry : kOperators) {
      check(api().CustomOpDomain_Add(domain, reinterpret_cast<const OrtCustomOp*>(&entry)));
    }
    return domain;
  }();
  return kDomain;
}

}  // namespace harken::onnx
