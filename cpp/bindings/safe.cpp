#include "bindings/bindings.hpp"
#include "safe/combine.hpp"

namespace safessl {

void bind_safe(py::module_& module) {
  module.def("combine_labels", &combine_labels, py::arg("votes"), py::arg("tie_break"),
             py::arg("options"), py::arg("context"), ReleaseGil());
  module.def("apply_label_rule", &apply_label_rule, py::arg("rule"), py::arg("votes"),
             py::arg("tie_break"), ReleaseGil());
  module.def("combine_ranks", &combine_ranks, py::arg("votes"), py::arg("baseline"),
             py::arg("tie_break"), py::arg("options"), py::arg("context"), ReleaseGil());
  module.def("apply_rank_rule", &apply_rank_rule, py::arg("rule"), py::arg("votes"),
             py::arg("tie_break"), ReleaseGil());
  module.def("threshold_of_top", &threshold_of_top, py::arg("scores"), py::arg("count"),
             ReleaseGil());
}

}  // namespace safessl
