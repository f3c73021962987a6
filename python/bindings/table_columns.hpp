#pragma once

#include "topics.hpp"

namespace bellmanite::python {

void bind_table_columns(nb::module_& module);

}  // namespace bellmanite::python
