// What the methods share: a two-class task, its result, and many classes as one against the rest.
#pragma once

#include "solver/solver.hpp"

namespace safessl {

// What is known of the rows.
struct Targets {
  Labels labels;
  Vector costs;  // of each row's loss: C times its class weight, or C_unlabeled
  Vector prior;  // each class's share of the unlabeled rows; its size is the number of classes
  bool counted = false;  // whether the prior is only the labeled rows' ratio
  // Which rows without a label are known to belong to no class; empty if none is.
  Eigen::ArrayX<bool> irrelevant{};

  [[nodiscard]] bool is_irrelevant(Index row) const {
    return irrelevant.size() > 0 && irrelevant[row];
  }
  void check(Index rows) const;
  // The targets of `rows`, in which each class, the unlabeled rows and the irrelevant ones keep
  // their total cost.
  [[nodiscard]] Targets sample(const Indices& rows) const;
  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("labels", labels);
    field("costs", costs);
    field("prior", prior);
    field("counted", counted);
    field("irrelevant", irrelevant);
  }
};

// The unlabeled costs never start under this share of their value, which bounds the steps up to it.
inline constexpr double kLeastCostWeight = 1e-9;

// How hard the labeled rows pull on w in their own fit: the summed size of their coefficients.
// Of several tasks' fits, the mean.
double labeled_pull(std::span<const Solution> supervised);

// One class against the rest.
struct Task {
  int positive;  // the class
  Vector y;      // +1 or -1, and 0 for an unlabeled row
  Vector costs;
  Indices labeled;
  Indices unlabeled;
  double share = 0.5;  // of the unlabeled rows that are positive
  double error = 0;    // counted_error() if `share` was counted on the labeled rows, else 0

  Task(const Targets& targets, int positive_class);

  // The standard error of `share`, were it counted on the labeled rows.
  [[nodiscard]] double counted_error() const;

  // +1 for the rows that `labels` gives this class, and -1 for the others.
  [[nodiscard]] Vector signs(const Labels& labels) const {
    return 2 * (labels.array() == positive).cast<double>() - 1;
  }

  // Hinge losses for a labeling, with the unlabeled rows' costs multiplied by `weight`.
  [[nodiscard]] std::vector<Loss> hinges(const Vector& labeling, double weight = 1) const;

  // Weights for the unlabeled costs that rise to 1. A high cost fixes whatever labels a descent
  // starts with, and what is high depends on the kernel's scale. So the first weight is set by the
  // labeled_pull of `supervised`.
  [[nodiscard]] std::vector<double> cost_steps(const Solution& supervised) const;

  // The unlabeled rows that should be positive, at `share` plus `slack`.
  [[nodiscard]] Index quota(double slack = 0) const;

  // y, with the unlabeled rows labeled by the sign of their scores, except that at least `fewest`
  // and at most `most` of them, the top-scoring ones, are positive.
  [[nodiscard]] Vector relabel(const Vector& scores, Index fewest, Index most) const;
};

struct MethodOptions {
  double tol = 1e-3;
  Index max_iter = 100;  // rounds of a method that solves repeatedly
  std::uint64_t seed = 0;

  // Rounds only need the signs of the scores, so all but the last are solved loosely.
  [[nodiscard]] SolverOptions rough() const {
    constexpr double kLooser = 30;
    constexpr double kLoosest = 0.1;  // a tenth of the margin
    return {std::min(kLooser * tol, std::max(tol, kLoosest)), {}};
  }
  [[nodiscard]] SolverOptions exact() const { return {tol, {}}; }

  // Whether a round that took the objective from `before` to `after` gained too little to go on.
  [[nodiscard]] bool stalled(double before, double after) const {
    return before - after < tol * std::abs(after);
  }

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    field("tol", tol);
    field("max_iter", max_iter);
    field("seed", seed);
  }
};

// The function sum_i coef_i K(row i, .) + intercept, on a backing's own, uncentered kernel.
struct Separator {
  Vector coef;
  double intercept = 0;
  Vector scores;  // of every row
  Diagnostics diagnostics;
  std::vector<double> objectives;  // after each round at the final costs

  Separator() = default;
  Separator(const Operator& kernel, Solution solution);

  // Moves the boundary to where the score was `threshold`.
  void shift(double threshold) {
    intercept -= threshold;
    scores.array() -= threshold;
  }

  // Makes the diagnostics tell of a method's rounds, and no longer of its last solve's steps.
  void count_rounds(std::vector<double> curve, Index rounds, bool finished);
};

// A method's result. Two classes have one output, positive for the second; more have one each.
struct Fitted {
  Model model;
  Matrix scores;  // rows x outputs; empty for a supervised method
  BackingKind backing = BackingKind::gram;
  double gamma = 1;
  std::vector<Diagnostics> diagnostics;  // one an output
  std::vector<std::vector<double>> objectives;

  void fields(auto&& field) {
    field("model", model);
    field("scores", scores);
    field("backing", backing);
    field("gamma", gamma);
    field("diagnostics", diagnostics);
    field("objectives", objectives);
  }
};

// The tasks of one against the rest: one for two classes, and otherwise one a class.
std::vector<Task> make_tasks(const Targets& targets);

Fitted collect(const Backing& backing, std::vector<Separator> separators);

// Runs `method` on every task, in parallel.
Fitted one_against_rest(const Backing& backing, const Targets& targets, Context& context,
                        const std::function<Separator(const Task&)>& method);

}  // namespace safessl
