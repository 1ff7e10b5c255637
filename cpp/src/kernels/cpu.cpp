#include "kernels/cpu.h"

#include <cstdint>

#if defined(HARKEN_X86) && defined(_MSC_VER)
#include <intrin.h>
#elif defined(HARKEN_X86)
#include <cpuid.h>
#elif defined(HARKEN_ARM) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(HARKEN_ARM) && defined(_WIN32)
#include <windows.h>
#endif
#ifdef HARKEN_AMX
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace harken::kernels {

#ifdef HARKEN_X86
namespace {

struct Leaf {
  uint32_t eax, ebx, ecx, edx;
};

Leaf cpuid(int number, int part = 0) {
#ifdef _MSC_VER
  int words[4];
  __cpuidex(words, number, part);
  return {uint32_t(words[0]), uint32_t(words[1]), uint32_t(words[2]), uint32_t(words[3])};
#else
  Leaf leaf{};
  __cpuid_count(number, part, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
  return leaf;
#endif
}

// The registers that the operating system keeps when it switches threads.
uint32_t saved_state() {
#ifdef _MSC_VER
  return static_cast<uint32_t>(_xgetbv(0));
#else
  uint32_t state = 0;
  asm volatile("xgetbv" : "=a"(state) : "c"(0) : "edx");
  return state;
#endif
}

bool has_all(uint32_t word, uint32_t bits) { return (word & bits) == bits; }

// Linux gives a process the room to save AMX's registers only on request.
bool may_use_amx() {
#ifdef HARKEN_AMX
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

}  // namespace

CpuFeatures cpu_features() {
  constexpr uint32_t kFmaXsaveAvxF16c = 1U << 12 | 1U << 27 | 1U << 28 | 1U << 29;
  constexpr uint32_t kAvx2 = 1U << 5;
  constexpr uint32_t kAvx512FDqBwVl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31;
  constexpr uint32_t kVnni = 1U << 11;
  constexpr uint32_t kAvxVnni = 1U << 4;
  constexpr uint32_t kAmxTileInt8 = 1U << 24 | 1U << 25;
  constexpr uint32_t kStateAmx = 1U << 17 | 1U << 18;
  constexpr uint32_t kState256 = 0x06;
  constexpr uint32_t kState512 = 0xE0;  // the masks, the upper halves, and registers 16 to 31
  if (cpuid(0).eax < 7 || !has_all(cpuid(1).ecx, kFmaXsaveAvxF16c)) return {};
  const Leaf extended = cpuid(7);
  const uint32_t state = saved_state();
  const bool avx2 = has_all(extended.ebx, kAvx2) && has_all(state, kState256);
  const bool vnni = avx2 && has_all(extended.ebx, kAvx512FDqBwVl) && has_all(extended.ecx, kVnni) &&
                    has_all(state, kState512);
  return {.avx2 = avx2,
          .avx_vnni = avx2 && extended.eax >= 1 && has_all(cpuid(7, 1).eax, kAvxVnni),
          .vnni = vnni,
          .amx = vnni && has_all(extended.edx, kAmxTileInt8) && has_all(state, kStateAmx) &&
                 may_use_amx()};
}

#else

// The constants are spelt out because older system headers lack them.
CpuFeatures cpu_features() {
#if defined(HARKEN_ARM) && defined(__linux__)
  constexpr uint64_t kDotProduct = 1U << 20;  // HWCAP_ASIMDDP
  constexpr uint64_t kI8mm = 1U << 13;        // HWCAP2_I8MM
  const bool dot_product = (getauxval(AT_HWCAP) & kDotProduct) != 0;
  return {.neon_dot_product = dot_product,
          .i8mm = dot_product && (getauxval(AT_HWCAP2) & kI8mm) != 0};
#elif defined(HARKEN_ARM) && defined(_WIN32)
  constexpr DWORD kDotProduct = 43;  // PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE
  return {.neon_dot_product = IsProcessorFeaturePresent(kDotProduct) != 0};
#elif defined(HARKEN_ARM) && defined(__APPLE__)
  // Every Arm Mac has the dot product, and macOS 11 has no sysctl to ask.
  return {.neon_dot_product = true};
#else
  return {};
#endif
}

#endif

}  // namespace harken::kernels
