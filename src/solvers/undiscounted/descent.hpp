#pragma once

#include <span>
#include <vector>

#include "solvers/undiscounted/part.hpp"

namespace bellmanite::detail {

/// Lowers bounds from above on a part's values, where only the ways out pay anything. It works
/// however long the runs are, as they are for a walker who keeps well away from all danger.
/// `earned` are the values of a good policy; they only guide it.
void descend(const Part& part, std::span<const double> earned, std::vector<double>& upper,
             Monitor& monitor);

}  // namespace bellmanite::detail
