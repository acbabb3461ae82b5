#include "methods/svmperf.hpp"

#include <algorithm>
#include <cmath>

#include "methods/cutting_planes.hpp"
#include "methods/macro_f1.hpp"

namespace safessl {
namespace {

constexpr double kBiasKernel = 100;      // the bias is a constant feature of 10, which hardly costs
constexpr double kUninformative = 0.95;  // a fit above this share of the objective at w = 0
constexpr double kFlat = 0.25;  // scores within this part of the margin may be the solver's noise

// Fits the labeled rows of any labeling, each time from the last solution.
class Trainer {
 public:
  Trainer(const Backing& backing, const Targets& targets, const MeasureOptions& measure,
          const MethodOptions& options, Context& context)
      : backing_(backing),
        centered_(backing, Task(targets, 0).labeled, kBiasKernel, context),
        measure_(measure),
        options_(options),
        context_(context),
        solutions_(make_tasks(targets).size()) {
    require(targets.labels.maxCoeff() != kUnlabeled, "there is no labeled row");
    require(takes_many_classes(measure.measure) || targets.prior.size() == 2,
            "this measure is for two classes");
  }

  std::vector<Separator> fit(Targets targets, const SolverOptions& solver) {
    if (takes_many_classes(measure_.measure)) {
      targets.costs.array() *= points_per_mistake(targets.labels, measure_.measure).array();
    }
    const std::vector<Task> tasks = make_tasks(targets);
    std::vector<Separator> separators(tasks.size());
    context_.for_each(std::ssize(tasks),
                      [&](Index t) { separators[t] = fit(tasks[t], solver, solutions_[t]); });
    if (measure_.measure == Measure::f1_macro) {
      shift_for_macro_f1(targets.labels, tasks.front().labeled, separators);
    }
    return separators;
  }

 private:
  void shift_for_macro_f1(const Labels& labels, const Indices& rows,
                          std::vector<Separator>& separators) const {
    // Of two classes, the first has no separator and scores 0.
    const Index first = separators.size() == 1 ? 1 : 0;
    Matrix scores = Matrix::Zero(std::ssize(rows), first + std::ssize(separators));
    for (Index c = first; c < scores.cols(); ++c)
      scores.col(c) = separators[c - first].scores(rows);
    const Vector thresholds = macro_f1_thresholds(std::move(scores), labels(rows), first, context_);
    for (Index c = first; c < thresholds.size(); ++c) separators[c - first].shift(thresholds[c]);
  }

  Separator fit_hinges(Task task, const SolverOptions& solver, Solution& solution) const {
    const auto minimize = [&] {
      solution = solve({&backing_, task.hinges(task.y), {}}, solver, context_, std::move(solution));
    };
    minimize();
    const Vector scores = solution.scores(task.labeled);
    if (measure_.measure == Measure::f1_macro && scores.maxCoeff() - scores.minCoeff() < kFlat) {
      const double own = (task.y.array() > 0).select(task.costs, 0).sum();
      const double rest = (task.y.array() < 0).select(task.costs, 0).sum();
      task.costs =
          (task.y.array() > 0).select(task.costs / own, task.costs / rest) * ((own + rest) / 2);
      minimize();
    }
    return {backing_, solution};
  }

  Separator fit(const Task& task, const SolverOptions& solver, Solution& solution) const {
    if (takes_many_classes(measure_.measure)) return fit_hinges(task, solver, solution);
    const auto minimize = [&](const MeasureOptions& loss) {
      solution = cutting_planes(centered_, task, loss, solver.tol, options_.max_iter,
                                std::move(solution), context_);
    };
    minimize(measure_);
    const double untrained = task.costs[task.labeled.front()] *
                             most_violated(Vector::Zero(task.y.size()), task.y, measure_).loss;
    if (measure_.measure != Measure::roc_auc &&
        solution.diagnostics.objective >= kUninformative * untrained) {
      minimize({.measure = Measure::roc_auc});
    }
    Separator separator(centered_, solution);
    separator.shift(best_threshold(separator.scores(task.labeled), task.y(task.labeled), measure_));
    return separator;
  }

  const Backing& backing_;
  Centered centered_;
  const MeasureOptions& measure_;
  const MethodOptions& options_;
  Context& context_;
  std::vector<Solution> solutions_;
};

// The given labels, and the model's for the other rows.
Labels complete(const Targets& targets, const std::vector<Separator>& separators,
                const MeasureOptions& measure) {
  const Task task(targets, measure.positive);
  Labels labels = targets.labels;
  if (separators.size() == 1) {
    const Vector scores = measure.sign() * separators[0].scores(task.unlabeled);
    double threshold = 0;
    if (is_ranking(measure.measure)) {
      threshold = task.quota() == 0 ? kInfinity : threshold_of_top(scores, task.quota());
    }
    labels(task.unlabeled) = scores.unaryExpr(
        [&](double score) { return score > threshold ? measure.positive : 1 - measure.positive; });
    return labels;
  }
  for (const Index i : task.unlabeled) {
    const auto score = [&](const Separator& separator) { return separator.scores[i]; };
    labels[i] =
        static_cast<int>(std::ranges::max_element(separators, {}, score) - separators.begin());
  }
  return labels;
}

}  // namespace

Fitted fit_svmperf(const Backing& backing, const Targets& targets, const MeasureOptions& measure,
                   const MethodOptions& options, Context& context) {
  return collect(
      backing, Trainer(backing, targets, measure, options, context).fit(targets, options.exact()));
}

Fitted fit_self_svmperf(const Backing& backing, const Targets& targets,
                        const MeasureOptions& measure, Index rounds, const MethodOptions& options,
                        Context& context) {
  const Task task(targets, 0);
  Vector class_costs = Vector::Zero(targets.prior.size());
  for (const Index i : task.labeled) class_costs[targets.labels[i]] = targets.costs[i];

  Trainer trainer(backing, targets, measure, options, context);
  std::vector<Separator> separators = trainer.fit(targets, options.exact());
  Targets current = targets;
  Targets sound = targets;  // the latest whose model left each class half of its first rows
  Eigen::ArrayXi first_counts;
  std::vector<Labels> history;
  while (std::ssize(history) < rounds && !task.unlabeled.empty()) {
    Labels labels = complete(targets, separators, measure);
    Eigen::ArrayXi counts = Eigen::ArrayXi::Zero(targets.prior.size());
    for (const Index j : task.unlabeled) ++counts[labels[j]];
    if (history.empty()) first_counts = counts;
    if ((2 * counts < first_counts).any()) {
      current = sound;
      break;
    }
    sound = current;
    const auto is_repeated = [&](const Labels& earlier) {
      const auto changed = static_cast<double>((earlier.array() != labels.array()).count());
      return changed <= options.tol * static_cast<double>(task.unlabeled.size());
    };
    const bool one_class = (counts > 0).count() == 1;
    if (one_class || std::ranges::any_of(history, is_repeated)) break;
    current.labels = labels;
    current.costs = class_costs(labels);
    history.push_back(std::move(labels));
    separators = trainer.fit(current, options.rough());
  }
  if (!history.empty()) separators = trainer.fit(current, options.exact());
  for (Separator& separator : separators)
    separator.diagnostics.iterations = std::ssize(history) + 1;
  return collect(backing, std::move(separators));
}

}  // namespace safessl
