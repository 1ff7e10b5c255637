#pragma once

// Forced into the VNNI kernels by tests/test_kernel_sets.py, so that they run on a CPU with AVX2.
// SIMDe's own aliases clash with the compiler's header, which the AVX2 parts still need.

#include <immintrin.h>
#include <simde/x86/avx512.h>

// Macros in some compilers.
#undef _mm256_dpwssd_epi32
#undef _mm512_extracti64x4_epi64

#define __m512i simde__m512i
#define _mm256_dpwssd_epi32 simde_mm256_dpwssd_epi32
#define _mm512_add_epi32 simde_mm512_add_epi32
#define _mm512_castsi512_si256 simde_mm512_castsi512_si256
#define _mm512_cvtepi8_epi16 simde_mm512_cvtepi8_epi16
#define _mm512_dpbusd_epi32 simde_mm512_dpbusd_epi32
#define _mm512_dpwssd_epi32 simde_mm512_dpwssd_epi32
#define _mm512_extracti64x4_epi64 simde_mm512_extracti64x4_epi64
#define _mm512_load_si512 simde_mm512_load_si512
#define _mm512_loadu_si512 simde_mm512_loadu_si512
#define _mm512_mullo_epi32 simde_mm512_mullo_epi32
#define _mm512_set1_epi32 simde_mm512_set1_epi32
#define _mm512_srli_epi32 simde_mm512_srli_epi32
#define _mm512_store_si512 simde_mm512_store_si512
