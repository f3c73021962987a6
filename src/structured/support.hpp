#pragma once

// Which combinations of variables can occur between stages. A backup skips the others, and a rule
// is not faulted for them.

#include "structured/tables.hpp"

namespace bellmanite::detail::structured {

/// What a stage can produce. Where finding out would cost too much, it is everything.
Support support_after(const Structure& structure, std::size_t stage, const StageTable& table,
                      Team& team);

/// The same support, over only those of its versions that are among `kept`.
Support narrowed(const Structure& structure, const Support& support, const Versions& kept);

/// Calls visit(combination) for each that is reached.
void for_each_reached(const Support& support, const auto& visit) {
  for (std::int64_t index = 0; index < support.axes.size(); ++index) {
    if (support.reached[index] != 0) visit(index);
  }
}

}  // namespace bellmanite::detail::structured
