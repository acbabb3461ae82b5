// The performance measures, and the cut below a top k.
#pragma once

#include "common/types.hpp"

namespace safessl {

// F-beta and the ranking measures are for two classes. The class means, balanced accuracy and macro
// F1, average each class's recall or F1, and like accuracy are for any number.
enum class Measure : std::uint8_t {
  accuracy,
  fbeta,
  precision_at_k,
  roc_auc,
  balanced_accuracy,
  f1_macro
};
constexpr auto names(Measure /*tag*/) {
  return std::array{"accuracy",          "fbeta",   "precision_at_k", "roc_auc",
                    "balanced_accuracy", "f1_macro"};
}

constexpr bool is_ranking(Measure measure) {
  return measure == Measure::precision_at_k || measure == Measure::roc_auc;
}

constexpr bool is_class_mean(Measure measure) {
  return measure == Measure::balanced_accuracy || measure == Measure::f1_macro;
}

constexpr bool takes_many_classes(Measure measure) {
  return measure == Measure::accuracy || is_class_mean(measure);
}

// The value with `place` others before it in rising order. Reorders `values`.
double select(std::vector<double>& values, Index place);

// A threshold that `high` exceeds and `low` does not: their midpoint, if a double can hold it.
double threshold_between(double low, double high);

// The value that the top `count` exceed, as nearly as ties allow; 1 <= count <= scores.size().
// Tied scores all go to the side that misses `count` by less, but the top is never left empty.
double threshold_of_top(const Eigen::Ref<const Vector>& scores, Index count);

}  // namespace safessl
