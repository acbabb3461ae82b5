// The rows whose labels would speak for the most doubt. A labeled or chosen row j covers row i by
// exp(-|x_i - x_j|^2), and a batch S is worth
//
//   sum_i mass_i max_{j in S or labeled} exp(-|x_i - x_j|^2)
//
// Rows join S one at a time, by what they add to this times their own doubt. So a row that
// resembles no other adds little however doubtful it is, and so does one beside a label or an
// earlier choice, while a cluster without a label adds much. Then each chosen row is put back once
// and the best row chosen in its place, since the first ones were chosen as if no others would
// come.
#pragma once

#include "kernel/neighbors.hpp"

namespace safessl {

// The positions of `count` of the `points`, the most useful first. Time and memory grow with the
// square of the points, so these should be a sample, whose `masses` add up to the whole's doubt.
Indices cover(MatrixF points, const VectorF& masses, const VectorF& doubts, MatrixF labeled,
              Index count, Context& context);

}  // namespace safessl
