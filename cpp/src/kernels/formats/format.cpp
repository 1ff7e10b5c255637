#include "kernels/formats/format.h"

#include <cmath>
#include <numbers>

namespace harken::kernels {

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

float activate(float x, Activation activation) {
  switch (activation) {
    case Activation::gelu:
      return x * (0.5F * (1 + std::erf(x / std::numbers::sqrt2_v<float>)));
    case Activation::silu:
      return x * sigmoid(x);
    case Activation::relu:
      return x > 0 ? x : 0;
    case Activation::none:
      break;
  }
  return x;
}

void store_output(const TileProduct& job, int row, int column, float product) {
  const int index = row * job.output_stride + column;
  if (job.bias) product += job.bias[column];
  product = activate(product, job.activation);
  job.output[index] = job.residual ? product + job.residual[index] : product;
}

}  // namespace harken::kernels
