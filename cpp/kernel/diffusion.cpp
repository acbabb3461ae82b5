// Graph::diffuse, by conjugate gradients on a band of columns at once, so that they share each pass
// over the edges.
#include <algorithm>

#include "kernel/neighbors.hpp"

namespace safessl {
namespace {

constexpr int kMostSteps = 1000;
constexpr Index kBlock = 32;  // rows that stay in the nearest cache from one operation to the next
constexpr float kTiny = std::numeric_limits<float>::min();

// Replaces the sources in `band` by the solution, and returns whether that converged.
bool solve_band(const Rows& affinity, Eigen::Ref<MatrixF> band, const Entries& held, float decay,
                float tol, Context& context) {
  const simd::Table& fast = simd::table();
  const Index n = band.rows();
  const Index width = simd::padded(band.cols());
  const std::shared_ptr<float> aligned = allocate_floats(4 * n * width);
  const auto zeros = [&](Index k) {
    return MatrixF::Map(aligned.get() + k * n * width, n, width).setZero();
  };
  Eigen::Map<MatrixF> out = zeros(0);
  Eigen::Map<MatrixF> residual = zeros(1);
  Eigen::Map<MatrixF> direction = zeros(2);
  Eigen::Map<MatrixF> image = zeros(3);
  residual.leftCols(band.cols()) = band;
  direction = residual;
  const auto by_blocks = [&](const auto& visit) {
    for (Index i = 0; i < n; i += kBlock) visit(i, std::min(kBlock, n - i));
  };
  const RowF ones = RowF::Ones(width);
  const RowF minus_ones = -ones;
  const RowF diagonal = ones + decay;
  RowF squares = RowF::Zero(width);
  fast.add_column_dots(residual.data(), residual.data(), n, width, squares.data());
  const RowF goal = tol * tol * squares;
  for (int step = 0; step < kMostSteps && (squares > goal).any(); ++step) {
    context.poll();
    RowF curvature = RowF::Zero(width);
    by_blocks([&](Index i, Index count) {
      fast.tile({}, affinity.view(i, i + count),
                {.count = width, .values = direction.data(), .stride = width}, &image(i, 0), width);
      fast.mix_columns(&direction(i, 0), diagonal.data(), minus_ones.data(), count, width,
                       &image(i, 0));
      fast.add_column_dots(&direction(i, 0), &image(i, 0), count, width, curvature.data());
    });
    for (const auto& [i, column] : held) image(i, column) = 0;
    const RowF length = (squares > goal).select(squares / curvature.max(kTiny), 0);
    const RowF back = -length;
    RowF next = RowF::Zero(width);
    by_blocks([&](Index i, Index count) {
      fast.mix_columns(&image(i, 0), back.data(), ones.data(), count, width, &residual(i, 0));
      fast.add_column_dots(&residual(i, 0), &residual(i, 0), count, width, next.data());
    });
    const RowF keep = (next > goal).select(next / squares.max(kTiny), 0);
    by_blocks([&](Index i, Index count) {
      fast.mix_columns(&direction(i, 0), length.data(), ones.data(), count, width, &out(i, 0));
      fast.mix_columns(&residual(i, 0), ones.data(), keep.data(), count, width, &direction(i, 0));
    });
    squares = next;
  }
  band = out.leftCols(band.cols());
  return (squares <= goal).all();
}

}  // namespace

Diffusion Graph::diffuse(MatrixF sources, float decay, float tol, Context& context,
                         const Entries& held) const {
  std::vector<Entries> by_band((sources.cols() + simd::kPanel - 1) / simd::kPanel);
  for (const auto& [i, column] : held) {
    by_band[column / simd::kPanel].emplace_back(i, column % simd::kPanel);
  }
  Eigen::ArrayX<bool> converged(by_band.size());
  context.for_each(converged.size(), [&](Index b) {
    const Index first = b * simd::kPanel;
    const Index count = std::min(simd::kPanel, sources.cols() - first);
    converged[b] =
        solve_band(affinity, sources.middleCols(first, count), by_band[b], decay, tol, context);
  });
  return {std::move(sources), converged.all() ? Status::converged : Status::iteration_limit};
}

}  // namespace safessl
