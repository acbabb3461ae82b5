#include "methods/bias.hpp"

#include <algorithm>

namespace safessl {

double diagonal(const Operator& kernel, Index i, Context& context) {
  std::vector<float> row(simd::padded(1));
  kernel.block({&i, 1}, row.data(), std::ssize(row), context);
  return row.front();
}

Centered without_bias(const Operator& base, IndexSpan labeled, Context& context) {
  constexpr double kBiasShare = 0.1;  // of the variance
  const Centered around(base, labeled, 0, context);
  double sum = 0;
  for (const Index i : labeled) sum += diagonal(around, i, context);
  const double variance = std::max(sum, 0.0) / static_cast<double>(labeled.size());
  return {base, range(0, base.size()), kBiasShare * variance, context};
}

}  // namespace safessl
