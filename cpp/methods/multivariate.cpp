#include "methods/multivariate.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace safessl {
namespace {

constexpr double kPercent = 100;

// A row's weight is its class's size to the power of minus this. The boundary that is best for
// macro F1 lies between those for the two accuracies, and halfway did best on skewed data.
double balance(Measure measure) {
  if (measure == Measure::f1_macro) return 0.5;
  return measure == Measure::balanced_accuracy ? 1 : 0;
}

double fbeta(Index hits, Index alarms, Index positives, double beta) {
  return (1 + beta * beta) * static_cast<double>(hits) /
         (static_cast<double>(hits + alarms) + beta * beta * static_cast<double>(positives));
}

// The rows of one class, by falling score. A worst prediction takes the top few of each class.
class Side {
 public:
  Side(const Vector& scores, const Vector& y, double label) : sums_{0} {
    for (Index i = 0; i < y.size(); ++i) {
      if (y[i] == label) rows_.emplace_back(scores[i], i);
    }
    std::ranges::sort(rows_, std::greater{}, &std::pair<double, Index>::first);
    for (const auto& row : rows_) sums_.push_back(sums_.back() + row.first);
  }

  [[nodiscard]] Index size() const { return std::ssize(rows_); }
  [[nodiscard]] double score(Index place) const { return rows_[place].first; }
  [[nodiscard]] Index row(Index place) const { return rows_[place].second; }
  [[nodiscard]] double top(Index count) const { return sums_[count]; }
  [[nodiscard]] double rest(Index count) const { return sums_.back() - sums_[count]; }
  [[nodiscard]] Index reaching(double least) const {
    return std::ranges::partition_point(rows_, [&](auto row) { return row.first >= least; }) -
           rows_.begin();
  }

 private:
  std::vector<std::pair<double, Index>> rows_;
  std::vector<double> sums_;
};

// Predicting the top `hits` positives and the top `alarms` negatives.
struct Outcome {
  Index hits = 0;
  Index alarms = 0;
  double loss = 0;
  double per_miss = 0;   // the coef of each positive that it misses
  double per_alarm = 0;  // minus that of each negative that it takes

