#include "backend/cpu/operators.h"

#include <array>

#include <deque>
#include <mutex>

namespace harken::onnx {
namespace {

thread_local Pass* current_pass = nullptr;

struct Entry : CustomOperator {
  Operator kind;
};

struct Node {
  const Operator* kind;
  Attributes attributes;
};

const Operator& operator_of(const OrtCustomOp* handle) {
  return static_cast<const Entry*>(reinterpret_cast<const CustomOperator*>(handle))->kind;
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
    const OperatorCall call(context, pass->threads);
    node.kind->body(call, node.attributes, *pass);
    if (pass->log) pass->log->emplace_back(node.kind->name, call.work());
    return nullptr;
  } catch (const std::exception& error) {
    pass->failure = std::current_exception();
    return api().CreateStatus(kFailure, error.what());
  }
}

CustomOperator callbacks() {
  CustomOperator table;
  table.name = [](const OrtCustomOp* op) { return operator_of(op).name; };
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

OrtCustomOpDomain* make_domain(std::initializer_list<Operators> lists) {
  environment();  // throws unless the runtime is loaded
  static std::mutex mutex;
  static auto* const kEntries = new std::deque<Entry>();  // sessions may outlive static objects
  const std::scoped_lock lock(mutex);
  auto* domain = get<OrtCustomOpDomain*>(api().CreateCustomOpDomain, "ai.harken");
  for (const Operators& list : lists) {
    for (const Operator& kind : list) {
      const CustomOperator& entry = kEntries->emplace_back(Entry{callbacks(), kind});
      check(api().CustomOpDomain_Add(domain, reinterpret_cast<const OrtCustomOp*>(&entry)));
    }
  }
  return domain;
}

}  // namespace harken::onnx
