#include "kernels/formats/format.h"

#include <cmath>
#include <numbers>

namespace harken::kernels {

float gelu(float x) { return x * (0.5F * (1 + std::erf(x / std::numbers::sqrt2_v<float>))); }

void store_output(const TileProduct& job, int row, int column, float product) {
  const int index = row * job.output_stride + column;
  if (job.bias) product += job.bias[column];
  if (job.gelu) product = gelu(product);
  job.output[index] = job.residual ? product + job.residual[index] : product;
}

}  // namespace harken::kernels
