#include "bindings/bindings.hpp"

PYBIND11_MODULE(_core, module) {
  module.doc() = "The C++ core of safessl. Its signatures are in _core.pyi.";
  safessl::bind_data(module);
  safessl::bind_safe(module);
  safessl::bind_kernel(module);
  safessl::bind_methods(module);
  safessl::bind_pool(module);
  safessl::bind_choose(module);
  safessl::bind_relevance(module);
}
