// Attention in chunks of keys that stay in the cache, with a running softmax across chunks.
// Scores are kept as base-2 logarithms.

#include "kernels/avx2/vector.h"

namespace harken::kernels::x86 {
namespace {

constexpr float kScoreScale = 0.125F * kLog2E;  // 0.125 is 1 / sqrt(kHeadSize)
constexpr int kChunkKeys = 256;
constexpr float kMaxWeight = 32760;  // leaves room for the rough exponential's error
static_assert(kChunkKeys * 127.0 * INT16_MAX <= INT32_MAX);

HARKEN_INLINE float head_peak(const float* head) {
  __m256 peak = splat(1e-20F);
  HARKEN_UNROLL
  for (int d = 0; d < kHeadSize; d += 8) peak = _mm256_max_ps(peak, magnitude(load(head + d)));
  return max_lanes(peak);
}

HARKEN_INLINE __m256i to_shorts(__m256 low, __m256 high) {
  return _mm256_permute4x64_epi64(
      _mm256_packs_epi32(_mm256_cvtps_epi32(low), _mm256_cvtps_epi32(high)), 0xD8);
}

// sums += 16 columns of `steps` lines, each weighted by the rows' next factor.
template <int kRows>
HARKEN_INLINE void accumulate(const float* lines, int line_stride, int steps, const float* factors,
                              int factor_stride, __m256 (&sums)[kRows][2]) {
  for (int i = 0; i < steps; ++i, lines += line_stride) {
    const __m256 left = load(lines);
    const __m256 right = load(lines + 8);
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const __m256 factor = splat(factors[row * factor_stride + i]);
      sums[row][0] = _mm256_fmadd_ps(factor, left, sums[row][0]);
      sums[row][1] = _mm256_fmadd_ps(factor, right, sums[row][1]);
    }
  }
}

// The same with 8-bit lines and 16-bit factors, two to a step.
template <int kRows>
HARKEN_INLINE void accumulate(const int8_t* lines, int line_stride, const int16_t* factors,
                              int factor_stride, __m256i (&sums)[kRows][2]) {
  HARKEN_UNROLL
  for (int i = 0; i < 8; ++i, lines += line_stride) {
    const auto* halves = reinterpret_cast<const __m128i*>(lines);
    const __m256i left = _mm256_cvtepi8_epi16(_mm_loadu_si128(halves));
    const __m256i right = _mm256_cvtepi8_epi16(_mm_loadu_si128(halves + 1));
    HARKEN_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const __m256i factor = splat_word(factors + row * factor_stride + 2 * i);
      sums[row][0] = _mm256_add_epi32(sums[row][0], _mm256_madd_epi16(factor, left));
      HARKEN_PIN(sums[row][0]);
      sums[row][1] = _mm256_add_epi32(sums[row][1], _mm256_madd_epi16(factor, right));
      HARKEN_PIN(sums[row][1]);
    }
  }
}

// Each of the two formats below gives a chunk's scores, and then its weighted sum of values.
template <int kRows>
struct FloatFormat {
  using Block = FloatKeyBlock;

  alignas(32) float queries[kRows][kHeadSize];
  alignas(32) float scores[kRows][kChunkKeys];
  alignas(32) float mixed[kRows][kHeadSize];
  const std::byte* upcoming;

  void set_query(int row, const float* query) {
    for (int d = 0; d < kHeadSize; ++d) queries[row][d] = query[d] * kScoreScale;
  }

  void score(const Block* blocks, int count) {
    for (int b = 0; b < count; ++b) {
      __m256 sums[kRows][2] = {};
      accumulate(blocks[b].keys[0], kBlockKeys, kHeadSize, queries[0], kHeadSize, sums);
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        _mm256_store_ps(scores[row] + b * kBlockKeys, sums[row][0]);
        _mm256_store_ps(scores[row] + b * kBlockKeys + 8, sums[row][1]);
      }
    }
  }

  // Turns a row's scores into weights, and returns their sum.
  float weigh(int row, const Block* /*blocks*/, int count, float peak) {
    __m256 total = _mm256_setzero_ps();
    for (int i = 0; i < count * kBlockKeys; i += 8) {
      const __m256 weight = power_of_two(_mm256_sub_ps(load(scores[row] + i), splat(peak)));
      _mm256_store_ps(scores[row] + i, weight);
      total = _mm256_add_ps(total, weight);
    }
    return sum_lanes(total);
  }

  void mix(const Block* blocks, int count) {
    for (int d = 0; d < kHeadSize; d += 16) {
      __m256 sums[kRows][2] = {};
      for (int b = 0; b < count; ++b) {
        accumulate(blocks[b].values[0] + d, kHeadSize, kBlockKeys, scores[0] + b * kBlockKeys,
                   kChunkKeys, sums);
      }
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        _mm256_store_ps(mixed[row] + d, sums[row][0]);
        _mm256_store_ps(mixed[row] + d + 8, sums[row][1]);
      }
    }
  }
};

