#pragma once

#include "base/team.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

/// Fills in the pairs, transitions and rewards of a model that has its state labels. It takes
/// anything that from_pairs does: it sorts, merges, drops and rescales, and names what is wrong.
/// The arrays' sizes must already agree.
void tidy_pairs(const PairArrays& input, const ModelOptions& options, Team& team, Model& model);

}  // namespace bellmanite::detail
