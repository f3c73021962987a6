#include "topics.hpp"

namespace bellmanite::python {

void bind_graphs(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
