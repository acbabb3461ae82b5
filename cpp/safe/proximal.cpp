#include "safe/proximal.hpp"

#include <algorithm>

namespace safessl {
namespace {

// Together they take about as long as one response on a large problem. Many fewer leave the steps
// so rough that the game needs more rounds.
constexpr int kMostMoves = 300;
constexpr double kSlack = 0.1;      // the duality gap left, as a share of the fall that is promised
constexpr double kOvershoot = 0.1;  // the share of its slope by which a move may pass the top

}  // namespace

Vector proximal_step(const Matrix& cuts, const Adversary& adversary, const Vector& anchor,
                     double value, double reach, Vector& shares) {
  double shift = 0;
  Vector point = anchor - reach * (cuts.transpose() * shares);
  Vector weights = adversary.nearest(point, shift);
  Vector heights(cuts.rows());
  Vector direction(cuts.cols());
  for (int move = 0; move < kMostMoves; ++move) {
    heights.noalias() = cuts * weights;
    Index to = 0;
    Index from = 0;
    const double top = heights.maxCoeff(&to);
    const double mean = shares.dot(heights);
    if (top - mean <= kSlack * std::max(value - mean, 0.0)) break;
    const double slope = top - (shares.array() > 0).select(heights, kInfinity).minCoeff(&from);
    if (slope <= 0) break;
    direction = cuts.row(to) - cuts.row(from);

    // Newton's step, as if no weight met or left a bound; then back along the secant if one did.
    double inside = 0;
    double sum = 0;
    double squares = 0;
    for (Index i = 0; i < weights.size(); ++i) {
      if (weights[i] == 0 || weights[i] == adversary.caps()[i]) continue;
      ++inside;
      sum += direction[i];
      squares += direction[i] * direction[i];
    }
    const double curvature = reach * (squares - sum * sum / std::max(inside, 1.0));
    double step = slope < curvature * shares[from] ? slope / curvature : shares[from];
    weights = adversary.nearest(point - reach * step * direction, shift);
    if (const double slope_after = direction.dot(weights); slope_after < -kOvershoot * slope) {
      step *= slope / (slope - slope_after);
      weights = adversary.nearest(point - reach * step * direction, shift);
    }
    point -= reach * step * direction;
    shares[to] += step;
    shares[from] -= step;
  }
  return weights;
}

}  // namespace safessl
