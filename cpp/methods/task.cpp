#include "methods/task.hpp"

#include <algorithm>
#include <cmath>

namespace safessl {

void Targets::check(Index rows) const {
  require(labels.size() == rows && costs.size() == rows, "X has ", rows, " rows, but there are ",
          labels.size(), " labels and ", costs.size(), " costs");
  require(irrelevant.size() == 0 || irrelevant.size() == rows,
          "irrelevant must have one entry a row");
  require(prior.size() >= 2 && (prior.array() >= 0 && prior.array() <= 1).all(),
          "the prior must give two or more classes a share between 0 and 1");
  require((labels.array() >= kUnlabeled && labels.array() < static_cast<int>(prior.size())).all(),
          "labels must be -1 or a class under ", prior.size());
  require((costs.array() >= 0 && costs.array() <= 1e12).all(),
          "C and C_unlabeled, times any class weight, must be between 0 and 1e12");
}

Targets Targets::sample(const Indices& rows) const {
  const Index classes = prior.size();
  const auto kind = [&](Index i) -> Index {
    if (labels[i] != kUnlabeled) return labels[i];
    return is_irrelevant(i) ? classes + 1 : classes;
  };
  Vector in_all = Vector::Zero(classes + 2);
  Vector in_sample = in_all;
  for (Index i = 0; i < labels.size(); ++i) ++in_all[kind(i)];
  for (const Index i : rows) ++in_sample[kind(i)];
  Targets part{labels(rows), costs(rows), prior, counted};
  if (irrelevant.size() > 0) part.irrelevant = irrelevant(rows);
  for (Index k = 0; k < std::ssize(rows); ++k)
    part.costs[k] *= in_all[kind(rows[k])] / in_sample[kind(rows[k])];
  return part;
}

double labeled_pull(std::span<const Solution> supervised) {
  double sum = 0;
  for (const Solution& solution : supervised) sum += solution.coef.lpNorm<1>();
  return sum / static_cast<double>(supervised.size());
}

Task::Task(const Targets& targets, int positive_class)
    : positive(positive_class),
      y(Vector::Zero(targets.labels.size())),
      costs(targets.costs),
      share(targets.prior[positive_class]) {
  for (Index i = 0; i < y.size(); ++i) {
    if (targets.labels[i] == kUnlabeled) {
      unlabeled.push_back(i);
    } else {
      labeled.push_back(i);
      y[i] = targets.labels[i] == positive_class ? 1 : -1;
    }
  }
  if (targets.counted) error = counted_error();
}

double Task::counted_error() const {
  return std::sqrt(share * (1 - share) / std::max(1.0, static_cast<double>(labeled.size())));
}

std::vector<Loss> Task::hinges(const Vector& labeling, double weight) const {
  std::vector<Loss> losses(y.size());
  for (Index i = 0; i < y.size(); ++i) {
    losses[i] = hinge(labeling[i], costs[i] * (y[i] == 0 ? weight : 1));
  }
  return losses;
}

std::vector<double> Task::cost_steps(const Solution& supervised) const {
  constexpr double kFirstPull = 2;    // of all unlabeled rows, beside that of the labeled ones
  constexpr double kRise = 3;         // smaller steps take longer, and find no lower minima
  constexpr double kLeastRise = 1.5;  // a last step under this is not worth its solves
  std::vector<double> weights;
  const double total = costs(unlabeled).sum();
  double pull = std::max(kFirstPull * labeled_pull({&supervised, 1}), kLeastCostWeight * total);
  while (kLeastRise * pull < total) {
    weights.push_back(pull / total);
    pull *= kRise;
  }
  weights.push_back(1);
  return weights;
}

Index Task::quota(double slack) const {
  return std::lround(std::clamp(share + slack, 0.0, 1.0) * static_cast<double>(unlabeled.size()));
}

Vector Task::relabel(const Vector& scores, Index fewest, Index most) const {
  const Index above = (scores(unlabeled).array() > 0).count();
  const Index positives = std::clamp(above, fewest, most);
  Vector labeling = y;
  if (positives == above) {
    for (const Index i : unlabeled) labeling[i] = scores[i] > 0 ? 1 : -1;
    return labeling;
  }
  std::vector<std::pair<double, Index>> order;
  order.reserve(unlabeled.size());
  for (const Index i : unlabeled) order.emplace_back(-scores[i], i);
  std::ranges::nth_element(order, order.begin() + positives);
  for (Index k = 0; k < std::ssize(order); ++k) labeling[order[k].second] = k < positives ? 1 : -1;
  return labeling;
}

Separator::Separator(const Operator& kernel, Solution solution)
    : coef(std::move(solution.coef)),
      intercept(solution.bias),
      scores(std::move(solution.scores)),
      diagnostics(solution.diagnostics),
      objectives{diagnostics.objective} {
  if (const Center* center = kernel.center(); center != nullptr) {
    const double sum = coef.sum();
    intercept += sum * center->corner - coef.dot(center->inner);
    coef -= sum * center->weights;
  }
}

void Separator::count_rounds(std::vector<double> curve, Index rounds, bool finished) {
  objectives = std::move(curve);
  diagnostics.objective = objectives.back();
  diagnostics.iterations = rounds;
  if (!finished) diagnostics.status = Status::iteration_limit;
}

std::vector<Task> make_tasks(const Targets& targets) {
  const auto classes = static_cast<int>(targets.prior.size());
  std::vector<Task> tasks;
  for (int c = classes == 2 ? 1 : 0; c < classes; ++c) tasks.emplace_back(targets, c);
  return tasks;
}

Fitted collect(const Backing& backing, std::vector<Separator> separators) {
  const Index outputs = std::ssize(separators);
  Fitted fitted{{}, Matrix(backing.size(), outputs), backing.kind(), backing.space().gamma, {}, {}};
  Matrix coef(outputs, backing.size());
  Vector intercept(outputs);
  for (Index t = 0; t < outputs; ++t) {
    Separator separator = std::move(separators[t]);
    coef.row(t) = separator.coef;
    intercept[t] = separator.intercept;
    fitted.scores.col(t) = separator.scores;
    fitted.diagnostics.push_back(separator.diagnostics);
    fitted.objectives.push_back(std::move(separator.objectives));
  }
  fitted.model = backing.model(coef, std::move(intercept));
  return fitted;
}

Fitted one_against_rest(const Backing& backing, const Targets& targets, Context& context,
                        const std::function<Separator(const Task&)>& method) {
  const std::vector<Task> tasks = make_tasks(targets);
  std::vector<Separator> separators(tasks.size());
  context.for_each(std::ssize(tasks), [&](Index t) { separators[t] = method(tasks[t]); });
  return collect(backing, std::move(separators));
}

}  // namespace safessl
