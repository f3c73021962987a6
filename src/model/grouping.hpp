#pragma once

#include <cstdint>
#include <vector>

#include "model/integers.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

/// Gives the model its state labels and any action labels, after checking their numbers.
void set_labels(std::int64_t num_states, const ModelOptions& options, Model& model);

/// The positions of the items, sorted stably by state and then by action. Refuses an index that
/// has no label, except that a model without action labels gets them here.
std::vector<std::int64_t> order_by_state_and_action(IntegerView states, IntegerView actions,
                                                    Team& team, Model& model);

}  // namespace bellmanite::detail
