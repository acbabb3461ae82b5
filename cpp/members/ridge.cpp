#include "members/ridge.hpp"

#include <algorithm>

namespace safessl {
namespace {

constexpr double kBiasVariance = 100;     // so large that the bias is free
constexpr double kWhiteningFloor = 0.02;  // of the mean variance, added to each axis's

// An rbf Gram matrix's variance about its mean.
double spread(const Matrix& gram) { return std::max(1 - gram.mean(), 0.01); }

// The linear kernels together are sum_j weight_j x_j y_j.
Vector linear_weights(const Recipe& recipe, const Survey& survey) {
  const Vector& variances = survey.variances;
  Vector weights = Vector::Zero(variances.size());
  const auto add = [&](Index first, const Eigen::ArrayXd& shape, double variance) {
    const double own = shape.matrix().dot(variances.segment(first, shape.size()));
    if (own > 0) weights.segment(first, shape.size()).array() += shape * (variance / own);
  };
  const Index ranked = survey.features.ranked.columns;
  const Index standard = survey.views.standard_axes.intercept.size();
  add(0, variances.head(ranked), recipe.principal);
  const Index first = standard > 0 ? ranked : 0;
  const Eigen::ArrayXd axes = variances.segment(first, standard > 0 ? standard : ranked);
  if (axes.sum() > 0) add(first, (axes + kWhiteningFloor * axes.mean()).inverse(), recipe.whitened);
  return weights;
}

// Solves (kernel + noise / row weights) dual = indicators - 1 / classes, on each fold's rows.
Matrix solve_folds(const Folds& folds, const Lesson::Part& part, const Matrix& kernel, double noise,
                   Context& context) {
  const Index classes = folds.classes;
  Matrix dual = Matrix::Zero(kernel.rows(), folds.columns());
  for (Index f = 0; f < folds.count; ++f) {
    context.poll();
    Indices kept;
    for (Index k = 0; k < kernel.rows(); ++k) {
      if (folds.fold[part.places[k]] != f) kept.push_back(k);
    }
    const Index size = std::ssize(kept);
    Eigen::MatrixXd targets =
        Eigen::MatrixXd::Constant(size, classes, -1 / static_cast<double>(classes));
    const Vector weights = folds.balanced_weights(f);
    Vector ridge(size);
    for (Index k = 0; k < size; ++k) {
      const int label = folds.labels[part.places[kept[k]]];
      targets(k, label) += 1;
      ridge[k] = noise / weights[part.places[kept[k]]];
    }
    Eigen::MatrixXd system;
    do {  // float32 kernels of far outliers can be slightly indefinite
      system = kernel(kept, kept).transpose();
      system.diagonal() += ridge;
      ridge *= 4;
    } while (!simd::table().solve(system.data(), size, targets.data(), classes) &&
             ridge.allFinite());
    dual(kept, Eigen::seqN(f * classes, classes)) = targets;
  }
  return dual;
}

}  // namespace

FoldedExpansion ridge(const Recipe& recipe, const Lesson& lesson, Context& context) {
  const double given = recipe.given / spread(lesson.parts[0].given);
  const double ranked = recipe.ranked / spread(lesson.parts[0].ranked);
  const Vector weights = linear_weights(recipe, lesson.survey);
  const double noise = recipe.noise / static_cast<double>(lesson.parts.size());
  const Index columns = lesson.folds.columns();
  Matrix duals(lesson.anchors.given.count, columns);
  Index first = 0;
  Matrix along_linear = Matrix::Zero(weights.size(), columns);
  Matrix along_diffusion = Matrix::Zero(lesson.diffusion.columns, columns);
  for (const Lesson::Part& part : lesson.parts) {
    const Matrix linear = (part.linear * weights.asDiagonal()).transpose();
    const Matrix diffusion = recipe.graph * part.diffusion.transpose();
    Matrix kernel =
        (given * part.given + ranked * part.ranked + recipe.columns * part.dots).array() +
        kBiasVariance;
    if (!weights.isZero(0)) kernel += product(part.linear, linear);
    if (recipe.graph != 0) kernel += product(part.diffusion, diffusion);
    const Matrix dual = solve_folds(lesson.folds, part, kernel, noise, context);
    duals.middleRows(first, dual.rows()) = dual;
    first += dual.rows();
    if (!weights.isZero(0)) along_linear += product(linear, dual);
    if (recipe.graph != 0) along_diffusion += product(diffusion, dual);
  }
  Expansion function;
  if (given != 0) function.given = (given * duals).cast<float>();
  if (ranked != 0) function.ranked = (ranked * duals).cast<float>();
  if (!weights.isZero(0)) function.linear = along_linear.cast<float>();
  if (recipe.graph != 0) {
    function.nodes = times(lesson.diffusion, along_diffusion.cast<float>(), context);
  }
  function.constant = (kBiasVariance * duals.colwise().sum()).cast<float>();
  if (recipe.columns != 0) {
    const MatrixF shares = (recipe.columns * duals).cast<float>();
    const VectorF& mean = lesson.survey.given_mean;
    function.columns = times(lesson.anchors.given.transposed(), shares, context) -
                       mean * column_sums(shares).matrix();
    function.constant -= mean.transpose() * function.columns;
  }
  return {std::move(function), lesson, context};
}

}  // namespace safessl
