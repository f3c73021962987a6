#pragma once

#include "solvers/checkpoint/digest.hpp"
#include "structured/tables.hpp"

namespace bellmanite::detail::structured {

/// Of how the stages are wired, and of what their rules answer.
Digest digest_of(const Structure& structure, const Tables& tables, Team& team);

}  // namespace bellmanite::detail::structured
