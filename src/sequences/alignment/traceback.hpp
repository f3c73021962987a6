#pragma once

#include <string_view>

#include "sequences/alignment/crew.hpp"
#include "sequences/alignment/scoring.hpp"

namespace bellmanite::sequences::alignment {

/// The best alignment, in linear memory. The crew may be null.
Alignment trace_back(const Scoring& scoring, std::string_view query, std::string_view target,
                     Crew* crew);

}  // namespace bellmanite::sequences::alignment
