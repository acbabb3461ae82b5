#include "pool/softmax.hpp"

#include <numeric>

#include "kernel/simd.hpp"

namespace safessl {

Logits softmax(Logits logits) {
  logits = (logits.colwise() - logits.rowwise().maxCoeff().eval()).max(-700).exp();
  return logits.colwise() / logits.rowwise().sum().eval();
}

Eigen::ArrayXd compute_margins(const Logits& probabilities) {
  Eigen::ArrayXd largest = Eigen::ArrayXd::Zero(probabilities.rows());
  Eigen::ArrayXd second = largest;
  for (const auto& column : probabilities.colwise()) {
    second = second.max(largest.min(column));
    largest = largest.max(column);
  }
  return largest - second;
}

void softmax_groups(MatrixF& logits, Index size) {
  for (float* group = logits.data(); group < logits.data() + logits.size(); group += size) {
    Eigen::Map<Eigen::ArrayXf> own(group, size);
    own = own.maxCoeff() - own;
  }
  simd::table().exp_minus(logits.data(), logits.size());
  for (float* group = logits.data(); group < logits.data() + logits.size(); group += size) {
    Eigen::ArrayXf::Map(group, size) *= 1 / std::accumulate(group, group + size, 0.0F);
  }
}

}  // namespace safessl
