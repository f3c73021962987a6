#include "grid.hpp"
#include "topics.hpp"

namespace bellmanite::python {

void bind_hjb(nb::module_& module) { bind_grid(module); }

}  // namespace bellmanite::python
