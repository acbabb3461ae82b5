#include "safe/adversary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernel/rows.hpp"

namespace safessl {
namespace {

constexpr double kCapRounding = 1e-9;  // caps this near to a sum of 1 are known weights
constexpr double kSumRounding = 1e-13;
constexpr int kMostHalvings = 100;  // more than a double has digits for

}  // namespace

Adversary::Adversary(const Vector& caps) : caps_(caps.cwiseMin(1)), center_(caps_ / caps_.sum()) {
  require(caps.allFinite() && (caps.array() >= 0).all() && caps_.sum() > 0,
          "caps must be finite, at least 0 and not all 0");
  if (!has_choice()) caps_ = center_;
}

bool Adversary::has_choice() const { return caps_.sum() > 1 + kCapRounding; }

Vector Adversary::worst_weights(const Vector& gains) const {
  Indices order = range(0, gains.size());
  std::ranges::sort(order, {}, [&](Index i) { return std::pair(gains[i], i); });
  Vector weights(gains.size());
  double left = 1;
  for (const Index i : order) {
    weights[i] = std::min(left, caps_[i]);
    left -= weights[i];
  }
  return weights;
}

// The weights' sum falls with the shift, linearly in pieces: Newton's method, within a bracket.
Vector Adversary::nearest(const Vector& point, double& shift) const {
  double low = point.minCoeff() - 1;
  double high = point.maxCoeff();
  Vector weights(point.size());
  for (int step = 0; step < kMostHalvings; ++step) {
    if (!(shift > low && shift < high)) shift = std::midpoint(low, high);
    weights = (point.array() - shift).max(0).min(caps_.array());
    const double excess = weights.sum() - 1;
    if (std::abs(excess) <= kSumRounding * (1 + std::abs(shift))) break;
    (excess > 0 ? low : high) = shift;
    const Index inside = (weights.array() > 0 && weights.array() < caps_.array()).count();
    if (inside > 0) shift += excess / static_cast<double>(inside);
  }
  return weights;
}

}  // namespace safessl
