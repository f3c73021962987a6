#pragma once

#include "solvers/methods.hpp"
#include "structured/structure.hpp"

namespace bellmanite::detail::structured {

/// Sets the values to those of the flat expansion, but for a constant, if that is cheap to write.
/// Where a chain mixes slowly, the flat solver's ordered sweeps need far fewer policies. It is only
/// a guess: the bounds come from the backups that follow. Says whether it made one.
bool guess_by_expansion(const Structure& structure, const Situation& situation, Context& context,
                        std::span<double> values);

}  // namespace bellmanite::detail::structured
