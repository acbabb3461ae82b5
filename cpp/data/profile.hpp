// Where the values of each column lie and how far they spread, by measures that a few wild cells
// cannot move. Gaps (NaN) are skipped, and dense and sparse storage give the same result.
#pragma once

#include "common/context.hpp"
#include "kernel/encoder.hpp"

namespace safessl {

// A deviation is the distance from the median, of a cell that is not at the median. Leaving those
// cells out gives a column that is mostly one value the size of its other values, however rare
// they are: 1 for an indicator.
struct Profile {
  Vector median;     // the lower one, so that it is a value of the column; 0 if all are gaps
  Vector typical;    // the median deviation; 0 if there is none
  Vector spread;     // the root mean square of the deviations, each held to ten typical ones
  Vector reach;      // the largest deviation
  Vector deviating;  // how many cells deviate
  Vector gaps;       // how many cells are NaN

  void fields(auto&& field) {
    field("median", median);
    field("typical", typical);
    field("spread", spread);
    field("reach", reach);
    field("deviating", deviating);
    field("gaps", gaps);
  }
};

Profile profile_columns(const Input& input, Context& context);

}  // namespace safessl
