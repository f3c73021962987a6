#pragma once

#include <memory>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// The operator of one rank, whose model is laid out by the context's halo. To the solver, the
/// ghosts are terminal states. All ranks must make it, and call it, together.
std::unique_ptr<Operator> make_distributed_operator(const Equation& equation, Context& context);

}  // namespace bellmanite::detail
