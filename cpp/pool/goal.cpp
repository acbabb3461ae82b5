#include "pool/goal.hpp"

#include <algorithm>
#include <cmath>

namespace safessl {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

Labels best_classes(const Logits& logits) {
  Labels best(logits.rows());
  for (Index i = 0; i < best.size(); ++i) logits.row(i).maxCoeff(&best[i]);
  return best;
}

// Each class's rows, the rows that it is predicted for, and those that are both.
struct Counts {
  Eigen::ArrayXd actual;
  Eigen::ArrayXd called;
  Eigen::ArrayXd hits;

  // `chances(i, c)` is how far row i is of class c.
  Counts(const Logits& chances, const Labels& predicted)
      : actual(chances.colwise().sum()), called(0 * actual), hits(called) {
    for (Index i = 0; i < predicted.size(); ++i) {
      ++called[predicted[i]];
      hits[predicted[i]] += chances(i, predicted[i]);
    }
  }

  [[nodiscard]] double mean_over_present(const Eigen::ArrayXd& values) const {
    return (actual > 0).select(values, 0).sum() / static_cast<double>((actual > 0).count());
  }
};

// A measure of each row's best class, for any number of classes.
class BestClass : public Goal {
 public:
  using Goal::Goal;

  [[nodiscard]] Vector tilt(const Logits& unlabeled, const Vector& /*shares*/) const final {
    const Eigen::ArrayXd rarity = -unlabeled.exp().colwise().mean().max(1e-30).log();
    return options.class_weights.array().max(1e-30).log() + evening(unlabeled, rarity) * rarity;
  }

  [[nodiscard]] Vector costs(const Vector& tilt, const Vector& /*shares*/) const final {
    return tilt.array().exp() / options.class_weights.array().max(1e-30);
  }

  [[nodiscard]] double score(const Logits& tilted, const Labels& labels,
                             const Vector& /*shares*/) const final {
    Logits truth = Logits::Zero(labels.size(), tilted.cols());
    for (Index i = 0; i < labels.size(); ++i) truth(i, labels[i]) = 1;
    return labels.size() > 0 ? score_of({truth, best_classes(tilted)}) : kNaN;
  }

 protected:
  // How far to favor rare classes: from 0, not at all, to 1, as if all were equally common.
  [[nodiscard]] virtual double evening(const Logits& unlabeled,
                                       const Eigen::ArrayXd& rarity) const = 0;
  [[nodiscard]] virtual double score_of(const Counts& counts) const = 0;
};

class Accuracy : public BestClass {
 public:
  using BestClass::BestClass;

 protected:
  [[nodiscard]] double evening(const Logits& /*unlabeled*/,
                               const Eigen::ArrayXd& /*rarity*/) const override {
    return 0;
  }
  [[nodiscard]] double score_of(const Counts& counts) const override {
    return counts.hits.sum() / counts.actual.sum();
  }
};

class BalancedAccuracy : public BestClass {
 public:
  using BestClass::BestClass;

 protected:
  [[nodiscard]] double evening(const Logits& /*unlabeled*/,
                               const Eigen::ArrayXd& /*rarity*/) const override {
    return 1;
  }
  [[nodiscard]] double score_of(const Counts& counts) const override {
    return counts.mean_over_present(counts.hits / counts.actual);
  }
};

class MacroF1 : public BestClass {
 public:
  using BestClass::BestClass;

 protected:
  // The one with the best expected score, if the probabilities are right.
  [[nodiscard]] double evening(const Logits& unlabeled,
                               const Eigen::ArrayXd& rarity) const override {
    const Logits chances = softmax(unlabeled);
    return std::ranges::max(
        std::array{0.0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 1.0}, {}, [&](double each) {
          return score_of({chances, best_classes(unlabeled.rowwise() + each * rarity.transpose())});
        });
  }
  [[nodiscard]] double score_of(const Counts& counts) const override {
    return counts.mean_over_present(2 * counts.hits / (counts.actual + counts.called));
  }
};

// A measure that calls the rows with the highest odds of the positive class positive.
class TopRows : public Goal {
 public:
  using Goal::Goal;

  [[nodiscard]] Vector tilt(const Logits& unlabeled, const Vector& shares) const final {
    const Vector odds = log_odds(unlabeled);
    return Vector::Unit(2, negative()) * threshold_of_top(odds, best_count(odds, shares));
  }

  // Cutting at log odds t is what one would do if a false alarm cost exp(t) misses.
  [[nodiscard]] Vector costs(const Vector& tilt, const Vector& /*shares*/) const override {
    return at_false_alarm(1 / (1 + std::exp(-tilt[negative()])));
  }

