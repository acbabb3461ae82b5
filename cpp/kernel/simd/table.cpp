// The short loops, and the table that a level's shared object exports.
#define EIGEN_USE_AVX512_TRSM_KERNELS 0  // they take half a minute to compile

#include <Eigen/Cholesky>
#include <algorithm>
#include <utility>

#include "kernel/simd/pack.hpp"

namespace safessl::simd {
namespace {

// The first or the second halves of a and b, interleaved.
template <int Half, std::size_t... Lane>
Pack interleave(Pack a, Pack b, std::index_sequence<Lane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (Half * kWidth / 2 + Lane / 2 + Lane % 2 * kWidth)...);
}

// Interleaving the two halves of a square's rows log2(kWidth) times transposes it.
void transpose_square(const float* from, Index from_stride, float* to, Index to_stride) {
  constexpr auto kLanes = std::make_index_sequence<kWidth>();
  std::array<Pack, kWidth> rows;
#pragma GCC unroll 16
  for (Index r = 0; r < kWidth; ++r) rows[r] = load(from + r * from_stride);
#pragma GCC unroll 4
  for (Index round = 1; round < kWidth; round *= 2) {
    const std::array<Pack, kWidth> before = rows;
#pragma GCC unroll 8
    for (Index r = 0; r < kWidth / 2; ++r) {
      rows[2 * r] = interleave<0>(before[r], before[r + kWidth / 2], kLanes);
      rows[2 * r + 1] = interleave<1>(before[r], before[r + kWidth / 2], kLanes);
    }
  }
#pragma GCC unroll 16
  for (Index r = 0; r < kWidth; ++r) store(to + r * to_stride, rows[r]);
}

void transpose(const float* from, Index from_stride, Index rows, Index columns, float* to,
               Index to_stride) {
  for (Index j = 0; j < columns; j += kWidth) {
    for (Index i = 0; i < rows; i += kWidth) {
      if (i + kWidth <= rows && j + kWidth <= columns) {
        transpose_square(from + i * from_stride + j, from_stride, to + j * to_stride + i,
                         to_stride);
        continue;
      }
      for (Index b = j; b < std::min(j + kWidth, columns); ++b) {
        for (Index a = i; a < std::min(i + kWidth, rows); ++a)
          to[b * to_stride + a] = from[a * from_stride + b];
      }
    }
  }
}

void mark_within(const float* tile, Index count, const float* limits, std::uint64_t* masks) {
  std::array<Pack, kPanel / kWidth> limit;
  std::memcpy(limit.data(), limits, sizeof limit);
  for (Index i = 0; i < count; ++i, tile += kPanel) {
    std::uint64_t mask = 0;
#pragma GCC unroll 16
    for (std::size_t p = 0; p < limit.size(); ++p) {
      mask |= at_most(load(tile + p * kWidth), limit[p]) << (p * kWidth);
    }
    masks[i] = mask;
  }
}

void take_forks(const Fork* forks, Index count, const float* inputs, std::int32_t* slots) {
  for (Index f = 0; f < count; ++f) {
    const Fork fork = forks[f];
#pragma GCC unroll 16
    for (Index j = 0; j < kPanel; j += kWidth) {
      IntPack below;
      IntPack above;
      std::memcpy(&below, slots + fork.below * kPanel + j, sizeof below);
      std::memcpy(&above, slots + fork.above * kPanel + j, sizeof above);
      const IntPack taken = load(inputs + fork.input * kPanel + j) > fork.threshold ? above : below;
      std::memcpy(slots + fork.to * kPanel + j, &taken, sizeof taken);
    }
  }
}

// As a sum of ramps, one between any two knots that differ: a column of few values has few.
void interpolate(const float* knots, const float* levels, Index count, float* values, Index size) {
  struct Ramp {
    float from, to, slope;
  };
  std::array<Ramp, kMostKnots> ramps;
  Index used = 0;
  for (Index k = 1; k < count; ++k) {
    if (knots[k] == knots[k - 1]) continue;
    const float gap = std::max(knots[k] - knots[k - 1], std::numeric_limits<float>::min());
    ramps[used++] = {knots[k - 1], knots[k], (levels[k] - levels[k - 1]) / gap};
  }
  constexpr Index kPacks = 4;  // whose sums do not wait for each other
  for (float* at = values; at < values + size; at += kPacks * kWidth) {
    std::array<Pack, kPacks> sums;
    sums.fill(splat(levels[0]));
    for (Index r = 0; r < used; ++r) {
      const auto [from, to, slope] = ramps[r];
#pragma GCC unroll 4
      for (Index p = 0; p < kPacks; ++p) {
        sums[p] += (larger(smaller(load(at + p * kWidth), splat(to)), splat(from)) - from) * slope;
      }
    }
    std::memcpy(at, sums.data(), sizeof sums);
  }
}

// Eight rows at a time are summed as floats: few enough for the prefetcher and for the rounding.
void add_rows(const float* const* rows, const float* weights, Index count, Index size,
              double* out) {
  constexpr Index kGroup = 8;
  for (Index first = 0; first < count; first += kGroup) {
    std::array<const float*, kGroup> from{};
    std::array<float, kGroup> weight{};
    for (Index r = 0; r < kGroup; ++r) {
      from[r] = rows[std::min(first + r, count - 1)];
      weight[r] = first + r < count ? weights[first + r] : 0;
    }
#pragma omp simd
    for (Index j = 0; j < size; ++j) {
      float sum = 0;
#pragma GCC unroll 8
      for (Index r = 0; r < kGroup; ++r) sum += weight[r] * from[r][j];
      out[j] += sum;
    }
  }
}

// Eigen's casts between float and double are several times slower than these plain loops.
double dot(const float* row, const double* weights, Index size) {
  constexpr Index kSums = 2 * kWidth;
  using Sums = Eigen::Array<double, kSums, 1>;
  double sum = 0;
  Index j = 0;
  if (size >= kSums) {
    Sums sums = Sums::Zero();
    for (; j + kSums <= size; j += kSums) {
#pragma GCC unroll 32
      for (Index s = 0; s < kSums; ++s) sums[s] += row[j + s] * weights[j + s];
    }
    sum = sums.sum();
  }
  for (; j < size; ++j) sum += row[j] * weights[j];
  return sum;
}

void add_scaled(const float* __restrict row, double scale, double* __restrict weights, Index size) {
  for (Index j = 0; j < size; ++j) weights[j] += scale * row[j];
}

void add_column_dots(const float* a, const float* b, Index count, Index width, float* sums) {
  for (Index j = 0; j < width; j += kWidth) {
    Pack sum{};
    for (Index at = j; at < count * width; at += width) sum += load(a + at) * load(b + at);
    store(sums + j, load(sums + j) + sum);
  }
}

void mix_columns(const float* from, const float* add, const float* keep, Index count, Index width,
                 float* to) {
  for (Index first = 0; first < count * width; first += width) {
    for (Index j = 0; j < width; j += kWidth) {
      store(to + first + j,
            load(add + j) * load(from + first + j) + load(keep + j) * load(to + first + j));
    }
  }
}

void widen(const float* from, Index size, double* to) { std::copy_n(from, size, to); }

void narrow(const double* from, const double* shift, const double* scale, double limit, Index size,
            float* to) {
  // Two loops, since the compiler would not vectorize them as one.
  for (Index j = 0; j < size; ++j) to[j] = static_cast<float>((from[j] - shift[j]) * scale[j]);
  const auto most = static_cast<float>(limit);
  Eigen::Map<Eigen::ArrayXf> out(to, size);
  out = out.min(most).max(-most);
}

void exp_minus_all(float* values, Index size) {
  Index j = 0;
  for (; j + kWidth <= size; j += kWidth) store(values + j, exp_minus(load(values + j)));
  Lanes rest = Lanes::Zero();
  std::copy_n(values + j, size - j, rest.data());
  std::copy_n(lanes(exp_minus(load(rest.data()))).data(), size - j, values + j);
}

void multiply(const double* a, bool transposed, const double* b, Index m, Index depth, Index n,
              double* out) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  if (transposed) {
    Matrix::Map(out, m, n).noalias() =
        Matrix::Map(a, depth, m).transpose() * Matrix::Map(b, depth, n);
  } else {
    Matrix::Map(out, m, n).noalias() = Matrix::Map(a, m, depth) * Matrix::Map(b, depth, n);
  }
}

