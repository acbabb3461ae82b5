// What SafeClassifier's `relevance`, `explain` and report measure of the rows.
#include "bindings/bindings.hpp"
#include "relevance/surroundings.hpp"

namespace safessl {

using py::literals::operator""_a;

void bind_relevance(py::module_& module) {
  module.def("make_anchors", &make_anchors, "views"_a, "labeled"_a, "context"_a, ReleaseGil());
  module.def("main_coordinates", &main_coordinates, "survey"_a, "count"_a);
  module.def("surroundings", &surroundings, "survey"_a, "anchors"_a, "fold"_a, "context"_a,
             ReleaseGil());
  module.def("anchor_gaps", &anchor_gaps, "anchors"_a, "count"_a, "context"_a, ReleaseGil());
  module.def("locate", &locate, "views"_a, "anchors"_a, "node_values"_a, "X"_a, "context"_a,
             ReleaseGil());
  module.def("nearest_of_class", &nearest_of_class, "views"_a, "anchors"_a, "labels"_a, "X"_a,
             "wanted"_a, "context"_a, ReleaseGil());
}

}  // namespace safessl
