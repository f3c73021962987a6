#pragma once

#include "analysis/course.hpp"
#include "bellmanite/occupancy.hpp"

namespace bellmanite::detail {

/// The occupancy of a course without a horizon.
///
/// The start's mass flows down the chain's components. Some ends on the way, by the discount, and
/// what comes to a component that nothing leaves is spread by its stationary distribution.
Distribution long_run(const Course& course, const DistributionOptions& options, Context& context);

}  // namespace bellmanite::detail
