#include "families/parakeet/operators.h"

#include <algorithm>

#include "backend/cpu/products.h"
#include "kernels/convolutions.h"
#include "kernels/relative_attention.h"
#include "kernels/scratch.h"

namespace harken::onnx {
namespace {

constexpr int kPlaneTaps = 9;

// The weights are input number `input`, and the bias is the next.
kernels::Filters read_filters(const OperatorCall& call, size_t input, int taps, int channels) {
  require(channels > 0 && channels <= kernels::kMaxDepth && channels % kernels::kBlockDepth == 0);
  const kernels::Filters filters{call.optional<float>(input, static_cast<size_t>(taps) * channels),
                                 call.optional<float>(input + 1, channels)};
  require(filters.weights && filters.bias);
  return filters;
}

// Returns the frames in all: those that are reused, and the operator's `rows`.
int check_layer(const ConformerPass& pass, int layer, int rows) {
  require(layer >= 0 && layer < pass.shape.encoder_layers);
  require(rows > 0 && rows <= pass.shape.max_frames() - pass.reused);
  return pass.reused + rows;
}

void quarter_plane(const OperatorCall& call, const Attributes& attributes, Pass& /*pass*/) {
  using kernels::halved;
  const int channels = attributes[0];
  const auto [mel, frames, bands] = call.matrix(0);
  const kernels::Filters first = read_filters(call, 2, kPlaneTaps, channels);
  const kernels::Filters second = read_filters(call, 4, kPlaneTaps, channels);
  kernels::quarter_plane({mel, frames, bands, 1}, first, second, channels,
                         call.output(halved(halved(frames)) * halved(halved(bands)), channels),
                         call);
}

void halve_plane(const OperatorCall& call, const Attributes& attributes, Pass& /*pass*/) {
  const int bands = attributes[0];
  const auto [values, rows, channels] = call.matrix(0);
  require(bands > 0 && rows % bands == 0);
  const int frames = rows / bands;
  const kernels::Filters filters = read_filters(call, 2, kPlaneTaps, channels);
  kernels::halve_plane({values, frames, bands, channels}, filters,
                       call.output(kernels::halved(frames) * kernels::halved(bands), channels),
                       call);
}

void relative_attention(const OperatorCall& call, const Attributes& attributes,
                        ConformerPass& pass) {
  const int width = pass.shape.width;
  const int reach = pass.shape.max_frames();
  const kernels::WeightFormat& format = weight_format(attributes[1]);
  const auto [projected, rows, stride] = call.matrix(0);
  kernels::RelativeAttention job{
      .heads = pass.shape.heads,
      .head_size = width / pass.shape.heads,
      .queries = projected,
      .query_stride = stride,
      .rows = rows,
      .keys_and_values = projected + width,
      .key_stride = stride,
      .frames = check_layer(pass, attributes[0], rows),
      .content_bias = call.optional<float>(2, width),
      .position_bias = call.optional<float>(3, width),
      .position_format = &format,
      .positions = call.optional<std::byte>(
          1, static_cast<size_t>(kernels::position_columns(reach)) * width * format.weight_bytes),
      .reach = reach,
  };
  require(stride == 3 * width && !format.has_scales);
  require(job.content_bias && job.position_bias && job.positions);
  if (pass.cache != nullptr) {
    float* kept = pass.cache->keys_and_values(attributes[0]);
    for (int row = 0; row < rows; ++row) {
      std::copy_n(job.keys_and_values + row * stride, 2 * width,
                  kept + (pass.reused + row) * 2 * width);
    }
    job.keys_and_values = kept;
    job.key_stride = 2 * width;
  }
  kernels::attend(job, call.output(rows, width), kernels::best(), call);
}

void gated_convolution(const OperatorCall& call, const Attributes& attributes,
                       ConformerPass& pass) {
  const int width = pass.shape.width;
  const int taps = attributes[1];
  const OperatorCall::Matrix input = call.matrix(0);
  const int frames = check_layer(pass, attributes[0], input.rows);
  require(input.columns == 2 * width && taps > 0);
  const kernels::Filters filters = read_filters(call, 2, taps, width);
  thread_local kernels::Scratch scratch;
  float* gated = pass.cache ? pass.cache->convolution_inputs(attributes[0])
                            : scratch.reserve<float>(static_cast<size_t>(frames) * width);
  call.for_each(call.count(), [&](int part) {
    const int end = kernels::part_start(input.rows, call.count(), part + 1);
    for (int row = kernels::part_start(input.rows, call.count(), part); row < end; ++row) {
      const float* values = input.values + row * input.columns;
      kernels::best().gate_row(values, values + width, width, gated + (pass.reused + row) * width);
    }
  });
  kernels::convolve_frames({gated, frames, 1, width}, filters, taps, pass.reused,
                           call.output(input.rows, width), kernels::best(), call);
}

}  // namespace

OrtCustomOpDomain* conformer_domain() {
  static OrtCustomOpDomain* const kDomain =
      make_domain({dense_operators(),
                   {{"QuarterPlane", 6, {"channels"}, quarter_plane},
                    {"HalvePlane", 4, {"bands"}, halve_plane},
                    {"RelativeAttention", 4, {"layer", "format"}, relative_attention},
                    {"GatedConvolution", 4, {"layer", "taps"}, gated_convolution}}});
  return kDomain;
}

}  // namespace harken::onnx
