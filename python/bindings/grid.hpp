#pragma once

#include <nanobind/nanobind.h>

namespace bellmanite::python {

/// The grid and the trajectory, which the HJB and level-set bindings both use.
void bind_grid(nanobind::module_& module);

}  // namespace bellmanite::python
