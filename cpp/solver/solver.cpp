#include "solver/solver.hpp"

#include "solver/steps.hpp"

namespace safessl {
namespace {

// By duality, the loss is the largest of integral_0^c target - c * score over the breakpoints c.
double value(const Loss& loss, double score) {
  const auto from_knot = [&](double c) { return loss.target_up(c) * (c - loss.knot); };
  const auto at = [&](double c) { return from_knot(c) - c * score; };
  return std::max({at(loss.lower), at(loss.knot), at(loss.upper)}) - from_knot(0);
}

// Sets the status and the objective of a solution whose violation is known.
void conclude(const Problem& problem, double tol, Solution& solution) {
  Diagnostics& report = solution.diagnostics;
  report.status = report.violation < tol ? Status::converged : Status::iteration_limit;
  report.objective = solution.squared_norm() / 2 + problem.sum * solution.bias;
  for (Index i = 0; i < solution.scores.size(); ++i)
    report.objective += value(problem.losses[i], solution.scores[i]);
}

// The default budgets, far beyond what a well-scaled problem takes. The first is LIBSVM's in size;
// coordinate steps are cheaper, and more are needed.
Index most_smo_steps(Index rows) { return 10'000'000 + 100 * rows; }
Index most_coordinate_steps(Index rows) { return 20'000'000 + 1000 * rows; }

}  // namespace

Solution solve(const Problem& problem, const SolverOptions& options, Context& context,
               Solution start) {
  const Index n = problem.kernel->size();
  require(std::ssize(problem.losses) == n, "there are ", problem.losses.size(), " losses for ", n,
          " rows");
  const Rows* features = problem.kernel->features();
  Solution solution = std::move(start);
  if (solution.coef.size() == 0) {
    solution.coef = solution.scores = Vector::Zero(n);
    solution.weights.setZero(features != nullptr ? features->columns : 0);
  }
  if (problem.bias) {
    solution.scores.array() += *problem.bias - solution.bias;
    solution.bias = *problem.bias;
  }
  solution.diagnostics = {};

  if (features != nullptr) {
    coordinate_descent(problem, options.tol, options.max_steps.value_or(most_coordinate_steps(n)),
                       solution, context);
  } else {
    working_sets(problem, options.tol, options.max_steps.value_or(most_smo_steps(n)), solution,
                 context);
  }
  conclude(problem, options.tol, solution);
  return solution;
}

const Solution& SmallSolver::solve(const Problem& problem, IndexSpan ids,
                                   const SolverOptions& options, Context& context) {
  const Index n = std::ssize(ids);
  const Index stride = simd::padded(n);
  gram_.assign(n * stride, 0);
  problem.kernel->block(ids, gram_.data(), stride, context);
  solution_.coef.setZero(n);
  solution_.scores.setZero(n);
  solution_.bias = 0;
  Diagnostics& report = solution_.diagnostics = {};
  const Index max_steps = options.max_steps.value_or(most_smo_steps(n));
  for (;;) {
    report.iterations += run_smo(problem, problem.losses, gram_.data(), solution_.scores,
                                 solution_.coef, options.tol / 2, max_steps - report.iterations);
    solution_.scores.setConstant(solution_.bias);
    for (Index i = 0; i < n; ++i) {
      if (const double c = solution_.coef[i]; c != 0)
        simd::table().add_scaled(&gram_[i * stride], c, solution_.scores.data(), n);
    }
    report.violation = settle(problem, Extremes::of(problem, solution_), solution_).violation(true);
    if (!(report.violation >= options.tol) || report.iterations >= max_steps) break;
    context.poll();
  }
  conclude(problem, options.tol, solution_);
  return solution_;
}

}  // namespace safessl