// Queries and weights get 16 bits: a soft attention has many weights that 8 bits would lose.
template <int kRows>
struct Int8Format {
  using Block = Int8KeyBlock;

  alignas(32) int16_t queries[kRows][kHeadSize];
  alignas(32) float scores[kRows][kChunkKeys];
  alignas(32) int16_t weights[kRows][kChunkKeys];
  alignas(32) float mixed[kRows][kHeadSize];
  float query_scales[kRows];
  float weight_scale;
  const std::byte* upcoming;

  // Few rows means the decoder, whose keys come from memory. Eight calls fetch a block.
  HARKEN_INLINE void fetch_ahead() {
    if constexpr (kRows < kTileRows) {
      HARKEN_UNROLL
      for (int line = 0; line < 5; ++line) prefetch(upcoming + 64 * line);
      upcoming += sizeof(Block) / 8;
    }
  }

  void set_query(int row, const float* query) {
    const float step = head_peak(query) / INT16_MAX;
    const __m256 inverse = splat(1 / step);
    for (int d = 0; d < kHeadSize; d += 16) {
      store_bytes(queries[row] + d, to_shorts(_mm256_mul_ps(load(query + d), inverse),
                                              _mm256_mul_ps(load(query + d + 8), inverse)));
    }
    query_scales[row] = step * kScoreScale;
  }

  void score(const Block* blocks, int count) {
    __m256 value_peak = splat(1e-30F);
    for (int b = 0; b < count; ++b) {
      const Block& block = blocks[b];
      __m256i sums[kRows][2] = {};
      for (int d = 0; d < kHeadSize; d += 16) {
        fetch_ahead();
        accumulate(block.keys[d / 2][0], 2 * kBlockKeys, queries[0] + d, kHeadSize, sums);
      }
      HARKEN_UNROLL
      for (int half = 0; half < 2; ++half) {
        value_peak = _mm256_max_ps(value_peak, load(block.value_scales + 8 * half));
        HARKEN_UNROLL
        for (int row = 0; row < kRows; ++row) {
          const __m256 scale =
              _mm256_mul_ps(load(block.key_scales + 8 * half), splat(query_scales[row]));
          _mm256_store_ps(scores[row] + b * kBlockKeys + 8 * half,
                          _mm256_mul_ps(_mm256_cvtepi32_ps(sums[row][half]), scale));
        }
      }
    }
    weight_scale = max_lanes(value_peak) / kMaxWeight;
  }

  // Each value's scale is folded into its weight.
  float weigh(int row, const Block* blocks, int count, float peak) {
    const __m256 inverse = splat(1 / weight_scale);
    __m256 total = _mm256_setzero_ps();
    for (int b = 0; b < count; ++b) {
      __m256 scaled[2];
      HARKEN_UNROLL
      for (int half = 0; half < 2; ++half) {
        const __m256 weight = power_of_two<true>(
            _mm256_sub_ps(load(scores[row] + b * kBlockKeys + 8 * half), splat(peak)));
        total = _mm256_add_ps(total, weight);
        scaled[half] =
            _mm256_mul_ps(weight, _mm256_mul_ps(load(blocks[b].value_scales + 8 * half), inverse));
      }
      store_bytes(weights[row] + b * kBlockKeys, to_shorts(scaled[0], scaled[1]));
    }
    return sum_lanes(total);
  }

