#include "members/telling.hpp"

#include <Eigen/LU>
#include <algorithm>

namespace safessl {
namespace {

constexpr double kNoise = 3;  // beside a kernel of variance 1; the weights already fit the labels
// A column's variance among the labeled rows gets this share of that among all rows, or a column
// that one labeled row fills would seem to tell its class.
constexpr double kOverallShare = 0.1;
constexpr double kLeastTelling = 1e-3;   // so that no column is ruled out
constexpr double kLeastVariance = 0.01;  // of the mean, so that no near-constant column is blown up

constexpr Index kMostColumns = 2048;  // each fold costs their number times the axes squared

// axes x columns: of a wider table's columns, those that have the most variance along the axes.
Matrix busiest_axes(const Model& principal, const Vector& variances) {
  const Index count = variances.size();
  const auto axes = MatrixF::Map(principal.coef.data(), count, principal.coef.size() / count);
  Eigen::RowVectorXf overall = Eigen::RowVectorXf::Zero(axes.cols());
  for (Index a = 0; a < count; ++a)
    overall += static_cast<float>(variances[a]) * axes.row(a).cwiseAbs2();
  Indices kept = range(0, axes.cols());
  std::ranges::stable_sort(kept, std::greater{}, [&](Index j) { return overall[j]; });
  kept.resize(std::min(axes.cols(), kMostColumns));
  return axes(Eigen::placeholders::all, kept).cast<double>();
}

// Each column's variance, given a covariance along the `axes`, which are axes x columns.
Eigen::ArrayXd by_column(const Matrix& covariance, const Matrix& axes) {
  return product(covariance, axes).cwiseProduct(axes).colwise().sum();
}

// classes x axes: the sum of each class's rows, each times its weight.
Matrix class_sums(const Matrix& rows, const Vector& weights, const Folds& folds) {
  Matrix sums = Matrix::Zero(folds.classes, rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) sums.row(folds.labels[i]) += weights[i] * rows.row(i);
  return sums;
}

// Between the classes, of the rows that have a weight.
Matrix between_covariance(const Matrix& rows, const Vector& weights, const Folds& folds) {
  const Vector sizes = class_sums(Matrix::Ones(rows.rows(), 1), weights, folds);
  Matrix sums = class_sums(rows, weights, folds);
  sums -= sizes * (sums.colwise().sum() / sizes.sum()).eval();
  return inner_product(sizes.cwiseInverse().asDiagonal() * sums, sums) / sizes.sum();
}

}  // namespace

FoldedExpansion fit_telling_columns(const Lesson& lesson, Context& context) {
  const Folds& folds = lesson.folds;
  const Model& principal = lesson.survey.views.ranked_axes;
  const Index count = principal.intercept.size();
  const Matrix rows = lesson.labeled().features.ranked.matrix().cast<double>();
  const Vector variances = lesson.survey.variances.head(count);
  const Matrix axes = busiest_axes(principal, variances);
  const Eigen::ArrayXd overall = (axes.cwiseAbs2().transpose() * variances).array() + 1e-30;
  const Matrix spread = rows.rowwise() - rows.colwise().mean();
  const Eigen::ArrayXd total =
      by_column(inner_product(spread, spread) / rows.rows(), axes).max(0) + kOverallShare * overall;
  const Eigen::ArrayXd evening = (overall + kLeastVariance * overall.mean()).rsqrt();

  Expansion function;
  function.linear.setZero(lesson.survey.variances.size(), folds.columns());
  function.constant.resize(1, folds.columns());
  for (Index f = 0; f < folds.count; ++f) {
    context.poll();
    const Vector kept = (folds.fold.array() == f).select(0, folds.weights);
    const Eigen::ArrayXd telling = by_column(between_covariance(rows, kept, folds), axes) / total;
    // The slopes' covariance before any label, under which a row's score has a variance of 1.
    const Vector room = (telling.max(0) + kLeastTelling) * evening;
    Matrix prior = product(axes * room.asDiagonal(), axes.transpose());
    prior /= std::max(prior.diagonal().dot(variances), 1e-300);

    // Classes weigh the same, as in `ridge`.
    const Vector weights = folds.balanced_weights(f);
    const Eigen::RowVectorXd mean = weights.transpose() * rows / weights.sum();
    const Matrix centered = rows.rowwise() - mean;
    Eigen::MatrixXd system =
        product(prior, inner_product(weights.asDiagonal() * centered, centered));
    system.diagonal().array() += kNoise;
    const Eigen::MatrixXd slopes = system.partialPivLu().solve(
        Eigen::MatrixXd(product(prior, class_sums(centered, weights, folds).transpose())));
    const Vector sizes = class_sums(Matrix::Ones(rows.rows(), 1), weights, folds);
    const auto own = Eigen::seqN(f * folds.classes, folds.classes);
    function.linear(Eigen::seqN(0, count), own) = slopes.cast<float>();
    function.constant(0, own) = (sizes.transpose() / sizes.sum() - mean * slopes).cast<float>();
  }
  return {std::move(function), lesson, context};
}

}  // namespace safessl
