#include "pool/shares.hpp"

#include <algorithm>
#include <cmath>

namespace safessl {
namespace {

// The surprise up to which the labeled ratio stands. Equal counts are hardly ever a random draw,
// and so say little about the other rows.
constexpr double kChanceSurprise = 3;
constexpr double kEqualCountsSurprise = 1;
constexpr double kSteepness = 2.5;  // of the pull's fall with the surprise
constexpr int kRounds = 30;

// Added to a class's sum of squares, so that no spread is 0: one row that strays by half.
double imagined_square(Index classes) { return 0.25 / static_cast<double>(classes); }

double mean_square(const Logits& unlabeled, const Logits& held_out, const Labels& labels,
                   bool is_drawn) {
  if (labels.size() == 0 || labels.minCoeff() == labels.maxCoeff()) return 0;
  const ProbabilityMoments moments = compute_moments(held_out, labels);
  const Eigen::ArrayXd variance =
      (moments.within + (is_drawn ? 1 : 0) * moments.between) / static_cast<double>(labels.size()) +
      (moments.within + moments.between) / static_cast<double>(unlabeled.rows());
  return ((unlabeled.colwise().mean().transpose() - moments.mean).square() / variance).mean();
}

}  // namespace

ProbabilityMoments compute_moments(const Logits& held_out, const Labels& labels) {
  const Index classes = held_out.cols();
  const auto n = static_cast<double>(labels.size());
  Logits means = Logits::Zero(classes, classes);  // of each class's held-out rows
  Eigen::ArrayXd sizes = Eigen::ArrayXd::Zero(classes);
  for (Index i = 0; i < labels.size(); ++i) {
    means.row(labels[i]) += held_out.row(i);
    ++sizes[labels[i]];
  }
  const auto present_count = static_cast<double>((sizes > 0).count());
  means.colwise() /= sizes.max(1);
  const Eigen::ArrayXd ratio = sizes / n;
  const Eigen::ArrayXd mean = (means.colwise() * ratio).colwise().sum();
  const Eigen::ArrayXd squares = (means.square().colwise() * ratio).colwise().sum();
  const Eigen::ArrayXd total = held_out.square().colwise().sum();
  return {ratio, mean, means.matrix().diagonal(),
          (total - n * squares + imagined_square(classes)) / (n - present_count + 1),
          squares - mean.square()};
}

Vector maximize_prior_likelihood(const Logits& unlabeled, const Vector& assumed, double shrinkage) {
  const Eigen::MatrixXd likelihoods = unlabeled.rowwise() / assumed.transpose().array();
  Vector prior = assumed;
  for (int round = 0; round < kRounds; ++round) {
    const Vector gradient = likelihoods.transpose() * (likelihoods * prior).cwiseInverse();
    prior = (1 - shrinkage) * prior.cwiseProduct(gradient) / unlabeled.rows() + shrinkage * assumed;
  }
  return prior;
}

Surprise held_out_surprise(const Logits& unlabeled, const Logits& held_out, const Labels& labels,
                           const Vector& counts, double enough_labels) {
  const Index classes = counts.size();
  require(unlabeled.cols() == classes && held_out.cols() == classes &&
              held_out.rows() == labels.size() &&
              (labels.array() >= 0 && labels.array() < classes).all(),
          "each row needs a probability for each class, and each held-out row a class");
  if (unlabeled.rows() == 0) return {};
  const bool is_drawn = counts.minCoeff() < counts.maxCoeff();
  return {mean_square(unlabeled, held_out, labels, is_drawn),
          (is_drawn ? kChanceSurprise : kEqualCountsSurprise) *
              std::pow(std::max(1.0, enough_labels / counts.mean()), 3)};
}

double draw_surprise(const Logits& unlabeled, const Logits& held_out) {
  const Index classes = unlabeled.cols();
  require(held_out.cols() == classes && held_out.rows() > 0 && unlabeled.rows() > 0,
          "there must be unlabeled and held-out rows, with the same classes");
  const auto n = static_cast<double>(held_out.rows());
  const Logits means = unlabeled.colwise().mean();
  const Logits spread =
      (unlabeled.rowwise() - means.row(0)).square().colwise().mean() +
      imagined_square(classes) / std::max(1.0, n - static_cast<double>(classes) + 1);
  return ((means - held_out.colwise().mean()).square() / spread).mean() /
         (1 / n + 1 / static_cast<double>(unlabeled.rows()));
}

Vector estimate_shares(const Logits& unlabeled, const Vector& assumed, const Surprise& surprise) {
  require(unlabeled.cols() == assumed.size(), "each row needs a probability for each class");
  if (!(surprise.found > surprise.tolerated)) return assumed;
  const double shrinkage = std::pow(surprise.tolerated / surprise.found, kSteepness);
  return maximize_prior_likelihood(unlabeled, assumed, std::max(shrinkage, kMinPriorShrinkage));
}

}  // namespace safessl