  void mix(const Block* blocks, int count) {
    for (int d = 0; d < kHeadSize; d += 16) {
      __m256i sums[kRows][2] = {};
      for (int b = 0; b < count; ++b) {
        fetch_ahead();
        accumulate(blocks[b].values[0][d], 2 * kHeadSize, weights[0] + b * kBlockKeys, kChunkKeys,
                   sums);
      }
      HARKEN_UNROLL
      for (int row = 0; row < kRows; ++row) {
        HARKEN_UNROLL
        for (int half = 0; half < 2; ++half) {
          _mm256_store_ps(mixed[row] + d + 8 * half,
                          _mm256_mul_ps(_mm256_cvtepi32_ps(sums[row][half]), splat(weight_scale)));
        }
      }
    }
  }
};

// A row's softmax so far: its weights sum to `total` and its values to `sums`, relative to `peak`.
struct RunningSoftmax {
  float peak = kLowest;
  float total = 0;
  __m256 sums[kHeadSize / 8] = {};

  HARKEN_INLINE void add(float chunk_peak, float chunk_total, const float* chunk_sums) {
    const float top = chunk_peak > peak ? chunk_peak : peak;
    const __m256 old_share = power_of_two(splat(peak - top));
    const __m256 new_share = power_of_two(splat(chunk_peak - top));
    peak = top;
    total = total * _mm256_cvtss_f32(old_share) + chunk_total * _mm256_cvtss_f32(new_share);
    HARKEN_UNROLL
    for (int i = 0; i < kHeadSize / 8; ++i) {
      sums[i] =
          _mm256_fmadd_ps(sums[i], old_share, _mm256_mul_ps(load(chunk_sums + 8 * i), new_share));
    }
  }
};

template <int kRows, class Format>
void attend(const AttentionTile& job) {
  Format format;
  RunningSoftmax softmax[kRows];
  for (int row = 0; row < kRows; ++row) format.set_query(row, job.queries + row * job.query_stride);

  for (int part = 0; part < 2; ++part) {
    const KeySpan& span = part == 0 ? job.live : job.tail;
    const auto* blocks = reinterpret_cast<const typename Format::Block*>(span.blocks);
    for (int first = 0; first < span.count;
         first += kChunkKeys, blocks += kChunkKeys / kBlockKeys) {
      const int keys = span.count - first < kChunkKeys ? span.count - first : kChunkKeys;
      const int count = (keys + kBlockKeys - 1) / kBlockKeys;
      float peaks[kRows];
      float totals[kRows];
      const bool before_tail = part == 0 && first + keys == span.count && job.tail.count > 0;
      format.upcoming =
          before_tail ? job.tail.blocks : reinterpret_cast<const std::byte*>(blocks + count);
      format.score(blocks, count);
      for (int row = 0; row < kRows; ++row) {
        float* scores = format.scores[row];
        if (part == 0 && job.scores[row]) {
          for (int i = 0; i < keys; ++i) job.scores[row][first + i] = scores[i] * (1 / kLog2E);
        }
        for (int i = keys; i < count * kBlockKeys; ++i) scores[i] = kLowest;
        peaks[row] = maximum(scores, count * kBlockKeys);
      }
      for (int row = 0; row < kRows; ++row) {
        totals[row] = format.weigh(row, blocks, count, peaks[row]);
      }
      format.mix(blocks, count);
      for (int row = 0; row < kRows; ++row) {
        softmax[row].add(peaks[row], totals[row], format.mixed[row]);
      }
    }
  }

  for (int row = 0; row < kRows; ++row) {
    const __m256 inverse = splat(1 / softmax[row].total);
    for (int i = 0; i < kHeadSize / 8; ++i) {
      _mm256_storeu_ps(job.output + row * job.output_stride + 8 * i,
                       _mm256_mul_ps(softmax[row].sums[i], inverse));
    }
  }
}

float quantise_head(const float* head, void* bytes) {
  const float scale = head_peak(head) / 127;
  store_bytes(bytes, to_bytes(head, splat(1 / scale)));
  store_bytes(static_cast<char*>(bytes) + 32, to_bytes(head + 32, splat(1 / scale)));
  return scale;
}

}  // namespace

