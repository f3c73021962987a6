#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>

#include <optional>

#include "bellmanite/options.hpp"
#include "topics.hpp"

namespace bellmanite::python {

using Listener = std::optional<nb::typed<nb::callable, nb::object(Progress)>>;

/// Runs work(options) without the GIL, open to Ctrl-C, for any options that have a `progress`.
template <class Options, class Work>
auto watch(Options options, const Listener& listener, const Work& work) {
  options.progress = [&listener](const Progress& progress) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (listener) (*listener)(Progress(progress));
  };
  return without_gil([&] { return work(options); });
}

}  // namespace bellmanite::python
