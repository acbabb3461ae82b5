// SVMperf's solver (Joachims, ICML 2005), for
//
//   min 1/2 |w|^2 + C loss(scores of the labeled rows)        loss as in multivariate.hpp
//
// With d_t = sum_i coef_ti phi(row i) for each cut t met so far, the master is
//
//   max sum_t a_t loss_t - 1/2 |w|^2,    w = sum_t a_t d_t,    a >= 0,    sum a = C
//
// (an all-zero cut takes up any slack), which is the shared solver's problem on the Gram matrix of
// the d_t. It stops when the master's value is within `tol` of the best objective, relatively.
// Unlike in the paper, cuts are taken between the master's w and the best one, which needs far
// fewer.
#pragma once

#include "methods/multivariate.hpp"
#include "methods/task.hpp"

namespace safessl {

// C is the cost of the task's labeled rows. `best` is the start: it is empty, or the solution of a
// similar problem on the same kernel.
Solution cutting_planes(const Operator& kernel, const Task& task, const MeasureOptions& measure,
                        double tol, Index max_cuts, Solution best, Context& context);

}  // namespace safessl
