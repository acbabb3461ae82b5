// From logits to probabilities, in the two layouts and precisions that the pool works in.
#pragma once

#include "common/types.hpp"

namespace safessl {

// rows x classes. Column-major, so that the few classes of many rows are handled by whole columns.
using Logits = Eigen::ArrayXXd;

// In double, for calibration and the goals, which read a sample of the rows many times.
Logits softmax(Logits logits);

// Returns each row's largest probability minus its second largest.
Eigen::ArrayXd compute_margins(const Logits& probabilities);

// In place and in float32, for members' scores of all rows. Each run of `size` entries is one set
// of logits, and its result does not depend on where it lies.
void softmax_groups(MatrixF& logits, Index size);

}  // namespace safessl
