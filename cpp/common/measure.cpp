#include "common/measure.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace safessl {

double select(std::vector<double>& values, Index place) {
  std::ranges::nth_element(values, values.begin() + place);
  return values[place];
}

double threshold_between(double low, double high) {
  return std::min(std::midpoint(low, high), std::nextafter(high, low));
}

double threshold_of_top(const Eigen::Ref<const Vector>& scores, Index count) {
  require(count >= 1 && count <= scores.size(), "count is ", count, " but must be from 1 to ",
          scores.size());
  require(scores.allFinite(), "each row needs a finite score");
  std::vector<double> values(scores.begin(), scores.end());
  const double last = select(values, scores.size() - count);
  const Index above = (scores.array() > last).count();
  const Index tied = (scores.array() == last).count();
  if (above > 0 && 2 * (count - above) < tied) {
    return threshold_between(last, (scores.array() > last).select(scores, kInfinity).minCoeff());
  }
  const double below = (scores.array() < last).select(scores, -kInfinity).maxCoeff();
  if (below == -kInfinity) return std::min(last - 1, std::nextafter(last, below));
  return threshold_between(below, last);
}

}  // namespace safessl
