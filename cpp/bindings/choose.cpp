// Choosing the rows to label.
#include "bindings/bindings.hpp"
#include "choose/atlas.hpp"
#include "choose/cover.hpp"
#include "choose/doubt.hpp"

namespace safessl {

using py::literals::operator""_a;

void bind_choose(py::module_& module) {
  py::class_<Atlas>(module, "Atlas")
      .def(py::init<const Survey&, Index>(), "survey"_a, "classes"_a)
      .def("place", &Atlas::place, "X"_a, "context"_a, ReleaseGil());
  module.def("has_graph", &Survey::has_graph, "survey"_a);
  module.def("doubts", &doubts, "logits"_a, "stakes"_a, ReleaseGil());
  module.def("cover", &cover, "points"_a, "masses"_a, "doubts"_a, "labeled"_a, "count"_a,
             "context"_a, ReleaseGil());
}

}  // namespace safessl
