// Low-rank features: phi(x) = k(x, landmarks) * whitening, so that phi(a).phi(b) is the kernel
// projected on the landmarks' span, and is exact when a or b is a landmark.
#pragma once

#include "common/random.hpp"
#include "kernel/space.hpp"

namespace safessl {

// The rows `ids`, with each unlabeled one moved to the mean of the rows nearest to it. Such means
// capture more of a kernel than rows do, and labeled rows stay so that the supervised fit is exact.
Rows landmark_rows(const Rows& rows, const Indices& ids, const Labels& labels, Random random,
                   Context& context);

struct Nystrom {
  Space landmarks;   // those of the offered rows that add a direction
  Matrix whitening;  // landmarks x rank, upper triangular

  static Nystrom fit(const Space& offered, Context& context);

  [[nodiscard]] Rows features(const Rows& rows, Context& context) const;

  // The functions weights.row(t) . phi(x) + intercept_t.
  [[nodiscard]] Model model(const Matrix& weights, Vector intercept) const;
};

}  // namespace safessl
