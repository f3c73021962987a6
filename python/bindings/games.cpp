#include "topics.hpp"

namespace bellmanite::python {

void bind_games(nb::module_& /*module*/) {}

}  // namespace bellmanite::python
