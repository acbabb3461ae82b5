// A change of scale that no unit, offset or outlier can spoil: a value becomes its rank in its
// column plus its place in the column's range, each from 0 to 1. The rank tames long tails, and the
// range keeps gaps between clusters open. Between the knots, which are quantiles, it is linear.
#pragma once

#include "common/context.hpp"
#include "kernel/rows.hpp"

namespace safessl {

struct ColumnRanks {
  static constexpr Index kKnots = 32;

  SharedArray<float> knots;   // columns x kKnots, rising
  SharedArray<float> levels;  // what each knot becomes

  // Both take dense rows.
  static ColumnRanks make(const Rows& rows, Context& context);
  [[nodiscard]] Rows apply(const Rows& rows) const;

  void fields(auto&& field) {
    field("knots", knots);
    field("levels", levels);
  }
};

}  // namespace safessl
