// Holding the shares of many classes, when each row goes to the class of its highest score.
#pragma once

#include "common/types.hpp"

namespace safessl {

// What to add to each column of `scores` (rows x classes, of a size near 1) so that its class wins
// a share of the rows within [low, high]. Each class in turn gets the offset nearest to 0 that does
// so, until none moves.
VectorF share_offsets(const MatrixF& scores, const Vector& low, const Vector& high);

}  // namespace safessl
