#pragma once

#include <memory>

#include "backends/operator.hpp"

namespace bellmanite::detail {

std::unique_ptr<FlatOperator> make_cpu_operator(const Equation& equation, Context& context);

}  // namespace bellmanite::detail
