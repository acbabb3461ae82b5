// The one problem that every method's inner step is.
//
//   primal  min 1/2 |w|^2 + sum_i loss_i(f_i),    f_i = w . phi(row i) + bias
//   dual    min 1/2 c'Kc - sum_i integral_0^c_i target_i,    lower_i <= c_i <= upper_i
//
// with w = sum_i c_i phi(row i), and sum_i c_i = 0 when the bias is free. target_i is the falling
// step function that a Loss describes: a c_i strictly inside a segment pins f_i to its target.
//
// A solution's violation is the most that any f_i is on the wrong side of its target, or, with a
// free bias, that a pair of them is (LIBSVM's measure). The solver stops when it is under `tol`.
// Explicit features are solved by coordinate descent, with Newton's method to fall back on, and
// everything else by working sets.
#pragma once

#include <optional>

#include "kernel/backing.hpp"

namespace safessl {

// cost * max(0, 1 - label * f) for a label of +1 or -1; nothing for a label of 0.
inline Loss hinge(double label, double cost) {
  return {std::min(0.0, label * cost), 0, std::max(0.0, label * cost), label, label};
}

// cost * (max(0, |f| - width) - pull * f)
inline Loss tube(double width, double cost, double pull = 0) {
  return {(pull - 1) * cost, pull * cost, (pull + 1) * cost, width, -width};
}

struct Problem {
  const Operator* kernel = nullptr;
  std::vector<Loss> losses;    // one a row; the default Loss leaves its row out
  std::optional<double> bias;  // fixed at this value; free if not given
  double sum = 0;              // what the c_i add up to under a free bias
};

struct SolverOptions {
  double tol = 1e-3;
  std::optional<Index> max_steps;  // coordinate or pair steps; grows with the rows if not given

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("tol", tol);
    field("max_steps", max_steps);
  }
};

struct Diagnostics {
  Status status = Status::converged;
  double objective = 0;  // primal, with each loss counted from its minimum
  double violation = 0;
  Index iterations = 0;

  void fields(auto&& field) {
    field("status", status);
    field("objective", objective);
    field("violation", violation);
    field("iterations", iterations);
  }
};

struct Solution {
  Vector coef;    // c
  Vector scores;  // f, of every row
  double bias = 0;
  Vector weights;  // sum_i c_i features_i, on explicit features
  Diagnostics diagnostics;

  [[nodiscard]] double squared_norm() const {  // |w|^2
    return coef.dot(scores) - bias * coef.sum();
  }

  void fields(auto&& field) {
    field("coef", coef);
    field("scores", scores);
    field("bias", bias);
    diagnostics.fields(field);
  }
};

// `start` may be the solution of any problem on the same kernel.
Solution solve(const Problem& problem, const SolverOptions& options, Context& context,
               Solution start = {});

// Solves many small problems in turn. On a handful of rows `solve` spends most of its time on
// setting up, whereas this keeps its memory from one problem to the next.
class SmallSolver {
 public:
  // The problem has a free bias, a sum of 0, and a loss for each of `ids`: at most
  // simd::kMaxSubproblem rows of its kernel. The result is valid until the next call.
  const Solution& solve(const Problem& problem, IndexSpan ids, const SolverOptions& options,
                        Context& context);

 private:
  std::vector<float> gram_;
  Solution solution_;
};

}  // namespace safessl
