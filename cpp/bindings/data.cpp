// The loops behind the reading of tables and texts.
#include "bindings/bindings.hpp"
#include "data/profile.hpp"
#include "data/terms.hpp"

namespace safessl {

using py::literals::operator""_a;

void bind_data(py::module_& module) {
  module.def("profile_columns", &profile_columns, "X"_a, "context"_a, ReleaseGil());
  module.def("learn_vocabulary", &learn_vocabulary, "texts"_a, "limit"_a, "context"_a,
             ReleaseGil());
  module.def("weigh_terms", &weigh_terms, "vocabulary"_a, "texts"_a, "context"_a, ReleaseGil());
}

}  // namespace safessl
