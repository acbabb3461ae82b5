#include "pool/selection.hpp"

#include <algorithm>
#include <cmath>

#include "pool/shares.hpp"

namespace safessl {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;

// The prior odds of each hypothesis against a random selection. Equal label counts are typical of
// a selection by class, and rare otherwise.
struct PriorOdds {
  double by_class;
  double by_margin;
  double by_location;
  double by_score;
};
constexpr PriorOdds kUnequalCountOdds{0.22, 0.3, 0.067, 0.06};
constexpr PriorOdds kEqualCountOdds{4, 0.015, 0.0033, 0.003};
// The same for a selection by class and margin, and by class and location, against class alone.
constexpr double kClassAndMarginOdds = 0.11;
constexpr double kClassAndLocationOdds = 0.025;

// The prior standard deviation of a selected feature's mean, in standard deviations of the feature.
constexpr double kMarginScale = 0.8;
constexpr double kLocationScale = 0.25;  // on the first axis; the others in proportion to theirs
constexpr double kScoreScale = 0.7;

// A fold's model differs from the full model, the more so the fewer labels a class has. At this
// many, that difference doubles the variance of a mean probability.
constexpr double kFoldErrorLabels = 7;
constexpr double kHalfShiftLabels = 8;    // per class, at which half of the label shift is applied
constexpr double kFoldMarginError = 0.7;  // in the margin's mean, times the other labels of a class
constexpr double kMinFeatureError = 0.05;  // a smaller shift is harmless, whatever the label count
constexpr double kMinVariance = 0.05;      // of a standardized feature within the classes
constexpr int kQuadraturePoints = 32;

// Returns log N(difference; 0, variance + extra_variance) - log N(difference; 0, variance).
ArrayXd compute_log_bayes_factors(const ArrayXd& difference, const ArrayXd& variance,
                                  const ArrayXd& extra_variance) {
  const ArrayXd ratio = extra_variance / variance;
  return (difference.square() / variance * ratio / (1 + ratio) - ratio.log1p()) / 2;
}

double log_sum_exp(const ArrayXd& values) {
  return values.maxCoeff() + std::log((values - values.maxCoeff()).exp().sum());
}

// The evidence in the class probabilities. The log Bayes factors are against a random selection.
struct ScoreEvidence {
  double by_class;
  double by_score;
  double reliability;  // the fraction of a class prior's variance that the probabilities resolve
};

// Under a selection by class, the prior is uniform on the simplex, so each class's fraction is
// Beta(1, classes - 1). The classes count as independent, less one degree of freedom.
ScoreEvidence compute_score_evidence(const ProbabilityMoments& moments, const Logits& unlabeled,
                                     double held_out_count, bool has_equal_counts) {
  const auto classes = static_cast<double>(unlabeled.cols());
  const ArrayXd difference = unlabeled.colwise().mean().transpose() - moments.mean;
  const double inflation = 1 + std::pow(kFoldErrorLabels * classes / held_out_count, 2);
  const ArrayXd variance = inflation * moments.within / held_out_count +
                           (moments.within + moments.between) / unlabeled.rows();
  const ArrayXd count_variance = (has_equal_counts ? 0 : 1 / held_out_count) * moments.between;
  const ArrayXd sensitivity = ((moments.own_mean - moments.mean) / (1 - moments.ratio)).max(0);

  const ArrayXd levels = (ArrayXd::LinSpaced(kQuadraturePoints, 1, kQuadraturePoints) - 0.5);
  const ArrayXd fractions = 1 - (levels / kQuadraturePoints).pow(1 / (classes - 1));
  double by_class = 0;
  for (Index c = 0; c < difference.size(); ++c) {
    const ArrayXd expected = sensitivity[c] * (fractions - moments.ratio[c]);
    by_class += log_sum_exp(expected * (difference[c] - expected / 2) / variance[c]) -
                std::log(kQuadraturePoints);
  }
  const double at_random = compute_log_bayes_factors(difference, variance, count_variance).sum();
  const double by_score =
      compute_log_bayes_factors(difference, variance,
                                count_variance + kScoreScale * kScoreScale * moments.within)
          .sum();
  const ArrayXd signal = sensitivity.square() * (classes - 1) / (classes * classes * (classes + 1));
  const double freedom = (classes - 1) / classes;
  return {freedom * (by_class - at_random), freedom * (by_score - at_random),
          (signal / (signal + variance)).mean()};
}

// Returns the held-out and then the unlabeled rows' features, standardized on the unlabeled rows:
// the rank of the margin in column 0, and the coordinates in the others.
ArrayXXd compute_features(const SelectionSample& held_out, const SelectionSample& unlabeled) {
  const Index unlabeled_count = unlabeled.probabilities.rows();
  const Index count = held_out.probabilities.rows() + unlabeled_count;
  ArrayXd margins(count);
  margins << compute_margins(held_out.probabilities), compute_margins(unlabeled.probabilities);
  ArrayXd sorted = margins;
  std::ranges::sort(sorted);
  ArrayXXd features(count, 1 + unlabeled.coordinates.cols());
  for (Index i = 0; i < count; ++i) {
    const auto ties = std::ranges::equal_range(sorted, margins[i]);
    features(i, 0) =
        static_cast<double>(ties.begin() - sorted.begin() + ties.end() - sorted.begin()) /
        static_cast<double>(2 * count);
  }
  features.topRightCorner(count - unlabeled_count, features.cols() - 1) = held_out.coordinates;
  features.bottomRightCorner(unlabeled_count, features.cols() - 1) = unlabeled.coordinates;
  for (auto column : features.colwise()) {
    column -= column.tail(unlabeled_count).mean();
    column /= std::max(std::sqrt(column.tail(unlabeled_count).square().mean()), 1e-3);
  }
  return features;
}

// Returns the held-out rows' mean features minus those of unlabeled rows of the same classes, in
// within-class standard deviations. `probabilities` assign the unlabeled rows to the classes.
ArrayXd compute_residuals(const ArrayXXd& features, Logits probabilities, const ArrayXd& ratio) {
  const Index unlabeled_count = probabilities.rows();
  probabilities.rowwise() /= probabilities.colwise().sum().max(1e-300).eval();
  const Eigen::MatrixXd unlabeled = features.bottomRows(unlabeled_count);
  const Eigen::MatrixXd class_means = unlabeled.transpose() * probabilities.matrix();
  const Vector row_weights = probabilities.matrix() * ratio.matrix();
  const Vector variance =
      unlabeled.cwiseAbs2().transpose() * row_weights - class_means.cwiseAbs2() * ratio.matrix();
  const ArrayXd held_out_mean =
      features.topRows(features.rows() - unlabeled_count).colwise().mean();
  return (held_out_mean - (class_means * ratio.matrix()).array()) /
         variance.array().max(kMinVariance).sqrt();
}

}  // namespace

