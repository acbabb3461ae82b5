#include "solver/steps.hpp"

#include <cmath>

namespace safessl {

Extremes Extremes::of(const Problem& problem, const Solution& solution) {
  Extremes extremes;
  for (Index i = 0; i < solution.coef.size(); ++i)
    extremes.see(problem.losses[i], solution.coef[i], solution.scores[i]);
  return extremes;
}

double Extremes::bias_change() const {
  if (std::isfinite(up) && std::isfinite(down)) return (up + down) / 2;
  if (std::isfinite(up)) return up;
  return std::isfinite(down) ? down : 0;
}

Extremes settle(const Problem& problem, Extremes extremes, Solution& solution) {
  if (problem.bias) return extremes;
  const double change = extremes.bias_change();
  solution.bias += change;
  solution.scores.array() += change;
  return {extremes.up - change, extremes.down - change};
}

Moves shed(const Problem& problem, const Indices& rows, double excess, Solution& solution) {
  Moves moves;
  const bool lower = excess > 0;
  double left = std::abs(excess);
  constexpr double kSumRounding = 1e-13;  // the relative error of a long sum of doubles
  const double rounding = kSumRounding * solution.coef(rows).lpNorm<1>();
  // A loss has two segments, and a row crosses at most one in a pass.
  for (int segment = 0; segment < 2 && left > rounding; ++segment) {
    std::vector<std::pair<double, Index>> willing;
    for (const Index i : rows) {
      const Loss& loss = problem.losses[i];
      const double c = solution.coef[i];
      const double f = solution.scores[i];
      const double keenness = lower ? -cost_down(loss, c, f) : gain_up(loss, c, f);
      if (std::isfinite(keenness)) willing.emplace_back(keenness, i);
    }
    std::ranges::make_heap(willing);
    for (; !willing.empty() && left > rounding; willing.pop_back()) {
      std::ranges::pop_heap(willing);
      const Index i = willing.back().second;
      const double c = solution.coef[i];
      const double to = lower ? std::max(c - left, problem.losses[i].stop_down(c))
                              : std::min(c + left, problem.losses[i].stop_up(c));
      left -= std::abs(to - c);
      solution.coef[i] = to;
      moves.rows.push_back(i);
      moves.changes.push_back(to - c);
    }
  }
  return moves;
}

Index run_smo(const Problem& problem, const std::vector<Loss>& losses, const float* gram,
              const Vector& scores, Vector& coef, double tol, Index max_steps) {
  // The cap keeps polls frequent, and the float32 gradients fresh.
  constexpr Index kMostSteps = 200'000;
  const Index steps = simd::table().smo({.size = coef.size(),
                                         .gram = gram,
                                         .losses = losses.data(),
                                         .scores = scores.data(),
                                         .coef = coef.data(),
                                         .keep_sum = !problem.bias,
                                         .tol = tol,
                                         .max_steps = std::min(max_steps, kMostSteps)});
  // A call that finds nothing to do is charged too, so that no loop outlasts its budget.
  return steps > 0 ? steps : coef.size();
}

Moves BlockSolver::solve(const Problem& problem, const Indices& rows, double tol, Index max_steps,
                         Solution& solution, Context& context) {
  const Index size = std::ssize(rows);
  const Index stride = simd::padded(size);
  if (size * stride > capacity_) gram_ = allocate_floats(capacity_ = size * stride);
  if (rows != rows_) {
    rows_ = rows;
    MatrixF::Map(gram_.get(), size, stride).rightCols(stride - size).setZero();
    problem.kernel->block(rows, gram_.get(), stride, context);
  }
  std::vector<Loss> losses;
  losses.reserve(size);
  for (const Index i : rows) losses.push_back(problem.losses[i]);
  const Vector scores = solution.scores(rows);
  Vector coef = solution.coef(rows);

  solution.diagnostics.iterations +=
      run_smo(problem, losses, gram_.get(), scores, coef, tol, max_steps);

  Moves moves;
  for (Index k = 0; k < size; ++k) {
    double& c = solution.coef[rows[k]];
    if (coef[k] == c) continue;
    moves.rows.push_back(rows[k]);
    moves.changes.push_back(coef[k] - c);
    c = coef[k];
  }
  return moves;
}

void apply(const Problem& problem, const Moves& moves, Solution& solution, Context& context) {
  if (moves.rows.empty()) return;
  Eigen::Map<Matrix> scores(solution.scores.data(), 1, solution.scores.size());
  problem.kernel->add_rows(moves.rows, Matrix::Map(moves.changes.data(), 1, std::ssize(moves.rows)),
                           scores, context);
}

}  // namespace safessl
