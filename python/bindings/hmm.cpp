#include "topics.hpp"

namespace bellmanite::python {

void bind_hmm(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
