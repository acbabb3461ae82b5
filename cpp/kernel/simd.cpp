#include "kernel/simd.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <cstdlib>
#include <string_view>

#include "common/types.hpp"

// Tables are data, so nothing built for a level runs before that level is chosen.
extern "C" const safessl::simd::Table safessl_plain;
#ifdef __x86_64__
extern "C" const safessl::simd::Table safessl_avx2;
extern "C" const safessl::simd::Table safessl_avx512;
#endif

namespace safessl::simd {
namespace {

#ifdef __x86_64__
// Whether a leaf of CPUID has all these bits in its registers EBX and ECX.
bool cpu_has(unsigned leaf, unsigned ebx_bits, unsigned ecx_bits) {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(leaf, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & ebx_bits) == ebx_bits &&
         (ecx & ecx_bits) == ecx_bits;
}

// Every instruction set that -march=x86-64-v3 allows: a virtual machine may hide any one of them.
// The builtin knows the levels by name only in recent compilers. It is asked about the vector
// sets because it also checks that the system saves their registers.
bool has_x86_64_v3() {
  return __builtin_cpu_supports("avx2") &&
         cpu_has(1, 0,
                 bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B |
                     bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_XSAVE) &&
         cpu_has(7, bit_BMI | bit_BMI2, 0) && cpu_has(0x80000001, 0, bit_LAHF_LM | bit_LZCNT);
}

bool has_x86_64_v4() {
  return has_x86_64_v3() && __builtin_cpu_supports("avx512f") &&
         cpu_has(7, bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL, 0);
}
#endif

const Table& choose() {
  const char* setting = std::getenv("SAFESSL_CPU_LEVEL");  // NOLINT(concurrency-mt-unsafe)
  const std::string_view cap = setting != nullptr && *setting != '\0' ? setting : "avx512";
  require(cap == "plain" || cap == "avx2" || cap == "avx512", "SAFESSL_CPU_LEVEL is '", cap,
          "'; it must be 'plain', 'avx2' or 'avx512'");
#ifdef __x86_64__
  if (cap == "avx512" && has_x86_64_v4()) return safessl_avx512;
  if (cap != "plain" && has_x86_64_v3()) return safessl_avx2;
#endif
  return safessl_plain;
}

}  // namespace

const Table& table() {
  static const Table& chosen = choose();
  return chosen;
}

}  // namespace safessl::simd
