#pragma once

#include <span>

#include "model/model.hpp"

namespace bellmanite::detail {

/// One row for each state: its pairs' rows, mixed in proportion to `weights`, whose largest in a
/// state is 1. Weights too small to matter to a Newton step are left out, so no bound may rest on
/// it.
Transitions mixed_rows(const Model& model, std::span<const double> weights, Team& team);

}  // namespace bellmanite::detail
