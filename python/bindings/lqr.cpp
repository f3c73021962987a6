#include "topics.hpp"

namespace bellmanite::python {

void bind_lqr(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
