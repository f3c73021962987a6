#pragma once

#include <span>

#include "base/team.hpp"
#include "model/transitions.hpp"

namespace bellmanite::detail {

/// Stands for a row without entries.
inline constexpr PairIndex kEmptyRow = -1;

/// Makes `out` the given rows of `from`, reusing its memory. Short rows are copied together, so
/// that they stream; long ones are only pointed at, so `from` must outlive `out`.
void select_rows(const Transitions& from, std::span<const PairIndex> which, Team& team,
                 Transitions& out);

/// The same for an `out` that holds the rows `before`, at the cost of those that differ.
void reselect_rows(const Transitions& from, std::span<const PairIndex> before,
                   std::span<const PairIndex> which, Team& team, Transitions& out);

}  // namespace bellmanite::detail
