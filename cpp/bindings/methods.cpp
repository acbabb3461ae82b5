// The published methods and their baselines.
#include "bindings/bindings.hpp"
#include "methods/graph.hpp"
#include "methods/relaxation.hpp"
#include "methods/run.hpp"
#include "methods/s3vm.hpp"
#include "methods/scout.hpp"
#include "methods/separators.hpp"
#include "methods/svm.hpp"
#include "methods/svmperf.hpp"
#include "methods/triclass.hpp"
#include "methods/tsvm.hpp"
#include "methods/wellsvm.hpp"

namespace safessl {
namespace {

using py::literals::operator""_a;

// name(X, kernel, targets, settings..., options, context), where `settings` names the arguments.
template <class... Settings, class Method>
void bind_method(py::module_& module, const char* name, Method method, auto... settings) {
  module.def(
      name,
      [method](const Input& input, const KernelOptions& kernel, const Targets& targets,
               const Settings&... own, const RunOptions& options, Context& context) {
        return run_method(input, kernel, targets, options, context,
                          [&](const Backing& backing, const Targets& known) {
                            return method(backing, known, own..., options.method, context);
                          });
      },
      py::arg("X"), py::arg("kernel"), py::arg("targets"), py::arg(settings)..., py::arg("options"),
      py::arg("context"), ReleaseGil());
}

}  // namespace

void bind_methods(py::module_& module) {
  module.def(
      "fit_svm",
      [](const Input& input, const KernelOptions& kernel, const Targets& targets,
         const SolverOptions& options, Context& context) {
        targets.check(input.count);
        return fit_svm(Space::make(input, kernel, context), targets, kernel, options, context);
      },
      "X"_a, "kernel"_a, "targets"_a, "options"_a, "context"_a, ReleaseGil());
  module.def(
      "pairwise_votes",
      [](const PairwiseModel& model, const Input& input, Context& context) {
        return model.vote(input, context);
      },
      "model"_a, "X"_a, "context"_a, ReleaseGil());
  module.def(
      "pairwise_weights", [](const PairwiseModel& model) { return model.weights(); }, "model"_a,
      ReleaseGil());

  module.def("scout_shares", &scout_shares, "X"_a, "kernel"_a, "labels"_a, "counts"_a, "context"_a,
             ReleaseGil());
  bind_method<S3vmOptions>(module, "fit_s3vm", fit_s3vm, "settings");
  bind_method(module, "fit_tsvm", fit_tsvm);
  bind_method<SeparatorOptions>(module, "fit_separators", fit_separators, "pool");
  bind_method<MeasureOptions>(module, "fit_svmperf", fit_svmperf, "measure");
  bind_method<MeasureOptions, Index>(module, "fit_self_svmperf", fit_self_svmperf, "measure",
                                     "rounds");
  module.def("most_violated", &most_violated, py::arg("scores"), py::arg("y"), py::arg("measure"),
             ReleaseGil());
  bind_method<TriClassOptions>(module, "fit_triclass", fit_triclass, "settings");
  bind_method(module, "fit_wellsvm", fit_wellsvm);

  // The relaxation alone, on the kernel as given: the refinement would hide its faults from tests.
  module.def(
      "relax",
      [](const Input& input, const KernelOptions& kernel, const Targets& targets,
         const Matrix& seeds, const MethodOptions& options, Context& context) {
        targets.check(input.count);
        const std::unique_ptr<Backing> backing =
            exact_backing(Space::make(input, kernel, context), kernel, context);
        return relax(*backing, Task(targets, 1), seeds, options, context);
      },
      "X"_a, "kernel"_a, "targets"_a, "seeds"_a, "options"_a, "context"_a, ReleaseGil());

  module.def("fit_graph", &fit_graph, "X"_a, "targets"_a, "options"_a, "context"_a, ReleaseGil());
  module.def(
      "graph_scores",
      [](const GraphModel& model, const Input& input, Context& context) {
        return model.scores(input, context);
      },
      "model"_a, "X"_a, "context"_a, ReleaseGil());
}

}  // namespace safessl
