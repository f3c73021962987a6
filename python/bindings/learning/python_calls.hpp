#pragma once

// Calling back into Python from a learner, which may be on any thread.

#include <nanobind/nanobind.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>

#include "bellmanite/learn/environment.hpp"
#include "bellmanite/options.hpp"
#include "topics.hpp"

namespace bellmanite::python {

/// A Python object that may be copied and dropped without the GIL.
inline std::shared_ptr<nb::object> share(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* held) {
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

/// A progress callback that lets Ctrl-C through, and tells the listener unless that is None.
inline std::function<void(const Progress&)> interruptible(nb::object listener) {
  return [held = share(std::move(listener))](const Progress& progress) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!held->is_none()) (*held)(Progress(progress));
  };
}

/// Flattens a number, an array or a sequence, which must fill `out`.
void read_numbers(nb::handle source, std::span<double> out, const char* what);
void read_numbers(nb::handle source, std::span<std::uint8_t> out, const char* what);

/// Calls function(state, numbers), with the vector or the pixels, and reads what it returns.
std::function<void(const learn::Observation&, std::span<double>)> of_observations(
    nb::object function, const char* what);

/// An environment that a Python object steps; see learn/gymnasium.py for what that has.
std::shared_ptr<const learn::Environment> python_environment(learn::Spaces spaces,
                                                             nb::object adapter);

/// A simulator of start(bits), scatter(bits) and step(state, action, bits).
std::shared_ptr<const learn::Simulator> python_simulator(learn::Spaces spaces,
                                                         std::int64_t max_episode_steps,
                                                         nb::object start, nb::object scatter,
                                                         nb::object step);

void bind_learners(nb::module_& module);
void bind_networks(nb::module_& module);

}  // namespace bellmanite::python
