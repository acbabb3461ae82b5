#include "kernel/nystrom.hpp"

#include <cmath>

#include "kernel/neighbors.hpp"

namespace safessl {
namespace {

// A landmark whose distance from the others' span is under this share would amplify the
// rounding of float32 kernel values.
constexpr double kLeastPivot = 1e-4;

// `values`, stored as `like` is.
Rows stored_like(const Rows& like, const Matrix& values) {
  if (!like.sparse()) return Rows::dense(values.cast<float>());
  std::vector<std::int64_t> indptr{0};
  std::vector<std::int32_t> indices;
  std::vector<float> entries;
  for (Index i = 0; i < values.rows(); ++i) {
    for (std::int32_t j = 0; j < values.cols(); ++j) {
      if (values(i, j) == 0) continue;
      indices.push_back(j);
      entries.push_back(static_cast<float>(values(i, j)));
    }
    indptr.push_back(std::ssize(entries));
  }
  return Rows::csr(values.cols(), std::move(indptr), std::move(indices), std::move(entries));
}

}  // namespace

// Two rounds of Lloyd's method on a sample. Unlike in pool/clusters.hpp the rows may be sparse, the
// start is given, and a landmark's own row always counts toward its mean.
Rows landmark_rows(const Rows& rows, const Indices& ids, const Labels& labels, Random random,
                   Context& context) {
  // The means need not settle: most of their gain over single rows comes at once.
  constexpr int kRounds = 2;
  constexpr Index kVotersEach = 10;
  constexpr Index kVerySparse = 8;  // columns for each stored entry
  Rows own = rows.take(ids);
  const Index m = own.count;
  // Means of very sparse rows are much fuller than the rows, and would slow down predictions.
  if (m == rows.count || rows.columns > kVerySparse * rows.row_size()) return own;
  Indices sample = range(0, rows.count);
  random.shuffle(sample);
  sample.resize(std::min(rows.count, kVotersEach * m));
  const Rows voters = rows.take(sample);
  Rows landmarks = own;
  for (int round = 0; round < kRounds; ++round) {
    Matrix sums = Matrix::Zero(m, rows.columns);
    Eigen::ArrayXd counts = Eigen::ArrayXd::Ones(m);
    for (Index k = 0; k < m; ++k) own.add_to(k, 1, &sums(k, 0));
    const MatrixI closest = nearest(landmarks, voters, 1, context).ids;
    for (Index i = 0; i < voters.count; ++i) {
      const Index k = closest(i, 0);
      if (labels[ids[k]] != kUnlabeled || sample[i] == ids[k]) continue;
      voters.add_to(i, 1, &sums(k, 0));
      ++counts[k];
    }
    landmarks = stored_like(rows, sums.array().colwise() / counts);
  }
  return landmarks;
}

// Cholesky with pivoting, K = L L', stopped at the first small pivot; whitening = L^-T.
Nystrom Nystrom::fit(const Space& offered, Context& context) {
  const MatrixF kernel = cross(offered.kernel, offered.rows, offered.rows, context);
  const Index m = kernel.rows();
  Vector left = kernel.diagonal().cast<double>();
  const double least = kLeastPivot * left.maxCoeff();
  Matrix factor = Matrix::Zero(m, m);
  Indices pivots;
  Indices waiting = range(0, m);
  for (Index rank = 0; rank < m; ++rank) {
    context.poll();
    const auto best = std::ranges::max_element(waiting, {}, [&](Index i) { return left[i]; });
    const Index pivot = *best;
    if (!(left[pivot] > least) || !(least > 0)) break;
    waiting.erase(best);
    pivots.push_back(pivot);
    const double root = factor(pivot, rank) = std::sqrt(left[pivot]);
    for (const Index i : waiting) {
      const double known = factor.row(i).head(rank).dot(factor.row(pivot).head(rank));
      factor(i, rank) = (kernel(pivot, i) - known) / root;
      left[i] -= factor(i, rank) * factor(i, rank);
    }
  }
  if (pivots.empty()) return {offered.take(range(0, 1)), Matrix::Zero(1, 1)};  // the kernel is zero

  const Index rank = std::ssize(pivots);
  const Matrix lower = factor(pivots, Eigen::seqN(0, rank));
  Nystrom result{offered.take(pivots), Matrix::Zero(rank, rank)};
  constexpr Index kColumnsATask = 64;
  context.for_blocks(rank, kColumnsATask, [&](Index begin, Index end) {
    // Columns begin.. of L^-1 are zero above `begin`.
    Eigen::MatrixXd columns = Eigen::MatrixXd::Identity(rank - begin, end - begin);
    lower.bottomRightCorner(rank - begin, rank - begin)
        .triangularView<Eigen::Lower>()
        .solveInPlace(columns);
    result.whitening.block(begin, begin, end - begin, rank - begin) = columns.transpose();
  });
  return result;
}

Rows Nystrom::features(const Rows& rows, Context& context) const {
  const MatrixF factor = whitening.cast<float>();
  const Index n = rows.count;
  const Index rank = factor.cols();
  const std::shared_ptr<float> values = allocate_floats(n * rank);
  constexpr Index kRowsATask = 1536;  // bounds the kernel values that are held at a time
  context.for_blocks(n, kRowsATask, [&](Index begin, Index end) {
    const Rows kernel =
        Rows::dense(cross(landmarks.kernel, rows.take(range(begin, end)), landmarks.rows, context));
    MatrixF::Map(values.get() + begin * rank, end - begin, rank) = times(kernel, factor, context);
  });
  return Rows::dense(n, rank, {values, n * rank});
}

Model Nystrom::model(const Matrix& weights, Vector intercept) const {
  return landmarks.model(product(weights, whitening.transpose()), std::move(intercept));
}

}  // namespace safessl
