#include "kernel/principal.hpp"

#include <Eigen/Eigenvalues>

#include "kernel/sampling.hpp"

namespace safessl {
namespace {

// The eigenpairs of a small symmetric matrix whose values exceed `floor` times the largest.
Spectrum decompose(const Matrix& symmetric, Index most, double floor) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  const Vector values = solver.eigenvalues().reverse();
  const Index kept = std::clamp<Index>((values.array() > floor * values[0]).count(), 1, most);
  return {values.head(kept), solver.eigenvectors().rightCols(kept).rowwise().reverse()};
}

constexpr double kRounding = 1e-7;  // of float32: a direction this much weaker is noise
constexpr Index kBand = 512;        // rows of a tall matrix that one task takes

// a' * b and a * b, in double.
Matrix overlap(const MatrixF& a, const MatrixF& b, Context& context) {
  std::vector<Matrix> parts((a.rows() + kBand - 1) / kBand);
  context.for_blocks(a.rows(), kBand, [&](Index begin, Index end) {
    const Matrix left = widened(a.middleRows(begin, end - begin));
    parts[begin / kBand] = &a == &b
                               ? inner_product(left, left)
                               : inner_product(left, widened(b.middleRows(begin, end - begin)));
  });
  for (std::size_t k = 1; k < parts.size(); ++k) parts[0] += parts[k];
  return parts[0];
}

MatrixF rotated(const MatrixF& a, const Matrix& b, Context& context) {
  MatrixF out(a.rows(), b.cols());
  context.for_blocks(a.rows(), kBand, [&](Index begin, Index end) {
    out.middleRows(begin, end - begin) =
        product(widened(a.middleRows(begin, end - begin)), b).cast<float>();
  });
  return out;
}

MatrixF orthonormal(const MatrixF& columns, Context& context) {
  const Spectrum shape =
      decompose(overlap(columns, columns, context), columns.cols(), kRounding * kRounding);
  const Vector lengths = shape.values.cwiseMax(std::numeric_limits<double>::min()).cwiseSqrt();
  return rotated(columns, shape.vectors * lengths.cwiseInverse().asDiagonal(), context);
}

}  // namespace

Spectrum leading_spectrum(const BlockProduct& multiply, Index size, Index count, int rounds,
                          Random random, Context& context, const BlockProduct& sharpen) {
  constexpr Index kSpare = 8;  // further directions, which make the wanted ones converge sooner
  const Index width = simd::padded(count + kSpare);
  MatrixF basis;
  if (size <= width) {
    basis.setIdentity(size, size);
  } else {
    basis = MatrixF::NullaryExpr(size, width,
                                 [&] { return static_cast<float>(random.uniform() - 0.5); });
    for (int round = 0; round < rounds; ++round) {
      basis = orthonormal((sharpen ? sharpen : multiply)(basis), context);
    }
  }
  const Spectrum small = decompose(overlap(basis, multiply(basis), context), count, kRounding);
  return {small.values, widened(rotated(basis, small.vectors, context))};
}

Model principal_components(const Space& space, Index count, Random random, Context& context) {
  // So many rows pin the main directions down; more only cost time.
  constexpr Index kRowsAColumn = 10;
  constexpr Index kFewestRows = 5000;
  constexpr int kRounds = 3;  // distances need the directions' span, and only roughly
  const Index enough = std::max(kFewestRows, kRowsAColumn * space.rows.columns);
  const Rows rows = space.rows.count <= enough
                        ? space.rows
                        : space.rows.take(some_rows(space.rows.count, enough, random));
  const Rows columns = rows.transposed();
  const auto n = static_cast<double>(rows.count);
  const auto centered = [&](MatrixF coordinates) {
    const Eigen::RowVectorXf middle = (VectorF::Ones(rows.count).transpose() * coordinates) / n;
    coordinates.rowwise() -= middle;
    return coordinates;
  };
  const auto project = [&](const MatrixF& axes) { return centered(times(rows, axes, context)); };
  const auto lift = [&](const MatrixF& weights) { return times(columns, weights, context); };
  // The columns' and the rows' Gram matrices have the same spectrum, so take the smaller.
  Spectrum spectrum;
  if (rows.columns <= rows.count) {
    spectrum = leading_spectrum([&](const MatrixF& axes) { return lift(project(axes)); },
                                rows.columns, count, kRounds, random, context);
  } else {
    spectrum =
        leading_spectrum([&](const MatrixF& weights) { return project(lift(centered(weights))); },
                         rows.count, count, kRounds, random, context);
    const Vector inverse = (spectrum.values.array() > 0).select(spectrum.values.array().rsqrt(), 0);
    spectrum.vectors =
        widened(lift(centered(spectrum.vectors.cast<float>()))) * inverse.asDiagonal();
  }
  const Vector mean = row_products(columns, Vector::Constant(rows.count, 1 / n), context);
  return {.encoder = space.encoder,
          .kernel = {},
          .linear = true,
          .basis = {},
          .coef = SharedArray<float>::adopt(MatrixF(spectrum.vectors.transpose().cast<float>())),
          .intercept = -spectrum.vectors.transpose() * mean};
}

}  // namespace safessl
