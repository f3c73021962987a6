#pragma once

#include <span>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// The modified incomplete factorisation of I - discount P, with the states in the order of their
/// likeliest moves. Fill is added to the diagonal instead of dropped, so a smooth correction
/// crosses the whole chain at once, even where noise often moves against the drift.
class IncompleteFactors {
 public:
  /// No row may sum to more than 1.
  IncompleteFactors(const Transitions& rows, double discount, Context& context);

  void apply(std::span<const double> in, std::span<double> out);

 private:
  /// x[from] += weight * x[to]. A flat list has no branch on the lengths of the rows.
  struct Link {
    StateIndex from;
    StateIndex to;
    float weight;
  };

  Context& context_;
  Buffer<float> inverse_pivots_;
  Buffer<Link> links_;
  /// The two ends of `links_`.
  std::span<const Link> lower_;
  std::span<const Link> upper_;
};

}  // namespace bellmanite::detail
