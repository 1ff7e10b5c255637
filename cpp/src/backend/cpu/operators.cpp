#include "backend/cpu/operators.h"

#include <array>

#include "backend/cpu/operator_bodies.h"

namespace harken::onnx {
namespace {

thread_local Pass* current_pass = nullptr;

struct Operator : CustomOperator {
  const char* label;
  size_t inputs;  // all floats except the second, which holds packed weights
  std::array<const char*, 4> attribute_names;
  OperatorBody<Pass>* body;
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
    pass->yield();
    node.kind->body(OperatorCall(context, pass->threads), node.attributes, *pass);
    return nullptr;
  } catch (const std::exception& error) {
    pass->failure = std::current_exception();
    return api().CreateStatus(kFailure, error.what());
  }
}

// A graph may use only the operators of its bundle's family.
template <class OwnPass, OperatorBody<OwnPass> kBody>
void in_own_pass(const OperatorCall& call, const Attributes& attributes, Pass& pass) {
  auto* own = dynamic_cast<OwnPass*>(&pass);
  require(own != nullptr);
  kBody(call, attributes, *own);
}

template <OperatorBody<WhisperPass> kBody>
constexpr auto kWhisper = in_own_pass<WhisperPass, kBody>;
template <OperatorBody<ConformerPass> kBody>
constexpr auto kConformer = in_own_pass<ConformerPass, kBody>;

CustomOperator callbacks() {
  CustomOperator table;
  table.name = [](const OrtCustomOp* op) { return operator_of(op).label; };
  table.provider = [](const OrtCustomOp*) -> const char* { return nullptr; };
  table.input_type = [](const OrtCustomOp*, size_t index) { return index == 1 ? kUint8 : kFloat; };
  table.input_count = [](const OrtCustomOp* op) { return operator_of(op).inputs; };
  table.input_need = [](const OrtCustomOp*, size_t index) {
    return index == 0 ? kRequired : kOptional;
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

Pass::Pass(int threads, const YieldPoint& yield)
    : threads(threads), yield(yield), outer_(current_pass) {
  current_pass = this;
}

Pass::~Pass() { current_pass = outer_; }

OrtCustomOpDomain* operator_domain() {
  static const std::array<Operator, 18> kOperators{{
      {callbacks(), "Dense", 7, {"columns", "format", "palette_bits", "gelu"}, dense},
      {callbacks(),
       "ActivatedDense",
       7,
       {"columns", "format", "palette_bits", "activation"},
       dense},
      {callbacks(), "Rescore", 5, {"columns"}, rescore},
      {callbacks(), "Convolution", 7, {"columns", "format", "stride"}, kWhisper<convolution>},
      {callbacks(), "EncoderOutput", 4, {}, kWhisper<encoder_output>},
      {callbacks(), "RotatedEmbedding", 3, {"columns", "bits"}, kWhisper<rotated_embedding>},
      {callbacks(), "Int8EncoderAttention", 1, {"layer"}, kWhisper<encoder_attention_in_bytes>},
      {callbacks(), "Linear", 7, {"columns", "weight_size", "gelu"}, kWhisper<linear>},
      {callbacks(),
       "PaletteLinear",
       7,
       {"columns", "bits", "outliers", "gelu"},
       kWhisper<palette_linear>},
      {callbacks(),
       "PaletteEmbedding",
       3,
       {"columns", "bits", "outliers"},
       kWhisper<palette_embedding>},
      {callbacks(), "EncoderAttention", 1, {"layer"}, kWhisper<encoder_attention>},
      {callbacks(), "StoreCrossKeys", 1, {"layer"}, kWhisper<store_cross_keys>},
      {callbacks(), "DecoderAttention", 1, {"layer"}, kWhisper<decoder_attention>},
      {callbacks(), "CrossAttention", 1, {"layer"}, kWhisper<cross_attention>},
      {callbacks(), "QuarterPlane", 6, {"channels"}, quarter_plane},
      {callbacks(), "HalvePlane", 4, {"bands"}, halve_plane},
      {callbacks(), "RelativeAttention", 4, {"layer", "format"}, kConformer<relative_attention>},
      {callbacks(), "GatedConvolution", 4, {"layer", "taps"}, kConformer<gated_convolution>},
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