bool solve(double* system, Index size, double* targets, Index count) {
  Eigen::Map<Eigen::MatrixXd> matrix(system, size, size);
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(matrix);
  if (factor.info() != Eigen::Success) return false;
  factor.solveInPlace(Eigen::MatrixXd::Map(targets, size, count));
  return true;
}

double spin(Index steps) {
  std::array<Pack, 12> sums;
  for (std::size_t s = 0; s < sums.size(); ++s) sums[s] = splat(static_cast<float>(s));
  for (Index step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (Pack& sum : sums) sum = sum * 0.999F + 1;
  }
  [[maybe_unused]] volatile float used = 0;  // or the loop would be removed
  for (const Pack& sum : sums) used = lanes(sum).sum();
  return static_cast<double>(steps * 2 * kWidth * std::ssize(sums));
}

}  // namespace

extern "C" [[gnu::visibility("default")]] constinit const Table SAFESSL_TABLE = {
    .level = SAFESSL_LEVEL,
    .width = kWidth,
    .tile = tile,
    .transpose = transpose,
    .mark_within = mark_within,
    .take_forks = take_forks,
    .interpolate = interpolate,
    .widen = widen,
    .narrow = narrow,
    .add_rows = add_rows,
    .dot = dot,
    .add_scaled = add_scaled,
    .add_column_dots = add_column_dots,
    .mix_columns = mix_columns,
    .exp_minus = exp_minus_all,
    .multiply = multiply,
    .solve = solve,
    .smo = smo,
    .spin = spin};

}  // namespace safessl::simd
