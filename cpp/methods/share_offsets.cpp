#include "methods/share_offsets.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace safessl {
namespace {

// The value that `share` of `values` lie under. It reorders them.
float cut_above(std::vector<float>& values, double share) {
  const Index n = std::ssize(values);
  const auto place =
      values.begin() + std::clamp<Index>(std::lround(share * static_cast<double>(n)), 0, n - 1);
  std::ranges::nth_element(values, place);
  return place == values.begin() ? *place : (*place + *std::max_element(values.begin(), place)) / 2;
}

}  // namespace

VectorF share_offsets(const MatrixF& scores, const Vector& low, const Vector& high) {
  constexpr int kMostSweeps = 20;    // later ones move a few rows at most
  constexpr float kSettled = 1e-3F;  // a change of offset that is small beside the scores
  const Index n = scores.rows();
  VectorF offsets = VectorF::Zero(scores.cols());
  // Each row's best class is kept, so that a sweep reads every score about twice.
  Indices winner(n);
  VectorF best(n);
  const auto find_best = [&](Index i) {
    best[i] = (scores.row(i) + offsets.transpose()).maxCoeff(&winner[i]);
  };
  for (Index i = 0; i < n; ++i) find_best(i);
  std::vector<float> needed(n);  // the offset at which the class wins each row

  bool settled = n == 0;
  for (int sweep = 0; sweep < kMostSweeps && !settled; ++sweep) {
    settled = true;
    for (Index c = 0; c < scores.cols(); ++c) {
      const float before = std::exchange(offsets[c], -std::numeric_limits<float>::infinity());
      const VectorF own = scores.col(c);
      for (Index i = 0; i < n; ++i) {
        if (winner[i] == c) find_best(i);
        needed[i] = best[i] - own[i];
      }
      float offset = 0;
      if (low[c] > 0) offset = std::max(offset, cut_above(needed, low[c]));
      if (high[c] < 1) offset = std::min(offset, cut_above(needed, high[c]));
      for (Index i = 0; i < n; ++i) {
        if (own[i] + offset <= best[i]) continue;
        best[i] = own[i] + offset;
        winner[i] = c;
      }
      offsets[c] = offset;
      settled = settled && std::abs(offset - before) < kSettled;
    }
  }
  return offsets;
}

}  // namespace safessl
