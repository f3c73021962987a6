#pragma once

// The best alignment of two sequences, by Gotoh's recursion:
//
//   H(i, j) = max(H(i-1, j-1) + s(query_i, target_j), E(i, j), F(i, j))
//   E(i, j) = max(H(i, j-1) - gap_open, E(i, j-1) - gap_extend), and F likewise along i.
//
// So a gap of L letters costs gap_open + (L - 1) * gap_extend.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bellmanite/options.hpp"
#include "bellmanite/sequences/substitution_matrix.hpp"

namespace bellmanite::sequences {

enum class AlignmentMode : std::uint8_t {
  kGlobal,      ///< All of both sequences (Needleman-Wunsch).
  kLocal,       ///< The best pair of substrings (Smith-Waterman).
  kSemiGlobal,  ///< Letters at the free ends may be left out at no cost.
};

/// A read inside a reference has both of the target's ends free, and neither of its own.
struct FreeEnds {
  bool query_start = false;
  bool query_end = false;
  bool target_start = false;
  bool target_end = false;
};

/// Scores and costs may have up to three decimals. In units of their common denominator, none may
/// be larger than 100,000.
struct AlignmentOptions {
  AlignmentMode mode = AlignmentMode::kGlobal;
  /// For kSemiGlobal only. By default all four.
  std::optional<FreeEnds> free_ends{};
  /// If it has X, then that scores any of U, O and J that it lacks.
  std::optional<SubstitutionMatrix> matrix{};
  /// The scores without a matrix, for the letters A to Z and '*'. By default 2 and -3.
  std::optional<double> match{};
  std::optional<double> mismatch{};
  /// Costs, with gap_open >= gap_extend >= 0. By default 11 and 1 with a matrix, else 5 and 2.
  std::optional<double> gap_open{};
  std::optional<double> gap_extend{};
  /// 0 means one for each core. The answer depends on neither of these.
  int threads = 0;
  InstructionSet instruction_set = InstructionSet::kAuto;
};

struct Alignment {
  double score = 0;
  /// The aligned parts are [start, end), counted from 0.
  std::int64_t query_start = 0;
  std::int64_t query_end = 0;
  std::int64_t target_start = 0;
  std::int64_t target_end = 0;
  /// As in SAM: '=' and 'X' pair equal and unequal letters, 'I' is a letter of the query alone,
  /// and 'D' one of the target alone.
  std::string cigar;
  /// Those parts, with '-' in the gaps.
  std::string aligned_query;
  std::string aligned_target;

  bool operator==(const Alignment&) const = default;
};

/// Called on the calling thread about ten times a second, with the cells of the recursion as
/// iterations. Throw from it to cancel.
using AlignmentProgress = std::function<void(const Progress&)>;

namespace alignment {
struct Scoring;
}

/// Scores are exact at any length. For lengths m and n, time is O(m n) and memory O(m + n). Letter
/// case makes no difference, and a letter without a score is an InputError that gives its position.
/// Several threads may use one aligner.
class Aligner {
 public:
  explicit Aligner(const AlignmentOptions& options = {});

  [[nodiscard]] double score(std::string_view query, std::string_view target,
                             const AlignmentProgress& progress = {}) const;
  /// One of the best alignments, and always the same one.
  [[nodiscard]] Alignment align(std::string_view query, std::string_view target,
                                const AlignmentProgress& progress = {}) const;

  /// Against each of the targets. Faster than a loop, since each lane of a vector takes a target.
  [[nodiscard]] std::vector<double> scores(std::string_view query,
                                           std::span<const std::string_view> targets,
                                           const AlignmentProgress& progress = {}) const;
  [[nodiscard]] std::vector<Alignment> alignments(std::string_view query,
                                                  std::span<const std::string_view> targets,
                                                  const AlignmentProgress& progress = {}) const;

  /// Each query against the target at its position. The threads share the pairs.
  [[nodiscard]] std::vector<double> pair_scores(std::span<const std::string_view> queries,
                                                std::span<const std::string_view> targets,
                                                const AlignmentProgress& progress = {}) const;
  [[nodiscard]] std::vector<Alignment> pair_alignments(
      std::span<const std::string_view> queries, std::span<const std::string_view> targets,
      const AlignmentProgress& progress = {}) const;

 private:
  std::shared_ptr<const alignment::Scoring> scoring_;
  int threads_;
};

}  // namespace bellmanite::sequences