  [[nodiscard]] double violation(const Side& positives, const Side& negatives) const {
    return loss + per_alarm * negatives.top(alarms) - per_miss * positives.rest(hits);
  }
};

// The worst of outcome(hits) for fewest <= hits <= most.
Cut worst_outcome(const Side& positives, const Side& negatives, Index fewest, Index most,
                  Index rows, const auto& outcome) {
  Outcome worst;  // no loss and no coefs: the truth
  for (Index hits = fewest; hits <= most; ++hits) {
    const Outcome next = outcome(hits);
    if (next.violation(positives, negatives) > worst.violation(positives, negatives)) worst = next;
  }
  Cut cut{Vector::Zero(rows), worst.loss};
  for (Index i = worst.hits; i < positives.size(); ++i) cut.coef[positives.row(i)] = worst.per_miss;
  for (Index j = 0; j < worst.alarms; ++j) cut.coef[negatives.row(j)] = -worst.per_alarm;
  return cut;
}

Cut worst_fbeta(const Side& positives, const Side& negatives, double beta, Index rows) {
  const double unit = kPercent / static_cast<double>(positives.size() + negatives.size());
  const auto loss = [&](Index hits, Index alarms) {
    return kPercent * (1 - fbeta(hits, alarms, positives.size(), beta));
  };
  return worst_outcome(positives, negatives, 0, positives.size(), rows, [&](Index hits) {
    // The violation is concave in the alarms, so bisection replaces the paper's scan of all pairs.
    const Index alarms = *std::ranges::partition_point(
        std::views::iota(Index{0}, negatives.size()),
        [&](Index j) { return loss(hits, j + 1) - loss(hits, j) + unit * negatives.score(j) > 0; });
    return Outcome{hits, alarms, loss(hits, alarms), unit, unit};
  });
}

Cut worst_top(const Side& positives, const Side& negatives, Index k, Index rows) {
  const Index reachable = std::min(k, positives.size());
  const Index fewest = std::max<Index>(0, k - negatives.size());
  return worst_outcome(positives, negatives, fewest, reachable - 1, rows, [&](Index hits) {
    const double short_by = kPercent * static_cast<double>(reachable - hits);
    const double mass = short_by / static_cast<double>(positives.size() + negatives.size());
    return Outcome{hits, k - hits, short_by / static_cast<double>(k),
                   mass / static_cast<double>(positives.size() - hits),
                   mass / static_cast<double>(k - hits)};
  });
}

// Reverses every pair whose margin is under 1.
Cut worst_order(const Side& positives, const Side& negatives, Index rows) {
  const double unit =
      kPercent / static_cast<double>(positives.size()) / static_cast<double>(negatives.size());
  Cut cut{Vector::Zero(rows), 0};
  Index j = 0;
  for (Index i = 0; i < positives.size(); ++i) {
    for (; j < negatives.size() && positives.score(i) - negatives.score(j) < 1; ++j) {
      cut.coef[negatives.row(j)] = -unit * static_cast<double>(positives.size() - i);
    }
    cut.loss += cut.coef[positives.row(i)] = unit * static_cast<double>(j);
  }
  return cut;
}

// The next two take the class with y = 1 as the positive one.
Cut worst_prediction(const Vector& scores, const Vector& y, const MeasureOptions& options) {
  require(scores.size() == y.size() && scores.allFinite(), "each row needs a finite score");
  require(!takes_many_classes(options.measure),
          "this measure needs no cuts: its loss is the hinge");
  const Side positives(scores, y, 1);
  const Side negatives(scores, y, -1);
  require(positives.size() > 0 && negatives.size() > 0, "both classes need a labeled row");
  if (options.measure == Measure::fbeta) {
    return worst_fbeta(positives, negatives, options.beta, y.size());
  }
  if (options.measure == Measure::roc_auc) return worst_order(positives, negatives, y.size());
  return worst_top(positives, negatives, options.k(positives.size() + negatives.size()), y.size());
}

double threshold_for(const Vector& scores, const Vector& y, const MeasureOptions& options) {
  if (is_ranking(options.measure)) return threshold_of_top(scores, options.k(scores.size()));
  const Side positives(scores, y, 1);
  const Side negatives(scores, y, -1);
  const auto value = [&](double least) {
    return fbeta(positives.reaching(least), negatives.reaching(least), positives.size(),
                 options.beta);
  };
  double best = value(std::nextafter(0.0, 1));
  Index count = 0;
  for (Index i = 0; i < positives.size(); ++i) {
    const double least = positives.score(i);
    if (value(least) <= best) continue;
    best = value(least);
    count = positives.reaching(least) + negatives.reaching(least);
  }
  return count == 0 ? 0 : threshold_of_top(scores, count);
}

}  // namespace

Index MeasureOptions::k(Index rows) const {
  require(share >= 0 && share <= 1, "share is ", share, " but must be from 0 to 1");
  return std::max<Index>(std::lround(share * static_cast<double>(rows)), 1);
}

Vector points_per_mistake(const Labels& labels, Measure measure) {
  Vector sizes = Vector::Zero(labels.maxCoeff() + 1);
  for (const int label : labels) {
    if (label != kUnlabeled) ++sizes[label];
  }
  const Eigen::ArrayXd weights = sizes.array().max(1).pow(-balance(measure));
  const double total = (weights * sizes.array()).sum();
  return labels.unaryExpr(
      [&](int label) { return label == kUnlabeled ? 0 : kPercent * weights[label] / total; });
}

Cut most_violated(const Vector& scores, const Vector& y, const MeasureOptions& options) {
  Cut cut = worst_prediction(options.sign() * scores, options.sign() * y, options);
  cut.coef *= options.sign();
  return cut;
}

double best_threshold(const Vector& scores, const Vector& y, const MeasureOptions& options) {
  return options.sign() * threshold_for(options.sign() * scores, options.sign() * y, options);
}

}  // namespace safessl
