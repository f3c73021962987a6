#include "topics.hpp"

namespace bellmanite::python {

void bind_formats(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
