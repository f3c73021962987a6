#include "topics.hpp"

namespace bellmanite::python {

void bind_alignment(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