SelectionModel make_random_selection(const Vector& label_counts, Index held_out_count) {
  return {.class_prior = label_counts / label_counts.sum(),
          .shift = Vector::Zero(label_counts.size()),
          .by_class_shift = Vector::Zero(label_counts.size()),
          .importance_weights = Vector::Ones(held_out_count)};
}

SelectionModel fit_selection_model(const SelectionSample& held_out, const Labels& labels,
                                   const SelectionSample& unlabeled, const Vector& label_counts,
                                   const Vector& calibration_prior) {
  const Logits& probabilities = unlabeled.probabilities;
  SelectionModel model = make_random_selection(label_counts, labels.size());
  if (labels.size() == 0 || labels.minCoeff() == labels.maxCoeff()) return model;
  const auto held_out_count = static_cast<double>(labels.size());
  const double labels_per_class = held_out_count / static_cast<double>(label_counts.size());
  const bool has_equal_counts = label_counts.minCoeff() == label_counts.maxCoeff();
  const ProbabilityMoments moments = compute_moments(held_out.probabilities, labels);
  const ScoreEvidence scores =
      compute_score_evidence(moments, probabilities, held_out_count, has_equal_counts);
  const ArrayXd prior_ratio =
      maximize_prior_likelihood(probabilities, calibration_prior, kMinPriorShrinkage).array() /
      calibration_prior.array();

  const ArrayXXd features = compute_features(held_out, unlabeled);
  const Index axis_count = unlabeled.coordinates.cols();
  const ArrayXd axis_variances =
      (unlabeled.coordinates.rowwise() - unlabeled.coordinates.colwise().mean())
          .square()
          .colwise()
          .mean();
  ArrayXd prior_variance(1 + axis_count);
  prior_variance[0] = kMarginScale * kMarginScale;
  if (axis_count > 0) {
    prior_variance.tail(axis_count) = kLocationScale * kLocationScale * axis_variances /
                                      std::max(axis_variances.maxCoeff(), 1e-6);
  }
  ArrayXd noise_variance = ArrayXd::Constant(
      1 + axis_count, 1 / held_out_count + 1 / static_cast<double>(probabilities.rows()) +
                          kMinFeatureError * kMinFeatureError);
  noise_variance[0] += std::pow(kFoldMarginError / std::max(labels_per_class - 1, 1.0), 2);

  Logits shifted = probabilities.rowwise() * prior_ratio.transpose();
  shifted.colwise() /= shifted.rowwise().sum().eval();
  const ArrayXd residuals = compute_residuals(features, probabilities, moments.ratio);
  const ArrayXd factors = compute_log_bayes_factors(residuals, noise_variance, prior_variance);
  const ArrayXd shifted_factors = compute_log_bayes_factors(
      compute_residuals(features, shifted, moments.ratio), noise_variance, prior_variance);

  const PriorOdds& odds = has_equal_counts ? kEqualCountOdds : kUnequalCountOdds;
  const double by_class = std::log(odds.by_class) + scores.by_class;
  ArrayXd posterior(7);
  posterior << 0, by_class, std::log(odds.by_margin) + factors[0],
      by_class + std::log(kClassAndMarginOdds) + shifted_factors[0],
      std::log(odds.by_location) + factors.tail(axis_count).sum(),
      by_class + std::log(kClassAndLocationOdds) + shifted_factors.tail(axis_count).sum(),
      std::log(odds.by_score) + scores.by_score;
  posterior = (posterior - log_sum_exp(posterior)).exp();
  model.by_class = posterior[1];
  model.by_margin = posterior[2] + posterior[3];
  model.by_location = posterior[4] + posterior[5];
  model.by_score = posterior[6];

  // The EM estimate follows any miscalibration, so it is shrunk where the classes overlap. The root
  // is mild because its finite iteration count already shrinks it.
  const ArrayXd by_class_ratio = 1 + std::pow(scores.reliability, 0.25) * (prior_ratio - 1);
  const double weight = model.by_class / (1 + std::pow(kHalfShiftLabels / labels_per_class, 4));
  model.by_class_shift = by_class_ratio.log();
  model.shift = (weight * (by_class_ratio - 1)).log1p();
  model.class_prior = model.by_class * by_class_ratio * calibration_prior.array() +
                      (1 - model.by_class) * probabilities.colwise().mean().transpose();

  // If the selection probability is proportional to exp(coefficients . features), then to first
  // order the coefficients are the shift of the features' mean. Their posterior mean shrinks it.
  const ArrayXXd held_out_features = features.topRows(labels.size());
  const ArrayXd shrinkage = prior_variance / (prior_variance + noise_variance);
  ArrayXd coefficients = shrinkage * held_out_features.colwise().mean().transpose();
  coefficients[0] *= model.by_features();
  coefficients.tail(axis_count) *= model.by_location;
  model.margin_shift = residuals[0];
  model.location_shift =
      model.by_location * (shrinkage * residuals).tail(axis_count).square().sum();
  const ArrayXd log_weights = -(held_out_features.matrix() * coefficients.matrix());
  // Truncation at the root of the row count bounds the variance (Ionides, 2008).
  const ArrayXd weights = (held_out_count * (log_weights - log_sum_exp(log_weights)).exp())
                              .min(std::sqrt(held_out_count));
  model.importance_weights = weights / weights.mean();
  return model;
}

}  // namespace safessl
