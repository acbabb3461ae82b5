// Kernel values of some rows against a panel: a matrix product whose sums stay in registers until
// the kernel function has been applied to them.
#include <algorithm>

#include "kernel/simd/pack.hpp"

namespace safessl::simd {
namespace {

constexpr int kDenseRows = 6;  // with kDensePacks, fills the registers
constexpr int kDensePacks = kWidth == 16 ? 4 : 2;
constexpr int kSparsePacks = kWidth == 16 ? 4 : 8;  // enough sums to hide the latency of each

template <int Packs>
using Sums = std::array<Pack, Packs>;

struct Job {
  Kernel kernel;
  RowsView left;
  PanelView right;
  float* out;
  Index stride;
};

template <Form F, bool Subtract>
[[gnu::always_inline]] inline Pack apply(const Job& job, Pack sum, Index row, Index lane) {
  if constexpr (F == Form::dot) {
    return sum;
  } else if constexpr (F == Form::poly) {
    Pack power = splat(1);
    for (int k = 0; k < job.kernel.degree; ++k) power *= sum + job.kernel.coef0;
    return power;
  } else {
    if constexpr (!Subtract) {
      // What lies within the rounding error is zero, so a row is at no distance from itself.
      const Pack norms = load(job.right.norms + lane) + job.left.norms[row];
      sum = norms - 2 * sum;
      sum = sum > norms * 1e-6F ? sum : Pack{};
    }
    return F == Form::rbf ? exp_minus(sum) : sum;
  }
}

template <Form F, bool Subtract, int Packs>
[[gnu::always_inline]] inline void finish(const Job& job, const Sums<Packs>& sums, Index row,
                                          Index first_lane) {
#pragma GCC unroll 8
  for (int p = 0; p < Packs; ++p) {
    const Index lane = first_lane + p * kWidth;
    const Pack values = apply<F, Subtract>(job, sums[p], row, lane);
    float* to = job.out + row * job.stride + lane;
    if (p + 1 < Packs || lane + kWidth <= job.right.count) {
      store(to, values);
    } else {
      std::copy_n(lanes(values).data(), job.right.count - lane, to);
    }
  }
}

template <Form F, bool Subtract, int Rows, int Packs>
[[gnu::always_inline]] inline void dense_block(const Job& job, Index row, Index lane) {
  std::array<Sums<Packs>, Rows> sums{};
  const float* left = job.left.values + row * job.left.stride;
  const float* line = job.right.values + lane;
  for (Index k = 0; k < job.right.depth; ++k, line += job.right.stride) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      const Pack a = splat(left[r * job.left.stride + k]);
#pragma GCC unroll 8
      for (int p = 0; p < Packs; ++p) {
        const Pack b = load(line + p * kWidth);
        sums[r][p] += Subtract ? (a - b) * (a - b) : a * b;
      }
    }
  }
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) finish<F, Subtract, Packs>(job, sums[r], row + r, lane);
}

// `job` is a copy, so that the compiler knows that no store changes it.
template <Form F, bool Subtract, int Packs>
void dense_strip(const Job job, Index lane) {
  Index row = 0;
  for (; row + kDenseRows <= job.left.count; row += kDenseRows) {
    dense_block<F, Subtract, kDenseRows, Packs>(job, row, lane);
  }
  for (; row < job.left.count; ++row) dense_block<F, Subtract, 1, Packs>(job, row, lane);
}

template <Form F, int Packs>
void sparse_strip(const Job job, Index lane) {
  for (Index row = 0; row < job.left.count; ++row) {
    Sums<Packs> sums{};
    for (Index k = job.left.indptr[row]; k < job.left.indptr[row + 1]; ++k) {
      const Index column = job.left.indices[k];
      const Index at = job.right.lines != nullptr ? job.right.lines[column] : column;
      const float* line = job.right.values + at * job.right.stride + lane;
#pragma GCC unroll 8
      for (int p = 0; p < Packs; ++p) sums[p] += job.left.values[k] * load(line + p * kWidth);
    }
    finish<F, false, Packs>(job, sums, row, lane);
  }
}

// Covers the panel's lanes with the widest strips that fit.
template <Form F, int Packs = std::max(kDensePacks, kSparsePacks)>
void run(const Job& job, Index lane = 0) {
  constexpr bool kDistance = F == Form::distance || F == Form::rbf;
  for (; lane + (Packs - 1) * kWidth < job.right.count; lane += Packs * kWidth) {
    if (job.left.indptr != nullptr) {
      sparse_strip<F, Packs>(job, lane);
    } else if constexpr (Packs > kDensePacks) {
      break;
    } else if (job.kernel.subtract) {
      dense_strip<F, kDistance, Packs>(job, lane);
    } else {
      dense_strip<F, false, Packs>(job, lane);
    }
  }
  if constexpr (Packs > 1) run<F, Packs == 4 && kWidth == 16 ? 3 : Packs / 2>(job, lane);
}

}  // namespace

void tile(const Kernel& kernel, const RowsView& left, const PanelView& right,
          float* out,  // NOLINT(readability-non-const-parameter)
          Index stride) {
  const Job job{kernel, left, right, out, stride};
  switch (kernel.form) {
    case Form::dot:
      return run<Form::dot>(job);
    case Form::distance:
      return run<Form::distance>(job);
    case Form::rbf:
      return run<Form::rbf>(job);
    case Form::poly:
      return run<Form::poly>(job);
  }
}

}  // namespace safessl::simd
