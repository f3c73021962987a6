#pragma once

#include <nanobind/nanobind.h>

#include "bellmanite/cancellation.hpp"
#include "topics.hpp"

namespace bellmanite::python {

/// From a thread without the GIL: throws what a signal's handler raises, as at Ctrl-C.
inline void check_signals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// A call guard for long work that has no `progress` option: without the GIL, and open to Ctrl-C.
struct Interruptible {
  Cancellation cancellation{check_signals};
  nb::gil_scoped_release released;
};

}  // namespace bellmanite::python
