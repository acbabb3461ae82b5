// Fitted models, and the kernel layer and the solver on their own for tests and benchmarks.
#include "bindings/bindings.hpp"
#include "kernel/neighbors.hpp"
#include "solver/solver.hpp"

namespace safessl {
namespace {

using py::literals::operator""_a;

void gram_matrix(const Input& input, const KernelOptions& kernel, Eigen::Ref<MatrixF> out,
                 Context& context) {
  require(out.rows() == input.count && out.cols() == input.count, "out must be rows x rows");
  const Space space = Space::make(input, kernel, context);
  gram(space.kernel, space.rows, out.data(), out.outerStride(), context);
}

MatrixI neighbor_ids(const Input& input, Index k, Context& context) {
  const Space space = Space::make(input, {}, context);
  return nearest(space.rows, space.rows, k, context).ids;
}

// Solves each matrix of losses (lower, knot, upper, below, above) in turn, from the last solution.
Solution solve_in_turn(const Input& input, const KernelOptions& kernel,
                       const std::vector<Matrix>& stages, std::optional<double> bias,
                       const SolverOptions& options, Context& context) {
  const std::unique_ptr<Backing> backing =
      scalable_backing(Space::make(input, kernel, context),
                       Labels::Constant(input.count, kUnlabeled), kernel, 0, context);
  Solution solution;
  for (const Matrix& stage : stages) {
    Problem problem{backing.get(), {}, bias};
    for (const auto& row : stage.rowwise()) {
      require(row.size() == 5 && row[0] <= row[1] && row[1] <= row[2] && row[3] >= row[4],
              "a loss is lower <= knot <= upper, and below >= above");
      problem.losses.push_back({row[0], row[1], row[2], row[3], row[4]});
    }
    solution = solve(problem, options, context, std::move(solution));
  }
  return solution;
}

}  // namespace

void bind_kernel(py::module_& module) {
  module.def("cpu_level", [] { return simd::table().level; });
  module.def(
      "model_scores",
      [](const Model& model, const Input& input, Context& context) {
        return model.scores(input, context);
      },
      "model"_a, "X"_a, "context"_a, ReleaseGil());
  module.def("gram", &gram_matrix, "X"_a, "kernel"_a, "out"_a, "context"_a, ReleaseGil());
  module.def("neighbors", &neighbor_ids, "X"_a, "k"_a, "context"_a, ReleaseGil());
  module.def("solve", &solve_in_turn, "X"_a, "kernel"_a, "stages"_a, "bias"_a, "options"_a,
             "context"_a, ReleaseGil());
}

}  // namespace safessl
