// Random samples of rows, as their positions in rising order.
#pragma once

#include "common/random.hpp"

namespace safessl {

// `size` rows, or all if there are no more. Up to `most_labeled` labeled ones are taken first, and
// the rest at random from all others.
Indices sample_rows(const Labels& labels, Index size, Index most_labeled, Random random);

// `size` of `count` rows, or all if there are no more.
Indices some_rows(Index count, Index size, Random random);

}  // namespace safessl
