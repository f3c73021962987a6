#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <vector>

#include "arrays.hpp"
#include "bellmanite/control/grid.hpp"

namespace bellmanite::python {

/// The grid and the trajectory, which the HJB and level-set bindings both use.
void bind_grid(nb::module_& module);

/// `width` numbers from fill(state, out) for each row of `states`.
template <class Fill>
Output<double> for_each_state(const control::Grid& grid, const Input<double>& states, int width,
                              const Fill& fill) {
  const std::size_t dimensions = grid.dimensions();
  const std::size_t count = states.size() / dimensions;
  std::vector<double> out(count * width);
  without_gil([&] {
    for (std::size_t i = 0; i < count; ++i) {
      fill(span_of(states).subspan(i * dimensions, dimensions),
           std::span(out).subspan(i * width, width));
    }
  });
  return hand_over(std::move(out));
}

}  // namespace bellmanite::python
