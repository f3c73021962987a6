#include "topics.hpp"

namespace bellmanite::python {

void bind_structured(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
