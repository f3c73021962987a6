#pragma once

// One query against many targets, and lists of pairs.

#include <span>
#include <string_view>
#include <vector>

#include "sequences/alignment/scoring.hpp"

namespace bellmanite::sequences::alignment {

using Sequences = std::span<const std::string_view>;

std::vector<double> score_many(const Scoring& scoring, std::string_view query, Sequences targets,
                               int threads, const AlignmentProgress& progress);
std::vector<Alignment> align_many(const Scoring& scoring, std::string_view query, Sequences targets,
                                  int threads, const AlignmentProgress& progress);

std::vector<double> score_pairs(const Scoring& scoring, Sequences queries, Sequences targets,
                                int threads, const AlignmentProgress& progress);
std::vector<Alignment> align_pairs(const Scoring& scoring, Sequences queries, Sequences targets,
                                   int threads, const AlignmentProgress& progress);

}  // namespace bellmanite::sequences::alignment
