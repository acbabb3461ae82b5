// What the user wants of the unlabeled rows, as one object that knows its cut, costs and score.
#pragma once

#include <memory>
#include <optional>

#include "common/measure.hpp"
#include "pool/softmax.hpp"

namespace safessl {

struct GoalOptions {
  Measure measure = Measure::accuracy;
  double beta = 1;
  int positive = 1;  // of two classes
  // Of the rows, that a ranking measure counts as positive; by default that class's share.
  std::optional<double> top_share;
  Vector class_weights;         // what a mistake on each class costs
  std::optional<Vector> prior;  // each class's share of the unlabeled rows, if it is known
  bool estimate_prior = false;  // set for the whole ensemble; the baseline keeps the labeled ratio
  bool leans = false;           // on the first member, as long as there are very few labels
  double caution =
      0.5;  // from 0, where each member votes as the pool does, to 1, as it would alone

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("measure", measure);
    field("beta", beta);
    field("positive", positive);
    field("top_share", top_share);
    field("class_weights", class_weights);
    field("prior", prior);
    field("estimate_prior", estimate_prior);
    field("leans", leans);
    field("caution", caution);
  }
};

// `shares` are the classes' shares of the unlabeled rows.
class Goal {
 public:
  static std::unique_ptr<Goal> make(const GoalOptions& options, Index classes);

  explicit Goal(GoalOptions given) : options(std::move(given)) {}
  Goal(const Goal&) = delete;
  Goal& operator=(const Goal&) = delete;
  virtual ~Goal() = default;

  // What to add to log probabilities, so that the rows' largest ones make the best prediction.
  [[nodiscard]] virtual Vector tilt(const Logits& unlabeled, const Vector& shares) const = 0;

  // What a mistake on each class costs in the measure, near the prediction that `tilt` makes.
  [[nodiscard]] virtual Vector costs(const Vector& tilt, const Vector& shares) const = 0;

  // The measure's value for tilted logits, or NaN if these labels cannot give one.
  [[nodiscard]] virtual double score(const Logits& tilted, const Labels& labels,
                                     const Vector& shares) const = 0;

  GoalOptions options;
};

}  // namespace safessl
