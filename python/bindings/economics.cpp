#include "topics.hpp"

namespace bellmanite::python {

void bind_economics(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
