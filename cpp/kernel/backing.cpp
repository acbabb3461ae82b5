#include "kernel/backing.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/nystrom.hpp"
#include "kernel/sampling.hpp"

namespace safessl {
namespace {

constexpr Index kMostExact = 5000;  // beyond, passes over K cost more than the features do
// With more classes, more problems share the matrix, and rows of many entries lose more by low
// rank. For those it stays exact further.
constexpr Index kMostExactShared = 20'000;
constexpr Index kManyEntries = 32;
constexpr Index kDefaultRank = 1024;  // costs at most about half a point of accuracy on MNIST
constexpr Index kLeastRank = 64;      // if max_memory allows less, the fit is refused
constexpr Index kSetup = 7;           // floats for each pair of landmarks while they are factorized

void require_room(Index floats, const KernelOptions& options, const char* what) {
  require(floats <= options.max_floats(), what, " would take about ", mebibytes(floats),
          " MiB, over max_memory=", options.max_memory,
          "; raise max_memory, or fit on a sample of the unlabeled rows");
}

}  // namespace

Vector Operator::times(const Vector& coef, Context& context) const {
  Indices ids;
  for (Index i = 0; i < coef.size(); ++i) {
    if (coef[i] != 0) ids.push_back(i);
  }
  Matrix out = Matrix::Zero(1, size());
  add_rows(ids, coef(ids).transpose(), out, context);
  return out.transpose();
}

std::unique_ptr<Backing> exact_backing(Space space, const KernelOptions& options,
                                       Context& context) {
  const Index n = space.rows.count;
  if (space.precomputed() || (n <= kWholeGram && n * n <= options.max_floats())) {
    return gram_backing(std::move(space), context);
  }
  if (space.linear()) return feature_backing(std::move(space));
  return cached_backing(std::move(space), options.max_floats());
}

std::unique_ptr<Backing> scalable_backing(Space space, const Labels& labels,
                                          const KernelOptions& options, std::uint64_t seed,
                                          Context& context) {
  const Index n = space.rows.count;
  if (space.precomputed() || space.linear()) {
    return exact_backing(std::move(space), options, context);
  }
  const bool much_to_gain = labels.maxCoeff() > 1 && space.rows.row_size() > kManyEntries;
  const bool exact_pays =
      n <= kMostExact || (much_to_gain && n <= kMostExactShared && n * n <= options.max_floats());
  const Index rank = std::min(
      n, options.n_components.value_or(std::clamp(
             options.max_floats() / (n + kSetup * kDefaultRank), kLeastRank, kDefaultRank)));
  if (options.n_components ? options.n_components == 0 : exact_pays) {
    if (n * n <= options.max_floats()) return gram_backing(std::move(space), context);
    return cached_backing(std::move(space), options.max_floats());
  }
  require_room((n + kSetup * rank) * rank, options, "the low-rank features");
  const Indices ids = sample_rows(labels, rank, rank / 2, Random(seed));
  return low_rank_backing(space, landmark_rows(space.rows, ids, labels, Random(seed, 1), context),
                          context);
}

Centered::Centered(const Operator& base, IndexSpan ids, double constant, Context& context)
    : base_(base) {
  center_.weights.setZero(base.size());
  center_.weights(ids).setConstant(1 / static_cast<double>(ids.size()));
  center_.inner = base.times(center_.weights, context);
  center_.corner = center_.inner.dot(center_.weights) + constant;
}

void Centered::block(IndexSpan ids, float* out, Index stride, Context& context) const {
  base_.block(ids, out, stride, context);
  const Eigen::ArrayXf half = (center_.inner(ids).array() - center_.corner / 2).cast<float>();
  for (Index i = 0; i < half.size(); ++i) {
    Eigen::ArrayXf::Map(out + i * stride, half.size()) -= half + half[i];
  }
}

void Centered::add_rows(IndexSpan ids, const Matrix& weights, Eigen::Ref<Matrix> out,
                        Context& context) const {
  base_.add_rows(ids, weights, out, context);
  for (Index t = 0; t < weights.rows(); ++t) {
    const double sum = weights.row(t).sum();
    out.row(t).array() += sum * (center_.corner - center_.inner.transpose().array()) -
                          weights.row(t).dot(center_.inner(ids));
  }
}

}  // namespace safessl
