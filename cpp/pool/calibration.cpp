#include "pool/calibration.hpp"

#include <cmath>

namespace safessl {
namespace {

constexpr double kUsualSlope = 2;
constexpr double kSlopeShape = 3;
constexpr double kOffsetVariance = 0.01;  // for each label that the average class has

}  // namespace

Calibration calibrate(const Logits& held_out, const Labels& labels, const Vector& weights,
                      const Vector& log_prior, Context& context) {
  constexpr int kMostSteps = 100;
  constexpr double kLeastGain = 1e-7;
  const Index n = labels.size();
  const Index classes = held_out.cols();
  require(held_out.rows() == n && weights.size() == n && log_prior.size() == classes &&
              held_out.allFinite() && (labels.array() >= 0 && labels.array() < classes).all(),
          "each row needs a class, a weight, and a finite score for each class");
  Vector totals = Vector::Zero(classes);
  double own_scores = 0;
  for (Index i = 0; i < n; ++i) {
    totals[labels[i]] += weights[i];
    own_scores += weights[i] * held_out(i, labels[i]);
  }
  const double precision = 1 / (kOffsetVariance * std::max(1.0, totals.mean()));
  Logits chances;
  const auto posterior = [&](const Calibration& at) {
    if (at.slope <= 0) return -kInfinity;
    chances = softmax(at.logits(held_out));
    double sum = kSlopeShape * (std::log(at.slope) - at.slope / kUsualSlope) -
                 precision / 2 * (at.offsets - log_prior).squaredNorm();
    for (Index i = 0; i < n; ++i) sum += weights[i] * std::log(chances(i, labels[i]));
    return sum;
  };
  const auto sums = [&](const auto& values) -> Eigen::ArrayXd {
    return (values.colwise() * weights.array()).colwise().sum();
  };
  Calibration point{kUsualSlope, log_prior};
  double value = posterior(point);
  for (int step = 0; step < kMostSteps; ++step) {
    context.poll();
    const Eigen::ArrayXd means = (chances * held_out).rowwise().sum();
    const Logits pulls = chances * (held_out.colwise() - means);
    const Eigen::ArrayXd by_offsets =
        totals.array() - sums(chances) - precision * (point.offsets - log_prior).array();
    const double by_slope = own_scores - weights.dot(means.matrix()) +
                            kSlopeShape * (1 / point.slope - 1 / kUsualSlope);
    const Eigen::ArrayXd diagonal = 2 * sums(chances * (1 - chances)) + precision;
    const Eigen::ArrayXd coupling = sums(pulls);
    const double corner = sums(pulls * held_out).sum() + kSlopeShape / (point.slope * point.slope);
    double slope_move = (by_slope - (coupling * by_offsets / diagonal).sum()) /
                        (corner - (coupling.square() / diagonal).sum());
    Vector move = (by_offsets - coupling * slope_move) / diagonal;
    move.array() -= move.mean();  // a common shift changes no probability
    const double before = value;
    while (move.dot(by_offsets.matrix()) + slope_move * by_slope > kLeastGain) {
      const Calibration next{point.slope + slope_move, point.offsets + move};
      if (const double reached = posterior(next); reached > before) {
        value = reached;
        point = next;
        break;
      }
      slope_move /= 2;
      move /= 2;
    }
    if (value == before) break;
  }
  return point;
}

}  // namespace safessl
