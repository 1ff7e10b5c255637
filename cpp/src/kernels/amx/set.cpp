#define HARKEN_WIDE_VECTOR
#define HARKEN_DOT_VECTOR "kernels/vnni/wide_vector.h"

#include "kernels/dot/product.h"
#include "kernels/sets.h"

namespace harken::kernels {
namespace {

using simd::kLine;

// A register is 16 rows of 64 bytes: of activations, of one panel's weights, or of sums.
constexpr int kRegisterRows = 16;
using Tile = simd::ByteTile<2 * kRegisterRows>;

struct alignas(64) RegisterShapes {
  uint8_t palette = 1;
  uint8_t reserved[15] = {};
  uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};
constexpr RegisterShapes kShapes;

// Registers 0 to 3 hold the sums of two halves of the rows by two panels, 4 and 5 activations, and
// 6 and 7 weights. Rows beyond the job's are multiplied too, and ignored.
void multiply_two_panels(const TileProduct& job, int first_panel) {
  const auto* tile = reinterpret_cast<const Tile*>(job.activations);
  const bool has_both_halves = job.rows > kRegisterRows;
  const int panels = first_panel + 1 < job.panels ? 2 : 1;
  const ptrdiff_t panel_bytes = ptrdiff_t{job.depth} * kPanelColumns;
  const std::byte* left = job.weights + first_panel * panel_bytes;
  const std::byte* right = left + (panels - 1) * panel_bytes;
  const std::byte* upcoming =
      job.upcoming ? job.upcoming + first_panel * panel_bytes / kPrefetchShares : left;
  _tile_zero(0);
  _tile_zero(1);
  _tile_zero(2);
  _tile_zero(3);
  for (int k = 0; k < job.depth; k += kLine) {
    for (int line = 0; line < 2 * panels; ++line, upcoming += kLine) simd::prefetch_far(upcoming);
    _tile_loadd(4, tile->lines[k / kLine][0], kLine);
    _tile_loadd(6, left + k * kPanelColumns, kLine);
    _tile_dpbsud(0, 4, 6);
    _tile_loadd(7, right + k * kPanelColumns, kLine);
    _tile_dpbsud(1, 4, 7);
    if (!has_both_halves) continue;
    _tile_loadd(5, tile->lines[k / kLine][kRegisterRows], kLine);
    _tile_dpbsud(2, 5, 6);
    _tile_dpbsud(3, 5, 7);
  }

  alignas(kLine) int32_t sums[2 * kRegisterRows][2][kPanelColumns];
  _tile_stored(0, sums[0][0], sizeof sums[0]);
  _tile_stored(1, sums[0][1], sizeof sums[0]);
  _tile_stored(2, sums[kRegisterRows][0], sizeof sums[0]);
  _tile_stored(3, sums[kRegisterRows][1], sizeof sums[0]);
  alignas(kLine) float totals[2 * kRegisterRows * 2 * kPanelColumns];
  for (int row = 0; row < job.rows; ++row) {
    for (int panel = 0; panel < panels; ++panel) {
      const simd::Ints sum =
          _mm512_add_epi32(simd::load_bytes(sums[row][panel]), simd::splat_int(tile->starts[row]));
      simd::store(totals + (row * panels + panel) * kPanelColumns, simd::to_floats(sum));
    }
  }
  simd::store_sums(job, tile->scales, totals, first_panel * kPanelColumns, panels * kPanelColumns);
}

void multiply(const TileProduct& job) {
  if (job.rows <= simd::kDotRows) return simd::multiply_by_dots<Tile>(job);
  // Other libraries on this thread may load their own tile configuration, so ours lasts for one
  // call.
  _tile_loadconfig(&kShapes);
  for (int panel = 0; panel < job.panels; panel += 2) multiply_two_panels(job, panel);
  _tile_release();
}

double tile_peak(int rounds, float* /*sink*/) {
  _tile_loadconfig(&kShapes);
  for (int round = 0; round < rounds; ++round) {
    _tile_dpbsud(0, 4, 6);
    _tile_dpbsud(1, 4, 7);
    _tile_dpbsud(2, 5, 6);
    _tile_dpbsud(3, 5, 7);
  }
  _tile_release();
  return 4 * 2.0 * kRegisterRows * kPanelColumns * kLine * rounds;
}

}  // namespace

const Kernels& amx_set() {
  static const Kernels kSet = [] {
    Kernels kernels = vnni_set();
    kernels.name = "amx";
    kernels.rotated_int8 = {.tile_rows = 2 * kRegisterRows,
                            .tile_panels = kStreamedPanels,
                            .task_tiles = 12,
                            .tile_bytes = Tile::size,
                            .prepare_row = Tile::quantise_row,
                            .multiply = multiply,
                            .multiply_nibbles = simd::multiply_by_dots<Tile, simd::NibbleLines>};
    kernels.peaks.bytes = tile_peak;
    return kernels;
  }();
  return kSet;
}

}  // namespace harken::kernels
