#include "topics.hpp"

namespace bellmanite::python {

void bind_learning(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
