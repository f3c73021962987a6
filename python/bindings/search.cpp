#include "topics.hpp"

namespace bellmanite::python {

void bind_search(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
