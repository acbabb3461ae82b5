// For a few explicit features on which coordinate descent crawls, as it does when the columns are
// in very different units. This is the proximal point method on the dual: a round minimises
//
//   1/2 |w|^2 + sum_i max_c [integral_0^c target_i - c f_i - (c - c_i)^2 / (2 stride)]
//
// over w and a free bias, and the maximising c are the next c_i. The function is piecewise
// quadratic, so Newton's method with an exact line search ends in a few steps, whatever the units.
#include <Eigen/Cholesky>
#include <cmath>

#include "solver/steps.hpp"

namespace safessl {
namespace {

constexpr double kNoConstant = 1e-30;    // stands in for a centered kernel's constant of 0
constexpr double kBiasCurvature = 1e-6;  // a free bias has none of its own while no row is free
constexpr double kStill = 1e-10;         // a change of the scores that is only rounding

// The unknowns are w and one more, `last`, which multiplies a feature of 1: the free bias, or the
// weight of a centered kernel's constant.
class Newton {
 public:
  Newton(const Problem& problem, Solution& solution, Context& context)
      : problem_(problem),
        rows_(*problem.kernel->features()),
        solution_(solution),
        context_(context),
        last_(rows_.columns),
        mean_(Vector::Zero(last_ + 1)),
        ridge_(Vector::Ones(last_ + 1)),
        unknowns_(Vector::Zero(last_ + 1)),
        coef_(solution.coef) {
    double constant = 0;
    if (const Center* center = problem.kernel->center(); center != nullptr) {
      mean_.head(last_) = combine_rows(rows_, center->weights.transpose()).transpose();
      constant = center->corner - center->inner.dot(center->weights);
    }
    mean_[last_] = -1;
    ridge_[last_] = problem.bias ? 1 / std::max(constant, kNoConstant) : 0;
    scores_.setConstant(rows_.count, problem.bias.value_or(0));
    for (const Loss& loss : problem.losses) widest_ = std::max(widest_, loss.upper - loss.lower);
  }

  void run(double tol, Index max_steps) {
    // Both are far beyond need, and only end a run that rounding keeps from settling.
    constexpr int kMostRounds = 40;
    constexpr int kMostSteps = 200;
    // Longer strides need fewer rounds but amplify rounding. The longest is in widths of a box.
    constexpr double kStrideGrowth = 4;
    constexpr double kLongestStride = 1024;
    constexpr double kSpareTol = 4;  // the caller's own check must pass, on its own scores
    Index& steps = solution_.diagnostics.iterations;
    stride_ = widest_;
    for (int round = 0; round < kMostRounds && steps < max_steps; ++round) {
      for (int k = 0; k < kMostSteps && steps < max_steps && step(); ++k) steps += rows_.count;
      respond();
      const double violation = (coef_ - solution_.coef).lpNorm<Eigen::Infinity>() / stride_;
      solution_.coef = coef_;
      if (violation < tol / kSpareTol) break;
      stride_ = std::min(kStrideGrowth * stride_, kLongestStride * widest_);
    }
    solution_.weights = combine_rows(rows_, coef_.transpose()).transpose();
    if (!problem_.bias) solution_.bias = unknowns_[last_];
  }

 private:
  [[nodiscard]] double response(Index i, double score) const {
    return nearest_coef(problem_.losses[i], solution_.coef[i], score, stride_);
  }

  // Sets the c for the current scores, and returns the rows whose c is between breakpoints.
  Indices respond() {
    Indices free;
    for (Index i = 0; i < rows_.count; ++i) {
      const Loss& loss = problem_.losses[i];
      const double c = coef_[i] = response(i, scores_[i]);
      if (c > loss.lower && c < loss.upper && c != loss.knot) free.push_back(i);
    }
    return free;
  }

  [[nodiscard]] Matrix hessian(const Indices& free) const {
    constexpr Index kBlock = 512;  // rows that are made dense at a time
    Matrix sum = ridge_.asDiagonal();
    sum(last_, last_) += kBiasCurvature * stride_;
    for (Index first = 0; first < std::ssize(free); first += kBlock) {
      context_.poll();
      Matrix block = -mean_.transpose().replicate(std::min(kBlock, std::ssize(free) - first), 1);
      for (Index k = 0; k < block.rows(); ++k) rows_.add_to(free[first + k], 1, &block(k, 0));
      sum += stride_ * inner_product(block, block);
    }
    return sum;
  }

  // Returns whether the round's minimum is still to be reached.
  bool step() {
    const Indices free = respond();
    Vector pull = ridge_.cwiseProduct(unknowns_);
    pull[last_] += problem_.sum;
    Vector descent = -pull - coef_.sum() * mean_;
    descent.head(last_) += combine_rows(rows_, coef_.transpose()).transpose();
    const Vector direction = hessian(free).llt().solve(descent);
    const Vector change = row_products(rows_, direction, context_).array() - mean_.dot(direction);
    if (!change.allFinite()) return false;

    const double along = pull.dot(direction);
    const double curvature = ridge_.dot(direction.cwiseAbs2());
    const double length = zero_of(
        [&](double t) {
          context_.poll();
          double slope = along + t * curvature;
          for (Index i = 0; i < rows_.count; ++i)
            slope -= response(i, scores_[i] + t * change[i]) * change[i];
          return slope;
        },
        -descent.dot(direction));
    unknowns_ += length * direction;
    scores_ += length * change;
    return change.lpNorm<Eigen::Infinity>() > kStill;
  }

  // Where a rising `slope` crosses zero on [0, 1], roughly; 1 if it does not.
  static double zero_of(const auto& slope, double at_zero) {
    constexpr int kMostTrials = 60;      // halvings that use up a double's digits
    constexpr double kFlatEnough = 0.1;  // a share of the first slope
    constexpr double kBackOff = 4;       // faster than halving, while no trial has been too short
    double low = 0;
    double high = 1;
    double t = 1;
    for (int k = 0; k < kMostTrials; ++k) {
      const double value = slope(t);
      if (std::abs(value) <= kFlatEnough * std::abs(at_zero) || (k == 0 && value < 0)) break;
      (value < 0 ? low : high) = t;
      t = low > 0 ? (low + high) / 2 : high / kBackOff;
    }
    return t;
  }

  const Problem& problem_;
  const Rows& rows_;
  Solution& solution_;
  Context& context_;
  Index last_;
  Vector mean_;  // (row, 0) - mean_ = (centered row, 1)
  Vector ridge_;
  Vector unknowns_;
  Vector coef_;
  Vector scores_;
  double widest_ = 0;
  double stride_ = 0;
};

}  // namespace

void newton(const Problem& problem, double tol, Index max_steps, Solution& solution,
            Context& context) {
  Newton(problem, solution, context).run(tol, max_steps);
}

}  // namespace safessl
