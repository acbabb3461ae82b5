#include "pool/belief.hpp"

#include <algorithm>

#include "pool/trust.hpp"

namespace safessl {
namespace {

constexpr double kFewestAClass = 5;      // labels; with fewer, one wrong label is much of its class
constexpr Index kMostLabels = 5000;      // with more, the members average wrong labels out
constexpr Index kMostCells = 1'000'000;  // of held-out scores; more cost too much time
// A label's support is its probability over that of a class picked by chance. A mistake of the
// model's leaves the label among the runners-up, so of many classes it still has much support.
constexpr double kLittleSupport = 0.5;
constexpr double kFullSupport = 0.8;  // from here on, a label is believed in full
constexpr double kLeastBelief = 0.02;
constexpr double kManyLabels = 0.07;  // the share that must be clearly contradicted

}  // namespace

std::optional<Vector> believe_labels(const std::vector<MemberScores>& members,
                                     const Vector& credits, const Folds& folds, Context& context) {
  const Index n = folds.labels.size();
  const Vector counts = folds.counts.bottomRows<1>();
  if (counts.mean() < kFewestAClass || n > kMostLabels || n * folds.classes > kMostCells) return {};
  std::vector<MemberScores> own;
  for (const MemberScores& each : members) {
    const Index rows = std::max(each.size() / folds.classes, folds.rows.back() + 1);
    own.push_back(MemberScores::adopt(
        MatrixF(as_matrix(each, rows, folds.classes)(folds.rows, Eigen::placeholders::all))));
  }
  GoalOptions goal;
  goal.class_weights.setOnes(folds.classes);
  const Weighing weighing =
      weigh(own, credits, {folds.labels, folds.fold, folds.weights}, goal, {}, context);
  const Matrix logits = poll(own, weighing.standings, weighing.consensus, {}, context).logits;
  // A label is judged as if classes were equally common, or a rare class's would all be doubted.
  const Eigen::RowVectorXd commonness = logits.array().exp().colwise().mean().log();
  Eigen::ArrayXd support = Eigen::ArrayXd::Ones(n);
  Index narrow = 0;
  for (Index i = 0; i < n; ++i) {
    if (folds.fold[i] < 0) continue;
    const Eigen::ArrayXd even = (logits.row(i) - commonness).array().exp();
    support[i] = even[folds.labels[i]] / even.mean();
    narrow += support[i] >= kLittleSupport && even[folds.labels[i]] < even.maxCoeff() ? 1 : 0;
  }
  const Index clear = (support < kLittleSupport).count();
  if (clear < narrow || static_cast<double>(clear) < kManyLabels * static_cast<double>(n))
    return {};
  const Eigen::ArrayXd belief = (support / kFullSupport).square().min(1).max(kLeastBelief);
  Eigen::ArrayXd means = Eigen::ArrayXd::Zero(folds.classes);
  for (Index i = 0; i < n; ++i) means[folds.labels[i]] += belief[i] / counts[folds.labels[i]];
  return belief / means(folds.labels);
}

}  // namespace safessl
