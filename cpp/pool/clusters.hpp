// Weighted k-means on dense rows.
#pragma once

#include "common/random.hpp"
#include "kernel/neighbors.hpp"

namespace safessl {

struct Clusters {
  MatrixF centers;
  Labels nearest;  // each row's center
};

// Lloyd's `rounds`, from centers that are drawn in proportion to weight times squared distance from
// the earlier ones (k-means++).
Clusters k_means(const Rows& rows, const Vector& weights, Index count, int rounds, Random& random,
                 Context& context);

}  // namespace safessl
