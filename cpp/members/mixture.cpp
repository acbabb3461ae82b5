#include "members/mixture.hpp"

#include <cmath>

#include "pool/clusters.hpp"
#include "pool/softmax.hpp"

namespace safessl {
namespace {

constexpr Index kComponentsAClass = 4;
constexpr Index kMostComponents = 128;  // past that, classes are too many for this member
constexpr Index kSpareAxes = 8;  // beyond the components, whose centers span no more than that
constexpr int kHardRounds = 5;   // of k-means, to start from
constexpr int kRounds = 20;      // of expectation and maximization
constexpr double kNoise = 0.5;   // of the ridge regression, in labels

MatrixF shares_of(const GaussianMixture& mixture, const Rows& points, Context& context) {
  MatrixF shares = times(points, mixture.slopes, context);
  shares.rowwise() += mixture.offsets.transpose();
  softmax_groups(shares, shares.cols());
  return shares;
}

Rows leading(const Rows& ranked, Index axes) { return Rows::dense(ranked.matrix().leftCols(axes)); }

void maximize(GaussianMixture& mixture, const Rows& columns, const MatrixF& shares,
              Context& context) {
  const RowF sizes = column_sums(shares) + 1e-3F;
  const MatrixF means = times(columns, shares, context).array().rowwise() / sizes;
  const RowF lengths = column_sums(means.cwiseAbs2());
  const float total = VectorF::Map(columns.norms.data(), columns.count).sum();
  const float variance = std::max(total - (sizes * lengths).sum(), 1e-4F * total + 1e-20F) /
                         static_cast<float>(columns.values.size());
  mixture.slopes = means / variance;
  mixture.offsets = sizes.log() - lengths / (2 * variance);
}

}  // namespace

MatrixF GaussianMixture::scores(const Batch& batch, Context& context) const {
  require(slopes.size() > 0 && slopes.rows() <= batch.features.ranked.columns &&
              offsets.size() == slopes.cols() && values.rows() == slopes.cols(),
          kMisfit);
  const Rows points = leading(batch.features.ranked, slopes.rows());
  return times(Rows::dense(shares_of(*this, points, context)), values, context);
}

Fit<GaussianMixture> fit_mixture(const Lesson& lesson, Context& context) {
  const Folds& folds = lesson.folds;
  const Rows& ranked = lesson.nodes().features.ranked;
  const Index components =
      std::min({kComponentsAClass * folds.classes, kMostComponents, ranked.count});
  const Rows points = leading(ranked, std::min(components + kSpareAxes, ranked.columns));
  Random random(lesson.seed, components);
  const Rows some = leading(lesson.sample().features.ranked, points.columns);
  const Rows columns = some.transposed();

  const Labels start =
      k_means(some, Vector::Ones(some.count), components, kHardRounds, random, context).nearest;
  MatrixF shares = MatrixF::Zero(some.count, components);
  for (Index i = 0; i < some.count; ++i) shares(i, start[i]) = 1;
  GaussianMixture mixture;
  for (int round = 0; round < kRounds; ++round) {
    maximize(mixture, columns, shares, context);
    shares = shares_of(mixture, round + 1 < kRounds ? some : points, context);
  }

  const Rows own = Rows::dense(
      shares_of(mixture, leading(lesson.labeled().features.ranked, points.columns), context));
  const Matrix labeled = own.matrix().cast<double>();
  MatrixF values(components, folds.columns());
  for (Index f = 0; f < folds.count; ++f) {
    context.poll();
    const Matrix weighted = folds.balanced_weights(f).asDiagonal() * labeled;
    Eigen::MatrixXd system = inner_product(weighted, labeled);
    system.diagonal().array() += kNoise;
    Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(components, folds.classes);
    for (Index i = 0; i < labeled.rows(); ++i) sums.col(folds.labels[i]) += weighted.row(i);
    sums.colwise() -= sums.rowwise().mean().eval();
    simd::table().solve(system.data(), components, sums.data(), folds.classes);
    values.middleCols(f * folds.classes, folds.classes) = sums.cast<float>();
  }
  MatrixF scores = times(Rows::dense(std::move(shares)), values, context);
  const RowF scale = unit_scales(scores, folds);
  values.array().rowwise() *= scale;
  mixture.values = values.rightCols(folds.classes);
  return {std::move(mixture), scores.rightCols(folds.classes) * scale.tail(1).value(),
          folds.unseen(times(own, values, context))};
}

}  // namespace safessl