  [[nodiscard]] double score(const Logits& tilted, const Labels& labels,
                             const Vector& shares) const final {
    const Vector truth = (labels.array() == options.positive).cast<double>();
    return truth.isZero() || truth.isOnes() ? kNaN : score_of(log_odds(tilted), truth, shares);
  }

 protected:
  [[nodiscard]] virtual Index best_count(const Vector& odds, const Vector& shares) const {
    const double share = options.top_share.value_or(shares[options.positive]);
    return std::clamp<Index>(std::lrint(share * static_cast<double>(odds.size())), 1, odds.size());
  }
  [[nodiscard]] virtual double score_of(const Vector& odds, const Vector& truth,
                                        const Vector& shares) const = 0;

  [[nodiscard]] int negative() const { return 1 - options.positive; }

  [[nodiscard]] Vector log_odds(const Logits& logits) const {
    return logits.col(options.positive) - logits.col(negative());
  }

  [[nodiscard]] Vector at_false_alarm(double cost) const {
    constexpr double kLeast = 0.01;  // so that neither class's labels go unheard
    Vector both = Vector::Constant(2, std::clamp(cost, kLeast, 1 - kLeast));
    both[options.positive] = 1 - both[negative()];
    return both;
  }
};

class FBeta : public TopRows {
 public:
  using TopRows::TopRows;

 protected:
  // The count with the best expected score, if the odds are right.
  [[nodiscard]] Index best_count(const Vector& odds, const Vector& /*shares*/) const override {
    Vector chances = (1 + (-odds.array()).exp()).inverse();
    std::ranges::sort(chances, std::greater{});
    const double positives = options.beta * options.beta * chances.sum();
    double hits = 0;
    for (Index i = 0; i < chances.size(); ++i) {
      hits += chances[i];
      chances[i] = hits / (static_cast<double>(i + 1) + positives);
    }
    return 1 + (std::ranges::max_element(chances) - chances.begin());
  }

  [[nodiscard]] double score_of(const Vector& odds, const Vector& truth,
                                const Vector& /*shares*/) const override {
    const Vector called = (odds.array() > 0).cast<double>();
    const double weight = options.beta * options.beta;
    return (1 + weight) * called.dot(truth) / (called.sum() + weight * truth.sum());
  }
};

class PrecisionAtK : public TopRows {
 public:
  using TopRows::TopRows;

 protected:
  [[nodiscard]] double score_of(const Vector& odds, const Vector& truth,
                                const Vector& shares) const override {
    const Vector top =
        (odds.array() > threshold_of_top(odds, best_count(odds, shares))).cast<double>();
    return top.dot(truth) / top.sum();
  }
};

class RocArea : public TopRows {
 public:
  using TopRows::TopRows;

  // Both classes weigh the same in all.
  [[nodiscard]] Vector costs(const Vector& /*tilt*/, const Vector& shares) const override {
    return at_false_alarm(shares[options.positive]);
  }

 protected:
  [[nodiscard]] double score_of(const Vector& odds, const Vector& truth,
                                const Vector& /*shares*/) const override {
    std::vector<double> negatives;
    for (Index i = 0; i < odds.size(); ++i) {
      if (truth[i] == 0) negatives.push_back(odds[i]);
    }
    std::ranges::sort(negatives);
    double twice_beaten = 0;  // a tie counts half
    for (Index i = 0; i < odds.size(); ++i) {
      const auto tied = std::ranges::equal_range(negatives, odds[i]);
      twice_beaten += truth[i] * static_cast<double>((tied.begin() - negatives.begin()) +
                                                     (tied.end() - negatives.begin()));
    }
    return twice_beaten / (2 * truth.sum() * static_cast<double>(negatives.size()));
  }
};

}  // namespace

std::unique_ptr<Goal> Goal::make(const GoalOptions& options, Index classes) {
  require(options.class_weights.size() == classes &&
              (!options.prior || options.prior->size() == classes),
          "the goal needs a weight, and any prior a share, for each of the ", classes, " classes");
  require(takes_many_classes(options.measure) ||
              (classes == 2 && (options.positive == 0 || options.positive == 1)),
          "this measure is for two classes, one of them positive");
  switch (options.measure) {
    case Measure::fbeta:
      return std::make_unique<FBeta>(options);
    case Measure::precision_at_k:
      return std::make_unique<PrecisionAtK>(options);
    case Measure::roc_auc:
      return std::make_unique<RocArea>(options);
    case Measure::balanced_accuracy:
      return std::make_unique<BalancedAccuracy>(options);
    case Measure::f1_macro:
      return std::make_unique<MacroF1>(options);
    case Measure::accuracy:
      break;
  }
  return std::make_unique<Accuracy>(options);
}

}  // namespace safessl
