#include "methods/wellsvm.hpp"

#include <algorithm>

#include "kernel/sampling.hpp"
#include "methods/bias.hpp"
#include "methods/relaxation.hpp"
#include "methods/sample.hpp"
#include "methods/tsvm.hpp"

namespace safessl {
namespace {

// The relaxation's cost grows with rows^2 x labelings, and it only has to give a good start.
constexpr Index kMostRelaxed = 1500;  // rows
constexpr Index kMostLabelings = 20;
constexpr double kRelaxedTol = 10;  // times the method's own

// One task's search on the rows that the relaxation can hold.
struct Search {
  Problem problem;
  std::vector<double> weights;
  Switching best;
  Index labelings = 0;

  Search(const Operator& kernel, const Centered& centered, const Task& task,
         const MethodOptions& options, Context& context)
      : problem{&kernel, task.hinges(task.y), {}} {
    best.solution = solve(problem, options.rough(), context);
    const Vector supervised = best.solution.scores;
    weights = task.cost_steps(best.solution);

    Task light = task;
    light.costs(task.unlabeled) *= weights.front();
    const Relaxation relaxation = relax(
        centered, light, task.relabel(supervised, task.quota(), task.quota()).transpose(),
        {.tol = kRelaxedTol * options.tol, .max_iter = std::min(options.max_iter, kMostLabelings)},
        context);
    labelings = relaxation.weights.size();

    Switching relaxed = best;
    best.anneal(problem, task, supervised, weights, options, context);
    relaxed.anneal(problem, task, centered.times(relaxation.coef(), context), weights, options,
                   context);
    const auto exact_objective = [&](const Switching& state) {
      problem.losses = task.hinges(state.labeling);
      return solve(problem, options.exact(), context, state.solution).diagnostics.objective;
    };
    if (exact_objective(relaxed) < exact_objective(best)) best = std::move(relaxed);
    problem.losses = task.hinges(best.labeling);
  }
};

}  // namespace

Fitted fit_wellsvm(const Backing& backing, const Targets& targets, const MethodOptions& options,
                   Context& context) {
  const Index labeled = (targets.labels.array() != kUnlabeled).count();
  // Half the sample, or what all the unlabeled rows leave free.
  const Index most_labeled = std::max(kMostRelaxed / 2, kMostRelaxed - backing.size() + labeled);
  const Sample sample(
      backing, targets,
      sample_rows(targets.labels, kMostRelaxed, most_labeled, Random(options.seed, 1)), context);
  const Backing& small = sample.backing();

  const std::vector<Task> tasks = make_tasks(targets);
  const std::vector<Task> small_tasks = make_tasks(sample.targets());
  const Centered centered = without_bias(small, small_tasks.front().labeled, context);
  std::vector<Separator> separators(tasks.size());
  context.for_each(std::ssize(tasks), [&](Index t) {
    Search search(small, centered, small_tasks[t], options, context);
    if (&small != &backing) {
      const Vector scores = sample.extend(search.best.solution, context);
      search.problem.kernel = &backing;
      search.best = {};
      search.best.anneal(search.problem, tasks[t], scores, search.weights, options, context);
    }
    separators[t] = search.best.finish(search.problem, search.labelings, options, context);
  });
  return collect(backing, std::move(separators));
}

}  // namespace safessl
