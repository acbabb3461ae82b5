// The one adapter to HiGHS: a small dense linear program that grows by rows.
//
//   minimise cost.x   subject to   lower <= x <= upper,   row_lower <= row.x <= row_upper
#pragma once

#include <memory>

#include "common/types.hpp"

namespace safessl {

class LinearProgram {
 public:
  struct Solution {
    Vector x;
    Vector row_duals;  // the objective's slope in each row's active bound
    double objective = 0;
  };

  LinearProgram(const Vector& cost, const Vector& lower, const Vector& upper);

  void add_row(const Vector& row, double lower, double upper);

  // An optimal vertex, by the dual simplex method from the last basis. Throws std::runtime_error
  // if the program is infeasible or unbounded.
  Solution solve();

 private:
  std::unique_ptr<void, void (*)(void*)> highs_;
};

}  // namespace safessl
