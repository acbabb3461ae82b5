// Releasing and acquiring the GIL, such that Python can exit during a call.
//
// Python blocks a daemon thread that acquires the GIL during shutdown. pybind11's
// gil_scoped_acquire first looks up the thread state, which shutdown deletes, so the bindings store
// it themselves.
#pragma once

#include <pybind11/pytypes.h>

#include <memory>

#include "common/types.hpp"

namespace safessl {

// Owns an argument of the current call. Copies may outlive the call, and end on any thread.
std::shared_ptr<void> keep_alive(pybind11::handle argument);

// Other Python threads run while this lives.
class WithoutGil {
 public:
  WithoutGil();
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
};

// Runs Python's signal handlers, then progress(done, total) unless it is None, and throws what they
// raise. For the thread that Python called, with or without the GIL.
void report_progress(pybind11::handle progress, Index done, Index total);

}  // namespace safessl
