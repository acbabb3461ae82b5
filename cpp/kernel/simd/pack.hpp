// The widest float vector of the level being compiled.
#pragma once

#include <Eigen/Core>
#include <bit>
#include <cstring>

#include "kernel/simd.hpp"

#ifdef __SSE__
#include <immintrin.h>
#endif

namespace safessl::simd {

#if defined(__AVX512F__)
inline constexpr Index kWidth = 16;
#elif defined(__AVX2__)
inline constexpr Index kWidth = 8;
#else
inline constexpr Index kWidth = 4;
#endif

using Pack = float __attribute__((vector_size(kWidth * sizeof(float))));
using IntPack = std::int32_t __attribute__((vector_size(kWidth * sizeof(float))));
using Lanes = Eigen::Array<float, kWidth, 1>;

inline Pack load(const float* from) {
  Pack pack;
  std::memcpy(&pack, from, sizeof pack);
  return pack;
}

inline void store(float* to, Pack pack) { std::memcpy(to, &pack, sizeof pack); }

inline Pack splat(float value) { return value - Pack{}; }

inline Pack larger(Pack a, Pack b) { return a > b ? a : b; }

inline Pack smaller(Pack a, Pack b) { return a < b ? a : b; }

// Bit j tells whether a[j] <= b[j].
inline std::uint64_t at_most(Pack a, Pack b) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ));
#elif defined(__SSE__)
  return _mm_movemask_ps(_mm_cmple_ps(a, b));
#else
  const IntPack bits = (a <= b) & IntPack{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

inline Lanes lanes(Pack pack) {
  Lanes result;
  store(result.data(), pack);
  return result;
}

// exp(-x) for x >= 0, to a relative 2e-7. It bottoms out near 1e-19, so that no product of two
// results is a slow subnormal.
inline Pack exp_minus(Pack x) {
  constexpr float kRound = 12582912.0F;  // adding it leaves the nearest integer in the low bits
  const Pack power = larger(x * -1.44269504F, splat(-62.0F));
  const Pack whole = power + kRound;
  const Pack t = power - (whole - kRound);
  Pack series = t * 1.32647272e-3F + 9.67151264e-3F;  // a minimax fit of 2^t on [-1/2, 1/2]
  series = series * t + 5.55073374e-2F;
  series = series * t + 2.40222421e-1F;
  series = series * t + 6.93146978e-1F;
  series = series * t + 1.0F;
  return std::bit_cast<Pack>(std::bit_cast<IntPack>(series) +
                             (std::bit_cast<IntPack>(whole) << 23));
}

void tile(const Kernel& kernel, const RowsView& left, const PanelView& right, float* out,
          Index stride);
Index smo(const Subproblem& problem);

}  // namespace safessl::simd
