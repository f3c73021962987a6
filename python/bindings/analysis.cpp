#include "topics.hpp"

namespace bellmanite::python {

void bind_analysis(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
