// The losses of SVMperf (Joachims, ICML 2005): convex upper bounds on 100 (1 - measure).
//
// Each is the largest of many linear functions of the scores s, one for each wrong prediction:
// loss - coef . s. With n rows, P positives and N negatives:
//
//   fbeta           A wrong labeling has loss 100 (1 - F), and coef 100 y / n on its wrong rows.
//   roc_auc         Each reversed pair adds 100 / (P N) to the loss and to the positive's coef, and
//                   takes it from the negative's.
//   precision_at_k  A top k with m fewer positives than it could have has loss 100 m / k. The
//                   positives that it misses share a coef of 100 m / n, and its negatives minus
//                   that. At k = P this is the paper's. Elsewhere the paper gives each wrong row
//                   100 y / n, and then a constant added to all scores can bring its loss to 0.
#pragma once

#include "common/measure.hpp"

namespace safessl {

struct MeasureOptions {
  Measure measure = Measure::accuracy;
  double beta = 1;     // for fbeta
  double share = 0.5;  // for a ranking measure: k / n
  int positive = 1;    // the positive class of two; scores are higher for class 1 all the same

  [[nodiscard]] Index k(Index rows) const;
  // The factor that makes y and the scores higher for the positive class.
  [[nodiscard]] double sign() const { return positive == 1 ? 1 : -1; }

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("measure", measure);
    field("beta", beta);
    field("share", share);
    field("positive", positive);
  }
};

struct Cut {
  Vector coef;
  double loss = 0;

  void fields(auto&& field) {
    field("coef", coef);
    field("loss", loss);
  }
};

// For the measures that take many classes, the weight of each row's hinge: the percentage points
// that a mistake on it costs; for macro F1, roughly. They sum to 100.
Vector points_per_mistake(const Labels& labels, Measure measure);

// The wrong prediction with the largest loss - coef . scores, in the time of a sort.
// y is +1, -1, or 0 for a row that takes no part.
Cut most_violated(const Vector& scores, const Vector& y, const MeasureOptions& options);

// The score above which rows should be given class 1: the edge of the top k for a ranking measure,
// and for fbeta 0, unless another gives these rows a higher F.
double best_threshold(const Vector& scores, const Vector& y, const MeasureOptions& options);

}  // namespace safessl
