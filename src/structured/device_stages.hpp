#pragma once

#include <memory>

#include "structured/structured_operator.hpp"

namespace bellmanite::detail::structured {

/// The CPU slices to stay in its cache. On a GPU each slice costs launches and leaves threads idle,
/// so it keeps only as many of the outer ones as memory asks for.
Plan plan_for_device(const Structure& structure, const Tables& tables, const Context& context);

/// The same equation on the context's device, which chooses as `twin` does at the time, but for
/// trying every action where that would search. Refuses a stage that is matrix-free.
std::unique_ptr<Operator> on_device(std::unique_ptr<StructuredOperator> twin,
                                    const Structure& structure, const Tables& tables, Plan plan,
                                    Context& context);

}  // namespace bellmanite::detail::structured
