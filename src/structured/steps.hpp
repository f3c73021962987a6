#pragma once

#include "solvers/methods.hpp"
#include "structured/structured_operator.hpp"

namespace bellmanite::detail::structured {

/// What a method does between two backups of a structured model.
Steps structured_steps(Method method, StructuredOperator& op);

}  // namespace bellmanite::detail::structured
