#include "methods/s3vm.hpp"

#include <algorithm>

namespace safessl {
namespace {

constexpr int kRoundsAStep = 3;  // at each cost below the final one, which need not converge

double objective(const Task& task, double flat, const Solution& solution) {
  double sum = solution.squared_norm() / 2;
  for (Index i = 0; i < task.y.size(); ++i) {
    const double f = solution.scores[i];
    const double margin = task.y[i] == 0 ? std::max(std::abs(f), flat) : task.y[i] * f;
    sum += task.costs[i] * std::max(0.0, 1 - margin);
  }
  return sum;
}

// The score that the task's quota of unlabeled rows lie above.
double quota_cut(const Task& task, const Vector& scores) {
  Vector sorted = scores(task.unlabeled);
  std::ranges::sort(sorted, std::greater{});
  const Index quota = task.quota();
  return (sorted[std::max<Index>(quota - 1, 0)] + sorted[std::min(quota, sorted.size() - 1)]) / 2;
}

// `centered` is the backing centered on the task's unlabeled rows, with no constant.
Separator s3vm(const Centered& centered, const Task& task, const S3vmOptions& settings,
               const MethodOptions& options, Context& context) {
  const double flat = settings.flat;
  Problem problem{&centered, task.hinges(task.y), 2 * task.share - 1};
  if (settings.balance == Balance::scores) problem.bias.reset();
  Solution solution = solve(problem, options.rough(), context);
  if (!problem.bias) {
    problem.bias = solution.bias;
    if (task.error == 0) {
      const double shifted = solution.bias - quota_cut(task, solution.scores);
      const double mean_label = 2 * task.share - 1;
      problem.bias = shifted * mean_label >= mean_label * mean_label ? shifted : mean_label;
    }
    solution = solve(problem, options.rough(), context, std::move(solution));
  }
  // Returns whether any tangent changed.
  const auto round = [&](double weight) {
    bool changed = false;
    for (const Index j : task.unlabeled) {
      const double f = solution.scores[j];
      const Loss tangent =
          tube(1, weight * task.costs[j], std::abs(f) > flat ? std::copysign(1.0, f) : 0);
      changed = changed || tangent.upper != problem.losses[j].upper ||
                tangent.lower != problem.losses[j].lower;
      problem.losses[j] = tangent;
    }
    if (changed) solution = solve(problem, options.rough(), context, std::move(solution));
    return changed;
  };
  for (const double weight : task.cost_steps(solution)) {
    for (int k = 0; weight < 1 && k < kRoundsAStep; ++k) round(weight);
  }

  std::vector<double> curve{objective(task, flat, solution)};
  bool finished = false;
  while (!finished && std::ssize(curve) <= options.max_iter) {
    const bool changed = round(1);
    curve.push_back(objective(task, flat, solution));
    finished = !changed || options.stalled(curve.end()[-2], curve.back());
  }
  solution = solve(problem, options.exact(), context, std::move(solution));
  curve.back() = objective(task, flat, solution);

  Separator separator(centered, std::move(solution));
  separator.count_rounds(curve, std::ssize(curve) - 1, finished);
  return separator;
}

}  // namespace

Fitted fit_s3vm(const Backing& backing, const Targets& targets, const S3vmOptions& settings,
                const MethodOptions& options, Context& context) {
  const Centered centered(backing, Task(targets, 0).unlabeled, 0, context);
  return one_against_rest(backing, targets, context, [&](const Task& task) {
    return s3vm(centered, task, settings, options, context);
  });
}

}  // namespace safessl
