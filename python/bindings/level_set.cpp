#include "topics.hpp"

namespace bellmanite::python {

void bind_level_set(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