void pack_int8(const float* keys, const float* values, int stride, int count, void* destination) {
  auto& block = *static_cast<Int8KeyBlock*>(destination);
  alignas(32) int16_t key_pairs[kBlockKeys][kHeadSize / 2];
  alignas(32) int8_t value_bytes[kBlockKeys][kHeadSize];
  const float nothing[kHeadSize] = {};
  for (int p = 0; p < kBlockKeys; ++p) {
    block.key_scales[p] = quantise_head(p < count ? keys + p * stride : nothing, key_pairs[p]);
    block.value_scales[p] =
        quantise_head(p < count ? values + p * stride : nothing, value_bytes[p]);
  }
  for (int d = 0; d < kHeadSize / 2; ++d) {
    HARKEN_UNROLL
    for (int p = 0; p < kBlockKeys; ++p) std::memcpy(block.keys[d][p], &key_pairs[p][d], 2);
  }
  for (int p = 0; p < kBlockKeys; p += 2) {
    for (int d = 0; d < kHeadSize; d += 32) {
      const __m256i even = _mm256_permute4x64_epi64(load_bytes(value_bytes[p] + d), 0xD8);
      const __m256i odd = _mm256_permute4x64_epi64(load_bytes(value_bytes[p + 1] + d), 0xD8);
      store_bytes(block.values[p / 2][d], _mm256_unpacklo_epi8(even, odd));
      store_bytes(block.values[p / 2][d + 16], _mm256_unpackhi_epi8(even, odd));
    }
  }
}

void attend_float(const AttentionTile& job) {
  with_rows(job.rows, [&](auto rows) { attend<rows.kCount, FloatFormat<rows.kCount>>(job); });
}

void attend_int8(const AttentionTile& job) {
  with_rows(job.rows, [&](auto rows) { attend<rows.kCount, Int8Format<rows.kCount>>(job); });
}

// Tokens are the outer loop, because one token's heads lie together and the next token's far away.
void attend_history(const HistoryAttention& job) {
  const int padded = (job.count + 7) / 8 * 8;
  const auto fetch_ahead = [&job](int token, size_t offset) {
    const float* head = job.cells[token + 2 < job.count ? token + 2 : token] + offset;
    HARKEN_UNROLL
    for (int d = 0; d < kHeadSize; d += 16) prefetch(head + d);
  };

  for (int token = 0; token < job.count; ++token) {
    for (int head = 0; head < job.heads; ++head) {
      fetch_ahead(token, job.key_offset + head * kHeadSize);
      const float* key = job.cells[token] + job.key_offset + head * kHeadSize;
      __m256 sum = _mm256_setzero_ps();
      HARKEN_UNROLL
      for (int d = 0; d < kHeadSize; d += 8) {
        sum = _mm256_fmadd_ps(load(job.query + head * kHeadSize + d), load(key + d), sum);
      }
      job.scratch[head * padded + token] = sum_lanes(sum) * kScoreScale;
    }
  }

  for (int head = 0; head < job.heads; ++head) {
    float* scores = job.scratch + head * padded;
    for (int i = job.count; i < padded; ++i) scores[i] = kLowest;
    const __m256 peak = splat(maximum(scores, padded));
    __m256 total = _mm256_setzero_ps();
    for (int i = 0; i < padded; i += 8) {
      const __m256 weight = power_of_two(_mm256_sub_ps(load(scores + i), peak));
      _mm256_storeu_ps(scores + i, weight);
      total = _mm256_add_ps(total, weight);
    }
    const __m256 inverse = splat(1 / sum_lanes(total));
    for (int i = 0; i < padded; i += 8) {
      _mm256_storeu_ps(scores + i, _mm256_mul_ps(load(scores + i), inverse));
    }
  }

  std::memset(job.output, 0, sizeof(float) * job.heads * kHeadSize);
  for (int token = 0; token < job.count; ++token) {
    for (int head = 0; head < job.heads; ++head) {
      fetch_ahead(token, job.value_offset + head * kHeadSize);
      const float* value = job.cells[token] + job.value_offset + head * kHeadSize;
      float* output = job.output + head * kHeadSize;
      const __m256 weight = splat(job.scratch[head * padded + token]);
      HARKEN_UNROLL
      for (int d = 0; d < kHeadSize; d += 8) {
        _mm256_storeu_ps(output + d, _mm256_fmadd_ps(weight, load(value + d), load(output + d)));
      }
    }
  }
}

}  // namespace harken::kernels::x86
