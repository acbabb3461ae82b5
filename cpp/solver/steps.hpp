// What the solver's loops share.
#pragma once

#include <algorithm>

#include "solver/solver.hpp"

namespace safessl {

// What raising c gains and what lowering it costs, at the given score.
inline double gain_up(const Loss& loss, double c, double score) {
  return c < loss.upper ? loss.target_up(c) - score : -kInfinity;
}
inline double cost_down(const Loss& loss, double c, double score) {
  return c > loss.lower ? loss.target_down(c) - score : kInfinity;
}

// The c that is best once moving from `c` costs (change)^2 / (2 stride).
inline double nearest_coef(const Loss& loss, double c, double score, double stride) {
  const double low = c + (loss.below - score) * stride;
  const double high = c + (loss.above - score) * stride;
  return std::clamp(std::min(low, std::max(loss.knot, high)), loss.lower, loss.upper);
}

// Over some rows: the largest gain of raising a c, and the least cost of lowering one.
struct Extremes {
  double up = -kInfinity;
  double down = kInfinity;

  // Of all rows.
  static Extremes of(const Problem& problem, const Solution& solution);

  void see(const Loss& loss, double c, double score) {
    up = std::max(up, gain_up(loss, c, score));
    down = std::min(down, cost_down(loss, c, score));
  }
  [[nodiscard]] double violation(bool free_bias) const {
    return std::max(0.0, free_bias ? up - down : std::max(up, -down));
  }
  // The change of a free bias that evens out the two.
  [[nodiscard]] double bias_change() const;
};

// Moves a free bias to its best value, given the extremes of all rows, and returns the new
// extremes.
Extremes settle(const Problem& problem, Extremes extremes, Solution& solution);

struct Moves {
  Indices rows;
  std::vector<double> changes;
};

// Lowers the sum of c by `excess`, moving first those of `rows` for which that costs least.
Moves shed(const Problem& problem, const Indices& rows, double excess, Solution& solution);

// Improves `coef` by SMO, and returns the steps to charge for it. `losses`, `scores` and `coef`
// belong to a few rows, and `gram` holds their kernel in rows of simd::padded length.
Index run_smo(const Problem& problem, const std::vector<Loss>& losses, const float* gram,
              const Vector& scores, Vector& coef, double tol, Index max_steps);

// SMO on a few rows, whose scores must be current. The scores are left for the caller to update.
class BlockSolver {
 public:
  Moves solve(const Problem& problem, const Indices& rows, double tol, Index max_steps,
              Solution& solution, Context& context);

 private:
  Indices rows_;  // those of gram_
  std::shared_ptr<float> gram_;
  Index capacity_ = 0;
};

// The loops. Each takes a start whose scores are current, though its bounds may have moved.
void working_sets(const Problem& problem, double tol, Index max_steps, Solution& solution,
                  Context& context);
void coordinate_descent(const Problem& problem, double tol, Index max_steps, Solution& solution,
                        Context& context);

// Improves c, the weights and the bias on narrow explicit features, and leaves the scores stale.
void newton(const Problem& problem, double tol, Index max_steps, Solution& solution,
            Context& context);

// Adds the moves' kernel rows to the scores.
void apply(const Problem& problem, const Moves& moves, Solution& solution, Context& context);

}  // namespace safessl
