// From a user's matrix to a fitted method, on all rows or on a sample of them.
#pragma once

#include "methods/task.hpp"

namespace safessl {

struct RunOptions {
  MethodOptions method;
  // The rows to learn from, distinct and in order; all if not given. A sample of the unlabeled rows
  // carries the cost of them all, and the rows that it leaves out are scored as new ones.
  std::optional<Indices> rows;

  static constexpr bool kDefaults = true;
  void fields(auto&& field) {
    method.fields(field);
    field("rows", rows);
  }
};

// Returns method(backing, targets), which is a Fitted or derives from one.
auto run_method(const Input& input, const KernelOptions& kernel, const Targets& targets,
                const RunOptions& options, Context& context, const auto& method) {
  targets.check(input.count);
  const auto fit = [&](const Input& X, const Targets& known) {
    const std::unique_ptr<Backing> backing = scalable_backing(
        Space::make(X, kernel, context), known.labels, kernel, options.method.seed, context);
    return method(*backing, known);
  };
  if (!options.rows) return fit(input, targets);
  const Input sample = input.take(*options.rows);
  auto result = fit(sample, targets.sample(*options.rows));
  result.scores = result.model.scores(input, context);
  return result;
}

}  // namespace safessl
