#pragma once

// One query against many targets.

#include <span>
#include <string_view>
#include <vector>

#include "sequences/alignment/scoring.hpp"

namespace bellmanite::sequences::alignment {

using Targets = std::span<const std::string_view>;

std::vector<double> score_many(const Scoring& scoring, std::string_view query, Targets targets,
                               int threads, const AlignmentProgress& progress);
std::vector<Alignment> align_many(const Scoring& scoring, std::string_view query, Targets targets,
                                  int threads, const AlignmentProgress& progress);

}  // namespace bellmanite::sequences::alignment
