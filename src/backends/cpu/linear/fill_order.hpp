#pragma once

#include <vector>

#include "base/monitor.hpp"
#include "model/transitions.hpp"

namespace bellmanite::detail {

/// An order in which to eliminate the states of a chain so that few new entries appear: those
/// upstream of all cycles, and the rest by approximate minimum degree. Empty if time runs out.
std::vector<StateIndex> fill_order(const Transitions& rows, Monitor& monitor);

}  // namespace bellmanite::detail
