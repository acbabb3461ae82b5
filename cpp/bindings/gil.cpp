#include "bindings/gil.hpp"

#include <pybind11/pybind11.h>

#include <utility>

namespace safessl {
namespace {

// This thread's Python state while a WithoutGil has put it aside. It is kept here because Python's
// own record of it is gone after shutdown.
thread_local PyThreadState* released = nullptr;

void release_gil() { released = PyEval_SaveThread(); }

void take_gil() { PyEval_RestoreThread(std::exchange(released, nullptr)); }

// Holds the GIL, and leaves it as it was found.
class WithGil {
 public:
  WithGil() {
    if (was_released_) take_gil();
  }
  ~WithGil() {
    if (was_released_) release_gil();
  }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  bool was_released_ = released != nullptr;
};

}  // namespace

std::shared_ptr<void> keep_alive(pybind11::handle argument) {
  using Owner = std::shared_ptr<void>;
  Owner owner(argument.inc_ref().ptr(), [](PyObject* object) {
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(object);
    PyGILState_Release(state);
  });
  // The call holds a copy too, so that the last one does not end in the core, without the GIL.
  pybind11::detail::loader_life_support::add_patient(
      pybind11::capsule(new Owner(owner), [](void* copy) { delete static_cast<Owner*>(copy); }));
  return owner;
}

WithoutGil::WithoutGil() { release_gil(); }

WithoutGil::~WithoutGil() { take_gil(); }

void report_progress(pybind11::handle progress, Index done, Index total) {
  const WithGil gil;
  if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
  if (!progress.is_none()) progress(done, total);
}

}  // namespace safessl
