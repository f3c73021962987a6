#pragma once

#include "solvers/checkpoint/digest.hpp"
#include "structured/tables.hpp"

namespace bellmanite::detail::structured {

/// Of how the stages are wired, and of what their rules answer. A rule that a search spares from
/// being asked about everything is asked about four million rows, spread over all.
Digest digest_of(const Structure& structure, const Tables& tables, Team& team);

}  // namespace bellmanite::detail::structured
