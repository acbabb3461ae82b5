// SafeClassifier's built-in members, and the weighing of any members.
#include "bindings/bindings.hpp"
#include "members/members.hpp"
#include "pool/belief.hpp"
#include "pool/budget.hpp"
#include "pool/gaps.hpp"
#include "pool/trust.hpp"

namespace safessl {

using py::literals::operator""_a;

void bind_pool(py::module_& module) {
  py::class_<Folds>(module, "Folds")
      .def(py::init<const Labels&, const Labels&, Vector>(), "labels"_a, "fold"_a, "weights"_a);
  py::class_<Survey>(module, "Survey").def_readonly("views", &Survey::views);
  module.def(
      "survey",
      [](const Input& input, bool with_graph, std::uint64_t seed, Context& context) {
        return Survey(input, with_graph, seed, context);
      },
      "X"_a, "with_graph"_a, "seed"_a, "context"_a, ReleaseGil());
  module.def("plan", &plan, "job"_a);
  module.def("fit_built_ins", &fit_built_ins, "survey"_a, "labeled"_a, "folds"_a, "kind"_a,
             "seed"_a, "context"_a, ReleaseGil());
  module.def("built_in_scores", &built_in_scores, "views"_a, "anchors"_a, "functions"_a, "X"_a,
             "context"_a, ReleaseGil());
  module.def("calibrate", &calibrate, "held_out"_a, "labels"_a, "weights"_a, "log_prior"_a,
             "context"_a, ReleaseGil());
  module.def("gap_credits", &gap_credits, "members"_a, "folds"_a, "survey"_a, ReleaseGil());
  module.def("believe_labels", &believe_labels, "members"_a, "credits"_a, "folds"_a, "context"_a,
             ReleaseGil());
  module.def("weigh", &weigh, "members"_a, "credits"_a, "folds"_a, "goal"_a, "coordinates"_a,
             "context"_a, ReleaseGil());
  module.def("poll", &poll, "members"_a, "standings"_a, "consensus"_a, "baseline"_a, "context"_a,
             ReleaseGil());
}

}  // namespace safessl
