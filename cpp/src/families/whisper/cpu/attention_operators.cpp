#include <algorithm>

#include "families/whisper/cpu/operators.h"
#include "families/whisper/cpu/token_cache.h"
#include "kernels/byte_attention.h"

namespace harken::onnx {
namespace {

using kernels::kHeadSize;

void pack_layer(const OperatorCall& call, const WhisperPass& pass, int site, const float* projected,
                int stride) {
  if (pass.average != nullptr) pass.average->add(site, projected, stride);
  pass.window->pack(site, projected, stride, pass.first_row, call);
}

std::vector<kernels::QueryGroup> encoder_queries(const WhisperPass& pass, int layer) {
  const EncodedWindow& window = *pass.window;
  const std::optional<EncoderBlocks>& blocks = pass.architecture.encoder_blocks;
  if (!blocks) return {{pass.first_row, window.rows() - pass.first_row, window.keys(layer)}};
  std::vector<kernels::QueryGroup> groups;
  for (int row = pass.first_row; row < window.frames(); row += groups.back().rows) {
    const int start = row - row % blocks->frames;
    const int end = std::min(start + blocks->frames, window.frames());
    groups.push_back({row, end - row, window.own_keys(layer, blocks->causal ? 0 : start, end)});
  }
  return groups;
}

const EncodedWindow& window_of(const StepRow& row) {
  return static_cast<const EncodedWindow&>(static_cast<const CellSlot*>(row.slot)->audio());
}

void attend_in_encoder(const OperatorCall& call, int layer, bool in_bytes, WhisperPass& pass) {
  const int width = pass.architecture.width;
  const auto [projected, rows, stride] = call.matrix(0);
  require(pass.window && rows == pass.window->rows() && stride == 3 * width);
  require(layer >= 0 && layer < pass.architecture.encoder_layers);
  float* output = call.output(rows, width);
  if (!pass.known_states.empty()) return;
  pack_layer(call, pass, layer, projected + width, stride);
  const std::vector<kernels::QueryGroup> groups = encoder_queries(pass, layer);
  if (in_bytes) {
    kernels::attend_in_bytes(projected, stride, groups, output, kernels::best(), call);
  } else {
    kernels::attend(projected, stride, groups, {}, output, kernels::best(), call);
  }
}

void encoder_attention(const OperatorCall& call, const Attributes& attributes, WhisperPass& pass) {
  attend_in_encoder(call, attributes[0], false, pass);
}

void encoder_attention_in_bytes(const OperatorCall& call, const Attributes& attributes,
                                WhisperPass& pass) {
  require(pass.window && pass.window->is_int8());
  attend_in_encoder(call, attributes[0], true, pass);
}

void store_cross_keys(const OperatorCall& call, const Attributes& attributes, WhisperPass& pass) {
  const int layer = attributes[0];
  const auto [projected, rows, stride] = call.matrix(0);
  require(pass.window && rows == pass.window->rows() && stride == 2 * pass.architecture.width);
  require(layer >= 0 && layer < pass.architecture.decoder_layers);
  pack_layer(call, pass, pass.architecture.encoder_layers + layer, projected, stride);
  *call.output(1, 1) = 0;
}

void decoder_attention(const OperatorCall& call, const Attributes& attributes, WhisperPass& pass) {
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
  const double keys = pass.history_starts[projected.rows];
  call.note(Work::of({projected.rows, width, static_cast<int>(keys) / std::max(projected.rows, 1)},
                     4 * keys * width, false, 8 * keys * width / std::max(projected.rows, 1)));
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

void cross_attention(const OperatorCall& call, const Attributes& attributes, WhisperPass& pass) {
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

}  // namespace

Operators attention_operators() {
  return {{"EncoderAttention", 1, {"layer"}, encoder_attention},
          {"Int8EncoderAttention", 1, {"layer"}, encoder_attention_in_bytes},
          {"StoreCrossKeys", 1, {"layer"}, store_cross_keys},
          {"DecoderAttention", 1, {"layer"}, decoder_attention},
          {"CrossAttention", 1, {"layer"}, cross_attention}};
}

}  // namespace harken::onnx
