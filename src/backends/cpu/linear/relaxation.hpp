#pragma once

#include <span>
#include <vector>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// Symmetric Gauss-Seidel on a policy's rows as they are. It is all but exact where the chain only
/// drifts, however far.
class Relaxation {
 public:
  Relaxation(const Transitions& rows, double discount, std::vector<StateIndex> order,
             Context& context);

  void apply(std::span<const double> in, std::span<double> out);

 private:
  const Transitions& rows_;
  double discount_;
  Context& context_;
  std::vector<StateIndex> order_;
  Buffer<float> gains_;
};

}  // namespace bellmanite::detail
