#include "choose/doubt.hpp"

#include <algorithm>
#include <cmath>

namespace safessl {

VectorF doubts(const Eigen::Ref<const Matrix>& logits, const Vector& stakes) {
  constexpr double kLeastDoubt = 1e-3;
  require(logits.cols() == stakes.size() && logits.cols() > 1,
          "each of two or more classes needs a logit and a stake");
  Eigen::ArrayXd chances(stakes.size());
  VectorF found(logits.rows());
  for (Index i = 0; i < logits.rows(); ++i) {
    chances = (logits.row(i).array() - logits.row(i).maxCoeff()).exp();
    const double stake = chances.matrix().dot(stakes) / chances.sum();
    double best = 0;
    double next = 0;
    for (const double chance : chances) {
      next = std::max(next, std::min(best, chance));
      best = std::max(best, chance);
    }
    found[i] = static_cast<float>(stake * (1 - (best - next) / chances.sum() + kLeastDoubt));
  }
  return found;
}

}  // namespace safessl
