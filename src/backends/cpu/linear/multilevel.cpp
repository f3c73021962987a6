#include "backends/cpu/linear/multilevel.hpp"
#include <numeric>
namespace bellmanite::detail {
Multilevel::Multilevel(const Transitions& rows, double discount, std::span<const double> values,
                       Context&) {
  std::vector<StateIndex> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  matrix_ = FlowMatrix::of_policy(rows, discount, order);
}
void Multilevel::apply(std::span<const double> in, std::span<double> out) {
  const auto relax = [&](StateIndex row) {
    double sum = in[row];
    double diagonal = matrix_.leak[row];
    for (std::int64_t i = matrix_.starts[row]; i < matrix_.starts[row + 1]; ++i) {
      sum += matrix_.flow[i] * out[matrix_.to[i]];
      diagonal += matrix_.flow[i];
    }
    out[row] = sum / diagonal;
  };
  std::ranges::fill(out, 0);
  for (StateIndex row = 0; row < matrix_.size(); ++row) relax(row);
  for (StateIndex row = matrix_.size() - 1; row >= 0; --row) relax(row);
}
}  // namespace bellmanite::detail
