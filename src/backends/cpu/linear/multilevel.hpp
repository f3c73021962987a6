#pragma once
#include <vector>
#include "backends/cpu/linear/flow_matrix.hpp"
#include "backends/operator.hpp"
namespace bellmanite::detail {
class Multilevel {
 public:
  Multilevel(const Transitions& rows, double discount, std::span<const double> values,
             Context& context);
  void apply(std::span<const double> in, std::span<double> out);

 private:
  FlowMatrix matrix_;
};
}  // namespace bellmanite::detail
