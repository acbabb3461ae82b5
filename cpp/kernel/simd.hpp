// The hot loops. simd/*.cpp is compiled into one shared object a CPU level, and each exports only
// a table of functions, so that no inline function built for one level can run on another.
// Everything that crosses this boundary is plain data.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "common/loss.hpp"

namespace safessl::simd {

using Index = std::ptrdiff_t;

inline constexpr Index kPanel = 64;  // the most rows that a panel holds
inline constexpr Index kAlign = 16;  // floats in the widest vector

constexpr Index padded(Index count) { return (count + kAlign - 1) / kAlign * kAlign; }

// The left side of a product: dense rows `stride` apart, or CSR rows if `indptr` is set.
struct RowsView {
  Index count = 0;
  const float* values = nullptr;
  Index stride = 0;
  const std::int64_t* indptr = nullptr;
  const std::int32_t* indices = nullptr;
  const float* norms = nullptr;  // squared; needed for distances only
};

// The right side: up to kPanel rows, transposed. Line k holds column k of every row, and is
// readable up to padded(count).
struct PanelView {
  Index count = 0;
  const float* values = nullptr;
  Index stride = 0;
  Index depth = 0;                      // lines; a dense left side ignores its later columns
  const std::int32_t* lines = nullptr;  // if set, the line of each column
  const float* norms = nullptr;
};

enum class Form : std::uint8_t { dot, distance, rbf, poly };
constexpr auto names(Form /*tag*/) { return std::array{"dot", "distance", "rbf", "poly"}; }

// What is computed of two rows: a.b, |a-b|^2, exp(-|a-b|^2) or (a.b + coef0)^degree.
struct Kernel {
  Form form = Form::dot;
  // Sum the squared differences of dense rows, at twice the cost. Otherwise a distance is
  // |a|^2 + |b|^2 - 2 a.b, which cancels when the rows are long beside their distance.
  bool subtract = false;
  int degree = 3;
  float coef0 = 0;

  void fields(auto&& field) {
    field("form", form);
    field("subtract", subtract);
    field("degree", degree);
    field("coef0", coef0);
  }
};

inline constexpr Index kMaxSubproblem = 1024;

// A dual problem small enough to hold its Gram matrix, with rows padded(size) long.
struct Subproblem {
  Index size = 0;
  const float* gram = nullptr;
  const Loss* losses = nullptr;
  const double* scores = nullptr;  // at the start
  double* coef = nullptr;          // updated in place
  bool keep_sum = true;
  double tol = 0;
  Index max_steps = 0;
};

// A step of a decision tree, for kPanel rows at once. A slot is a line of kPanel integers. Slot
// `to` takes slot `above` for the rows whose `input` is over `threshold`, and slot `below` for the
// rest.
struct Fork {
  std::int32_t input = 0;
  float threshold = 0;
  std::int32_t below = 0;
  std::int32_t above = 0;
  std::int32_t to = 0;
};

inline constexpr Index kMostKnots = 32;

struct Table {
  const char* level;
  Index width;  // floats in a vector

  // out[i * stride + j] = kernel(left row i, panel row j)
  void (*tile)(const Kernel& kernel, const RowsView& left, const PanelView& right, float* out,
               Index stride);
  // to[j * to_stride + i] = from[i * from_stride + j]
  void (*transpose)(const float* from, Index from_stride, Index rows, Index columns, float* to,
                    Index to_stride);
  // Bit j of masks[i] tells whether tile[i * kPanel + j] <= limits[j].
  void (*mark_within)(const float* tile, Index count, const float* limits, std::uint64_t* masks);
  // Takes the forks in turn. `inputs` has a line of kPanel values for each input.
  void (*take_forks)(const Fork* forks, Index count, const float* inputs, std::int32_t* slots);
  // Applies the function that is linear between `count` rising knots, has `levels` at them, and is
  // flat beyond them. `size` is a multiple of kPanel.
  void (*interpolate)(const float* knots, const float* levels, Index count, float* values,
                      Index size);
  void (*widen)(const float* from, Index size, double* to);
  // to = (from - shift) * scale, cut to [-limit, limit]
  void (*narrow)(const double* from, const double* shift, const double* scale, double limit,
                 Index size, float* to);
  // out[0..size) += sum_r weights[r] * rows[r][0..size)
  void (*add_rows)(const float* const* rows, const float* weights, Index count, Index size,
                   double* out);
  double (*dot)(const float* row, const double* weights, Index size);
  void (*add_scaled)(const float* row, double scale, double* weights, Index size);
  // These two take rows of a padded `width`, one after the other, and a value for each column.
  // sums[j] += sum_i a(i, j) b(i, j)
  void (*add_column_dots)(const float* a, const float* b, Index count, Index width, float* sums);
  // to(i, j) = add[j] from(i, j) + keep[j] to(i, j)
  void (*mix_columns)(const float* from, const float* add, const float* keep, Index count,
                      Index width, float* to);
  // x becomes exp(-x), for x >= 0, with the same rounding wherever it lies.
  void (*exp_minus)(float* values, Index size);
  // Row-major out (m x n) = a b, or a' b if `transposed`; `depth` is the shared dimension.
  void (*multiply)(const double* a, bool transposed, const double* b, Index m, Index depth, Index n,
                   double* out);
  // Overwrites `targets` (size x count) with system^-1 targets, and `system` with its factor. Both
  // are column-major. Returns false, with `targets` unchanged, unless the system is positive
  // definite.
  bool (*solve)(double* system, Index size, double* targets, Index count);
  // Runs SMO and returns the steps taken.
  Index (*smo)(const Subproblem& problem);
  // Multiplies and adds in registers alone, and returns the operations done: the processor's peak.
  double (*spin)(Index steps);
};

// The best level that this processor runs, or a lower one named by SAFESSL_CPU_LEVEL.
const Table& table();

}  // namespace safessl::simd
