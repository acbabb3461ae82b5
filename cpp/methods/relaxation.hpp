// WellSVM's convex relaxation of the search for labels (Li, Tsang, Kwok, Zhou, 2013).
//
//   G(a, y) = sum_i a_i - 1/2 q(y),    q(y) = (a y)' K (a y),    0 <= a_i <= cost_i
//
// is the dual of an SVM without a bias, for a labeling y that keeps the given labels and the quota.
//
//   min_y max_a G  >=  max_a min_y G  =  min_weights max_a sum_t weights_t G(a, y_t)
//
// The right side is multiple kernel learning, with a kernel K * y_t y_t' for every labeling. It is
// solved on a growing set of labelings: weigh them, and add one with a larger q than any in the
// set. Sorting finds such a labeling but not always the best, so the value at the stop lies above
// the relaxation's and is no certified bound.
#pragma once

#include "methods/task.hpp"

namespace safessl {

struct Relaxation {
  Matrix labelings;           // one a row
  Vector weights;             // on the simplex
  Vector alpha;               // a
  std::vector<double> curve;  // the value after each weighing
  bool finished = false;

  // The model is the sum of the kernel's rows times these.
  [[nodiscard]] Vector coef() const { return alpha.cwiseProduct(labelings.transpose() * weights); }

  void fields(auto&& field) {
    field("labelings", labelings);
    field("weights", weights);
    field("alpha", alpha);
    field("curve", curve);
    field("finished", finished);
  }
};

// Starts from the labelings `seeds`. Stops when no q is found that lowers G by the share `tol`, or
// a new labeling lowered the value by less than that.
Relaxation relax(const Operator& kernel, const Task& task, const Matrix& seeds,
                 const MethodOptions& options, Context& context);

}  // namespace safessl
