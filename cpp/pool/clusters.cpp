#include "pool/clusters.hpp"

#include <algorithm>
#include <numeric>

namespace safessl {
namespace {

// Each center is the best of a few draws, by the weighted sum of squared distances that it leaves.
MatrixF spread_centers(const Rows& rows, const Vector& weights, Index count, Random& random,
                       Context& context) {
  constexpr Index kDraws = 4;
  const VectorF weight = weights.cast<float>();
  MatrixF centers(count, rows.columns);
  const float farthest = 4 * VectorF::Map(rows.norms.data(), rows.count).maxCoeff();
  VectorF apart = VectorF::Constant(rows.count, farthest);
  std::vector<double> running(rows.count);
  for (Index c = 0; c < count; ++c) {
    const Vector chances = weight.cwiseProduct(apart).cast<double>();
    std::partial_sum(chances.begin(), chances.end(), running.begin());
    Indices drawn(kDraws);
    for (Index& i : drawn) {
      const auto place = std::ranges::upper_bound(running, random.uniform() * running.back());
      i = std::min<Index>(place - running.begin(), rows.count - 1);
    }
    const MatrixF after = cross({.form = Form::distance}, rows, rows.take(drawn), context)
                              .cwiseMin(apart.replicate(1, kDraws));
    Index best = 0;
    (weight.transpose() * after).minCoeff(&best);
    apart = after.col(best);
    centers.row(c) = rows.matrix().row(drawn[best]);
  }
  return centers;
}

}  // namespace

Clusters k_means(const Rows& rows, const Vector& weights, Index count, int rounds, Random& random,
                 Context& context) {
  Clusters found{spread_centers(rows, weights, count, random, context), {}};
  for (int round = 0;; ++round) {
    found.nearest = nearest(Rows::dense(found.centers), rows, 1, context).ids;
    if (round == rounds) return found;
    Matrix sums = Matrix::Zero(found.centers.rows(), rows.columns);
    Vector sizes = Vector::Zero(sums.rows());
    for (Index i = 0; i < rows.count; ++i) {
      rows.add_to(i, weights[i], &sums(found.nearest[i], 0));
      sizes[found.nearest[i]] += weights[i];
    }
    for (Index c = 0; c < count; ++c) {
      if (sizes[c] > 0) found.centers.row(c) = (sums.row(c) / sizes[c]).cast<float>();
    }
  }
}

}  // namespace safessl
