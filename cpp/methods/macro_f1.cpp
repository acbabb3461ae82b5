#include "methods/macro_f1.hpp"

#include <algorithm>
#include <optional>

#include "common/measure.hpp"
#include "kernel/rows.hpp"

namespace safessl {
namespace {

constexpr int kMostPasses = 10;  // over the classes; few thresholds move after the second
constexpr double kRounding = 1e-9;

// The sum of the classes' F1, kept up as rows change class.
class SumOfF1 {
 public:
  SumOfF1(const Labels& truth, const Labels& predicted, Index classes)
      : truth_(truth), hits_(Vector::Zero(classes)), sizes_(Vector::Zero(classes)) {
    for (const int label : truth) ++sizes_[label];
    for (Index row = 0; row < truth.size(); ++row) count(row, predicted[row], 1);
  }

  [[nodiscard]] double value() const { return value_; }
  void move(Index row, int from, int to) {
    count(row, from, -1);
    count(row, to, 1);
  }

 private:
  [[nodiscard]] double f1(int label) const {
    return 2 * hits_[label] / std::max(sizes_[label], 1.0);
  }
  void count(Index row, int label, double change) {
    value_ -= f1(label);
    sizes_[label] += change;
    if (truth_[row] == label) hits_[label] += change;
    value_ += f1(label);
  }

  const Labels& truth_;
  Vector hits_;
  Vector sizes_;  // each class's true rows plus its predicted ones
  double value_ = 0;
};

// The class of the highest score in `row`, leaving out `skipped`.
int best_but(const Matrix& scores, Index row, int skipped) {
  int best = skipped == 0 ? 1 : 0;
  for (int label = 0; label < scores.cols(); ++label) {
    if (label != skipped && scores(row, label) > scores(row, best)) best = label;
  }
  return best;
}

// Gives class `label` its best threshold if that beats `predicted`, which it then brings up to
// date.
std::optional<double> improve(const Matrix& scores, const Labels& truth, int label,
                              Labels& predicted) {
  const Index rows = truth.size();
  Labels rival = predicted;
  Vector lead(rows);
  for (Index row = 0; row < rows; ++row) {
    if (rival[row] == label) rival[row] = best_but(scores, row, label);
    lead[row] = scores(row, label) - scores(row, rival[row]);
  }
  Indices order = range(0, rows);
  std::ranges::sort(order, {}, [&](Index row) { return -lead[row]; });

  double best = SumOfF1(truth, predicted, scores.cols()).value();
  SumOfF1 sum(truth, rival, scores.cols());
  Index taken = 0;
  for (Index count = 1; count < rows; ++count) {
    const Index row = order[count - 1];
    sum.move(row, rival[row], label);
    if (lead[row] == lead[order[count]] || sum.value() <= best + kRounding) continue;
    best = sum.value();
    taken = count;
  }
  if (taken == 0) return std::nullopt;
  const double threshold = threshold_of_top(lead, taken);
  predicted = (lead.array() > threshold).select(label, rival);
  return threshold;
}

}  // namespace

Vector macro_f1_thresholds(Matrix scores, const Labels& labels, Index first, Context& context) {
  Vector thresholds = Vector::Zero(scores.cols());
  Labels predicted =
      Labels::NullaryExpr(labels.size(), [&](Index row) { return best_but(scores, row, -1); });
  bool moved = true;
  for (int pass = 0; pass < kMostPasses && moved; ++pass) {
    moved = false;
    for (auto label = static_cast<int>(first); label < scores.cols(); ++label) {
      context.poll();
      if (const std::optional<double> threshold = improve(scores, labels, label, predicted)) {
        scores.col(label).array() -= *threshold;
        thresholds[label] += *threshold;
        moved = true;
      }
    }
  }
  return thresholds;
}

}  // namespace safessl
