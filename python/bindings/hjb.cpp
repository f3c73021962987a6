#include "topics.hpp"

namespace bellmanite::python {

void bind_hjb(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
