#include "families/parakeet/operators.h"

#include <algorithm>
#include <numeric>

#include "backend/cpu/products.h"
#include "kernels/convolutions.h"
#include "kernels/formats/rotated_int8.h"
#include "kernels/relative_attention.h"
#include "kernels/scratch.h"

namespace harken::onnx {
namespace {

using kernels::halved;
using kernels::kPatchTaps;

// The weights are input number `input`, and the bias is the next.
kernels::Filters read_filters(const OperatorCall& call, size_t input, int taps, int channels) {
  require(channels > 0 && channels <= kernels::kMaxDepth && channels % kernels::kBlockDepth == 0);
  const kernels::Filters filters{call.optional<float>(input, static_cast<size_t>(taps) * channels),
                                 call.optional<float>(input + 1, channels)};
  require(filters.weights && filters.bias);
  return filters;
}

int total(std::span<const int> lengths) { return std::reduce(lengths.begin(), lengths.end()); }

// How an operator's frames fall into windows.
std::vector<int> lengths_of(const ConformerPass& pass, int frames) {
  if (pass.lengths.size() <= 1) return {frames};
  require(total(pass.lengths) == frames);
  return pass.lengths;
}

std::vector<int> layer_lengths(const ConformerPass& pass, int layer, int rows) {
  require(layer >= 0 && layer < pass.shape.encoder_layers);
  std::vector<int> lengths = lengths_of(pass, rows);
  require(rows > 0 && std::ranges::max(lengths) <= pass.shape.max_frames() - pass.reused);
  return lengths;
}

// Runs `convolve(plane, output)` for each window. It halves the frames and bands `times` times.
template <class Convolve>
void subsample(const OperatorCall& call, ConformerPass& pass, kernels::Plane plane, int times,
               int channels, Convolve convolve) {
  const auto reduced = [times](int size) {
    return times == 1 ? halved(size) : halved(halved(size));
  };
  const std::vector<int> lengths = lengths_of(pass, plane.frames);
  std::ranges::transform(lengths, (pass.lengths = lengths).begin(), reduced);
  float* output = call.output(total(pass.lengths) * reduced(plane.bands), channels);
  for (const int length : lengths) {
    plane.frames = length;
    convolve(plane, output);
    plane.values += static_cast<size_t>(length) * plane.bands * plane.channels;
    output += static_cast<size_t>(reduced(length)) * reduced(plane.bands) * channels;
  }
}

void quarter_plane(const OperatorCall& call, const Attributes& attributes, ConformerPass& pass) {
  const int channels = attributes[0];
  const auto [mel, frames, bands] = call.matrix(0);
  const kernels::Filters first = read_filters(call, 2, kPatchTaps, channels);
  const kernels::Filters second = read_filters(call, 4, kPatchTaps, channels);
  subsample(call, pass, {mel, frames, bands, 1}, 2, channels,
            [&](const auto& plane, float* output) {
              kernels::quarter_plane(plane, first, second, channels, output, kernels::best(), call);
            });
}

void halve_plane(const OperatorCall& call, const Attributes& attributes, ConformerPass& pass) {
  const int bands = attributes[0];
  const auto [values, rows, channels] = call.matrix(0);
  require(bands > 0 && rows % bands == 0);
  const kernels::Filters filters = read_filters(call, 2, kPatchTaps, channels);
  subsample(call, pass, {values, rows / bands, bands, channels}, 1, channels,
            [&](const auto& plane, float* output) {
              kernels::halve_plane(plane, filters, output, kernels::best(), call);
            });
}

void attend_with(const OperatorCall& call, int layer, const kernels::WeightFormat& format,
                 const float* scales, ConformerPass& pass) {
  const int width = pass.shape.width;
  const int reach = pass.shape.max_frames();
  auto [projected, all_rows, stride] = call.matrix(0);
  kernels::RelativeAttention job{
      .heads = pass.shape.heads,
      .head_size = width / pass.shape.heads,
      .query_stride = stride,
      .key_stride = stride,
      .content_bias = call.optional<float>(2, width),
      .position_bias = call.optional<float>(3, width),
      .position_format = &format,
      .positions = call.optional<std::byte>(
          1, static_cast<size_t>(kernels::position_columns(reach)) * width * format.weight_bytes),
      .position_scales = scales,
      .reach = reach,
  };
  require(stride == 3 * width && job.head_size % format.depth_step == 0);
  require(job.content_bias && job.position_bias && job.positions && format.has_scales == !!scales);
  float* output = call.output(all_rows, width);
  for (const int rows : layer_lengths(pass, layer, all_rows)) {
    job.queries = projected;
    job.rows = rows;
    job.keys_and_values = projected + width;
    job.frames = pass.reused + rows;
    if (pass.cache != nullptr) {
      float* kept = pass.cache->keys_and_values(layer);
      for (int row = 0; row < rows; ++row) {
        std::copy_n(job.keys_and_values + row * stride, 2 * width,
                    kept + (pass.reused + row) * 2 * width);
      }
      job.keys_and_values = kept;
      job.key_stride = 2 * width;
    }
    kernels::attend(job, output, kernels::best(), call);
    projected += static_cast<size_t>(rows) * stride;
    output += static_cast<size_t>(rows) * width;
  }
}

void relative_attention(const OperatorCall& call, const Attributes& attributes,
                        ConformerPass& pass) {
  attend_with(call, attributes[0], weight_format(attributes[1]), nullptr, pass);
}

void relative_attention_in_bytes(const OperatorCall& call, const Attributes& attributes,
                                 ConformerPass& pass) {
  const size_t columns = kernels::position_columns(pass.shape.max_frames());
  attend_with(call, attributes[0], kernels::kRotatedInt8,
              call.optional<float>(4, pass.shape.heads * columns), pass);
}

void gated_convolution(const OperatorCall& call, const Attributes& attributes,
                       ConformerPass& pass) {
  const size_t width = pass.shape.width;
  const int taps = attributes[1];
  const OperatorCall::Matrix input = call.matrix(0);
  const std::vector<int> lengths = layer_lengths(pass, attributes[0], input.rows);
  require(input.columns == 2 * pass.shape.width && taps > 0);
  const kernels::Filters filters = read_filters(call, 2, taps, pass.shape.width);
  thread_local kernels::Scratch scratch;
  float* gated = pass.cache ? pass.cache->convolution_inputs(attributes[0])
                            : scratch.reserve<float>(input.rows * width);
  call.for_each(call.count(), [&](int part) {
    const int end = kernels::part_start(input.rows, call.count(), part + 1);
    for (int row = kernels::part_start(input.rows, call.count(), part); row < end; ++row) {
      const float* values = input.values + row * 2 * width;
      kernels::best().conformer.gate(values, values + width, pass.shape.width,
                                     gated + (pass.reused + row) * width);
    }
  });
  float* output = call.output(input.rows, pass.shape.width);
  for (const int rows : lengths) {
    kernels::convolve_frames({gated, pass.reused + rows, 1, pass.shape.width}, filters, taps,
                             pass.reused, output, kernels::best(), call);
    gated += rows * width;
    output += rows * width;
  }
}

}  // namespace

OrtCustomOpDomain* conformer_domain() {
  static OrtCustomOpDomain* const kDomain =
      make_domain({dense_operators(),
                   {{"QuarterPlane", 6, {"channels"}, quarter_plane},
                    {"HalvePlane", 4, {"bands"}, halve_plane},
                    {"RelativeAttention", 4, {"layer", "format"}, relative_attention},
                    {"Int8RelativeAttention", 5, {"layer"}, relative_attention_in_bytes},
                    {"GatedConvolution", 4, {"layer", "taps"}, gated_convolution}}});
  return kDomain;
}

}  // namespace harken::onnx
