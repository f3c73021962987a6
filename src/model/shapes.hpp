#pragma once

#include <optional>

#include "base/team.hpp"
#include "model/transitions.hpp"

namespace bellmanite::detail {

/// Stores each row as a shape and a base, if few shapes serve for all. A shape is a row's
/// probabilities, and its next states' offsets from the first. The shapes themselves are left for
/// the caller to check.
std::optional<Transitions> find_shapes(const RawRows& raw, Team& team);

}  // namespace bellmanite::detail
