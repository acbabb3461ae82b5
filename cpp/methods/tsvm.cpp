#include "methods/tsvm.hpp"

namespace safessl {
namespace {

Separator tsvm(const Operator& kernel, const Task& task, const MethodOptions& options,
               Context& context) {
  Problem problem{&kernel, task.hinges(task.y), {}};
  Switching state;
  state.solution = solve(problem, options.rough(), context);
  const Index rounds = state.anneal(problem, task, state.solution.scores,
                                    task.cost_steps(state.solution), options, context);
  return state.finish(problem, rounds, options, context);
}

}  // namespace

Index Switching::anneal(Problem& problem, const Task& task, const Vector& scores,
                        const std::vector<double>& weights, const MethodOptions& options,
                        Context& context) {
  const Index fewest = task.quota(task.share > 0.5 ? -task.error : 0);
  const Index most = task.quota(task.share < 0.5 ? task.error : 0);
  labeling = task.relabel(scores, fewest, most);
  Index rounds = 0;
  for (const double weight : weights) {
    const auto fit = [&] {
      problem.losses = task.hinges(labeling, weight);
      solution = solve(problem, options.rough(), context, std::move(solution));
      return solution.diagnostics.objective;
    };
    const auto relabel = [&] { return task.relabel(solution.scores, fewest, most); };
    if (rounds > 0) labeling = relabel();
    alternate(labeling, fit, relabel, options);
    rounds += std::ssize(curve);
  }
  return rounds;
}

Separator Switching::finish(const Problem& problem, Index rounds, const MethodOptions& options,
                            Context& context) {
  Separator separator(*problem.kernel, solve(problem, options.exact(), context, solution));
  curve.back() = separator.diagnostics.objective;
  separator.count_rounds(curve, rounds, finished);
  return separator;
}

Fitted fit_tsvm(const Backing& backing, const Targets& targets, const MethodOptions& options,
                Context& context) {
  return one_against_rest(backing, targets, context,
                          [&](const Task& task) { return tsvm(backing, task, options, context); });
}

}  // namespace safessl
