#pragma once

// The parts of `bellmanite._core`, which takes states and actions by position and arrays only in
// their exact type. The Python package converts everything else.

#include <nanobind/nanobind.h>

namespace bellmanite::python {

namespace nb = nanobind;

void bind_labels(nb::module_& module);
void bind_model(nb::module_& module);
void bind_model_input(nb::module_& module);
void bind_solve(nb::module_& module);
void bind_solution(nb::module_& module);
void bind_bellman(nb::module_& module);
void bind_problems(nb::module_& module);
void bind_formats(nb::module_& module);
void bind_analysis(nb::module_& module);
void bind_structured(nb::module_& module);
void bind_economics(nb::module_& module);
void bind_learning(nb::module_& module);
void bind_distributed(nb::module_& module);
void bind_lqr(nb::module_& module);
void bind_hjb(nb::module_& module);
void bind_level_set(nb::module_& module);
void bind_search(nb::module_& module);
void bind_games(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_hmm(nb::module_& module);
void bind_alignment(nb::module_& module);

/// For work that may be long and touches no Python object.
template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

}  // namespace bellmanite::python
