#include "pool/gaps.hpp"

namespace safessl {
namespace {

// Of the neighbors that random labels would part. Up to the first the clearest member's credit is
// whole, and past the second there is none: such dips also lie between the values of a categorical
// column.
constexpr double kClearGap = 0.01;
constexpr double kFaintestGap = 0.04;
constexpr double kTimesFewer = 3;  // than the first member
constexpr double kCredit = 18;     // three times all the others, so that it outvotes them
constexpr Index kNearest = 10;

double parted(const Labels& labels, const MatrixI& neighbors, Index classes) {
  constexpr double kLeast = 1e-4;  // keeps the ratio at 1 where all rows get one class
  const Index n = neighbors.rows();
  const Index width = std::min(kNearest, neighbors.cols() - 1);
  Vector sizes = Vector::Zero(classes);
  double pairs = 0;
  for (Index i = 0; i < n; ++i) {
    ++sizes[labels[i]];
    for (Index k = 1; k <= width; ++k) pairs += labels[neighbors(i, k)] != labels[i] ? 1 : 0;
  }
  return (pairs / static_cast<double>(std::max<Index>(n * width, 1)) + kLeast) /
         (1 - (sizes / n).squaredNorm() + kLeast);
}

}  // namespace

Vector gap_credits(const std::vector<MemberScores>& members, const Folds& folds,
                   const Survey& survey) {
  const MatrixI& neighbors = survey.neighbors.ids;
  const Index n = std::max(neighbors.rows(), folds.rows.back() + 1);
  Eigen::ArrayXd clarity = Eigen::ArrayXd::Zero(std::ssize(members));
  double bar = 0;
  for (Index m = 0; m < clarity.size() && survey.has_graph(); ++m) {
    const auto scores = as_matrix(members[m], n, folds.classes);
    Labels labels(n);
    for (const Index i : folds.rows) scores.row(i).maxCoeff(&labels[i]);
    if (m > 0 && labels(folds.rows) != folds.labels) continue;
    for (Index i = 0; i < n; ++i) scores.row(i).maxCoeff(&labels[i]);
    const double own = parted(labels, neighbors, folds.classes);
    if (m == 0) bar = std::min(kFaintestGap, own / kTimesFewer);
    if (own < bar) clarity[m] = kClearGap / own;
  }
  return kCredit * clarity.min(1) * clarity / std::max(clarity.maxCoeff(), 1e-30);
}

}  // namespace safessl
