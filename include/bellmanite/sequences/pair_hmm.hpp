#pragma once

// The pair hidden Markov model of Durbin, Eddy, Krogh and Mitchison (1998). The state M emits a
// letter of both sequences, X one of the query, and Y one of the target. It starts as if from M.
//
//   M(i, j) = p(query_i, target_j) * ((1 - 2 gap_open - end) M + (1 - gap_extend - end) (X + Y))
//             at (i-1, j-1)
//   X(i, j) = q(query_i) * (gap_open M + gap_extend X) at (i-1, j), and Y likewise along j
//   P = end * (M + X + Y) at (m, n)
//
// With max in place of +, P is the probability of the most likely alignment.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bellmanite/sequences/alignment.hpp"

namespace bellmanite::sequences {

/// Probabilities within 1e-5 of summing to 1 are rescaled.
struct PairHmmOptions {
  /// At most 31 printable ASCII characters other than '-'. Their case makes no difference.
  /// With the 4 nucleotides, N stands for any of them, as X does with the 20 amino acids.
  std::string letters = "ACGT";
  /// p, row by row, which sums to 1 over all pairs. The query's letter picks the row.
  std::optional<std::vector<double>> emissions{};
  /// In place of `emissions`: the chance that M's letters are equal, with all letters alike. By
  /// default 0.9.
  std::optional<double> identity{};
  /// q. By default each sequence's marginal of p.
  std::optional<std::vector<double>> background{};
  double gap_open = 0.02;
  double gap_extend = 0.4;
  double end = 0.001;
};

namespace alignment {
struct PairModel;
}

/// For lengths m and n, time is O(m n). Nothing underflows at any length.
class PairHmm {
 public:
  explicit PairHmm(const PairHmmOptions& options = {});

  /// The natural logarithm of P, summed over all alignments; -inf if none is possible. Memory is
  /// O(m + n).
  [[nodiscard]] double log_likelihood(std::string_view query, std::string_view target,
                                      const AlignmentProgress& progress = {}) const;
  /// The most likely alignment, whose score is the logarithm of its probability; an InputError if
  /// none is possible. Memory is O(m + n log m).
  [[nodiscard]] Alignment align(std::string_view query, std::string_view target,
                                const AlignmentProgress& progress = {}) const;

 private:
  std::shared_ptr<const alignment::PairModel> model_;
};

}  // namespace bellmanite::sequences
