#include "kernel/neighbors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace safessl {
namespace {

MatrixF neighbor_weights(const Neighbors& neighbors, float sharpness, const VectorF& reaches = {}) {
  constexpr float kLeastReach = 0.25;  // of the query's; a row among its copies has none
  constexpr float kTiny = 1e-30F;      // and a share of this is still no denormal number
  MatrixF weights(neighbors.ids.rows(), neighbors.ids.cols());
  for (Index i = 0; i < weights.rows(); ++i) {
    const float own = std::max(neighbors.distances(i, weights.cols() - 1), kTiny);
    for (Index k = 0; k < weights.cols(); ++k) {
      const float apart = neighbors.distances(i, k);
      const float theirs =
          reaches.size() > 0 ? std::max(reaches[neighbors.ids(i, k)], kLeastReach * own) : own;
      weights(i, k) = std::exp(-sharpness * (apart / own + apart / theirs) / 2);
    }
  }
  return weights;
}

}  // namespace

Rows neighbor_averaging(const Neighbors& neighbors, Index rows, float sharpness,
                        const VectorF& reaches) {
  MatrixF weights = neighbor_weights(neighbors, sharpness, reaches);
  std::vector<std::int64_t> indptr{0};
  for (auto row : weights.rowwise()) {
    row /= std::accumulate(row.begin(), row.end(), 0.0F);  // in order, wherever the row lies
    indptr.push_back(indptr.back() + row.size());
  }
  return Rows::csr(rows, std::move(indptr),
                   {neighbors.ids.data(), neighbors.ids.data() + weights.size()},
                   {weights.data(), weights.data() + weights.size()});
}

Graph Graph::make(const Neighbors& own, float one_sided) {
  const Index n = own.ids.rows();
  const MatrixF weights = neighbor_weights(own, kSharpness);
  MatrixF joint = one_sided / 2 * weights;  // 0 where the other row's entry stands for both
  for (int i = 0; i < n; ++i) {
    for (Index k = 0; k < weights.cols(); ++k) {
      const int j = own.ids(i, k);
      const auto theirs = own.ids.row(j);
      const Index back = std::ranges::find(theirs, i) - theirs.begin();
      if (back == weights.cols()) continue;
      const float mean = (weights(i, k) + weights(j, back)) / 2;
      const float agreed = std::sqrt(weights(i, k) * weights(j, back));
      joint(i, k) = i < j ? std::lerp(agreed, mean, one_sided) : 0;
    }
  }
  const auto for_edges = [&](auto visit) {
    for (int i = 0; i < n; ++i) {
      for (Index k = 0; k < weights.cols(); ++k) {
        if (joint(i, k) == 0) continue;
        visit(i, own.ids(i, k), joint(i, k));
        visit(own.ids(i, k), i, joint(i, k));
      }
    }
  };
  std::vector<std::int64_t> indptr(n + 1);
  VectorF degree = VectorF::Constant(n, std::numeric_limits<float>::min());
  for_edges([&](int from, int /*to*/, float weight) {
    ++indptr[from + 1];
    degree[from] += weight;
  });
  for (Index i = 0; i < n; ++i) indptr[i + 1] += indptr[i];
  const VectorF root = degree.cwiseSqrt();
  std::vector<std::int64_t> next = indptr;
  std::vector<std::int32_t> indices(indptr.back());
  std::vector<float> values(indptr.back());
  for_edges([&](int from, int to, float weight) {
    indices[next[from]] = to;
    values[next[from]++] = weight / (root[from] * root[to]);
  });
  return {Rows::csr(n, std::move(indptr), std::move(indices), std::move(values)), root};
}

}  // namespace safessl
