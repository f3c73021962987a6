#pragma once

// Orders of a chain's states for Gauss-Seidel, which is the better the longer the chain keeps
// moving the same way along its order. An empty order stands for the states' own.

#include <span>
#include <vector>

#include "base/monitor.hpp"
#include "model/transitions.hpp"

namespace bellmanite::detail {

/// Whether the states' own order will do, judged by a few walks along the likeliest moves.
bool numbering_follows_flow(const Transitions& rows);

/// The states that no cycle leads to, each before those that it can move to. Eliminating them first
/// costs nothing.
std::vector<StateIndex> upstream_states(const Transitions& rows);

/// After the states in `order`, each after those that it can move to, but for the moves that close
/// a cycle.
std::vector<StateIndex> depth_first_order(const Transitions& rows, Monitor& monitor,
                                          std::vector<StateIndex> order = {});

/// By how many of the likeliest moves lead from each state to where those end or cycle, most first.
std::vector<StateIndex> downstream_order(const Transitions& rows, Team& team);

/// Best first. It keeps neighbours near each other where a depth-first search would wander.
std::vector<StateIndex> value_order(std::span<const double> values);

}  // namespace bellmanite::detail
