#include "backends/cpu/linear/elimination.hpp"

#include <queue>

namespace bellmanite::detail {

std::optional<Elimination> Elimination::factor(const FlowMatrix& matrix, double budget,
                                               Monitor& monitor) {
  constexpr double kProductsBetweenPolls = 1e6;
  const StateIndex size = matrix.size();
  Elimination factors;
  Triangle& lower = factors.lower_;
  Triangle& upper = factors.upper_;
  factors.inverse_pivot_.resize(size);
  for (Triangle* triangle : {&lower, &upper}) {
    triangle->starts.reserve(size + std::size_t{1});
    triangle->to.reserve(2 * matrix.starts[size]);
    triangle->weight.reserve(2 * matrix.starts[size]);
  }
  std::vector<double> leak(matrix.leak.begin(), matrix.leak.end());
  std::vector<double> flow(size);
  std::vector<StateIndex> last_row_with(size, -1);
  std::priority_queue<StateIndex, std::vector<StateIndex>, std::greater<>> earlier;
  std::vector<StateIndex> later;
  double products = 0;
  double next_poll = kProductsBetweenPolls;
  for (StateIndex row = 0; row < size; ++row) {
    last_row_with[row] = row;
    const auto add = [&](StateIndex to, double amount) {
      if (last_row_with[to] != row) [[unlikely]] {
        last_row_with[to] = row;
        flow[to] = 0;
        to < row ? earlier.push(to) : later.push_back(to);
      }
      flow[to] += amount;
    };
    for (std::int64_t i = matrix.starts[row]; i < matrix.starts[row + 1]; ++i) {
      add(matrix.to[i], matrix.flow[i]);
    }
    // Flow into an eliminated state goes on as that state's own does.
    while (!earlier.empty()) {
      const StateIndex via = earlier.top();
      earlier.pop();
      const double share = flow[via] * factors.inverse_pivot_[via];
      lower.to.push_back(via);
      lower.weight.push_back(share);
      leak[row] += share * leak[via];
      const std::int64_t end = upper.starts[via + 1];
      for (std::int64_t i = upper.starts[via]; i < end; ++i)
        add(upper.to[i], share * upper.weight[i]);
      products += static_cast<double>(end - upper.starts[via] + 8);
    }
    double pivot = leak[row];
    for (const StateIndex to : later) {
      upper.to.push_back(to);
      upper.weight.push_back(flow[to]);
      pivot += flow[to];
    }
    later.clear();
    factors.inverse_pivot_[row] = 1 / pivot;
    lower.starts.push_back(std::ssize(lower.to));
    upper.starts.push_back(std::ssize(upper.to));
    if (products > budget) return std::nullopt;
    if (products < next_poll) continue;
    next_poll = products + kProductsBetweenPolls;
    if (monitor.out_of_time()) return std::nullopt;
    require_memory(36.0 * static_cast<double>(lower.to.size() + upper.to.size()), "a direct solve");
  }
  factors.operations_ = products + 3.0 * static_cast<double>(upper.to.size()) + 3.0 * size;
  return factors;
}

double Elimination::Triangle::product(StateIndex row, const double* x) const {
  double sum = 0;
  for (std::int64_t i = starts[row]; i < starts[row + 1]; ++i) sum += weight[i] * x[to[i]];
  return sum;
}

void Elimination::solve(std::span<double> x) const {
  const auto size = static_cast<StateIndex>(inverse_pivot_.size());
  for (StateIndex row = 0; row < size; ++row) x[row] += lower_.product(row, x.data());
  for (StateIndex row = size - 1; row >= 0; --row) {
    x[row] = (x[row] + upper_.product(row, x.data())) * inverse_pivot_[row];
  }
}

void Elimination::Triangle::spread(StateIndex row, double* x) const {
  const double own = x[row];
  for (std::int64_t i = starts[row]; i < starts[row + 1]; ++i) x[to[i]] += weight[i] * own;
}

void Elimination::solve_transposed(std::span<double> x) const {
  const auto size = static_cast<StateIndex>(inverse_pivot_.size());
  for (StateIndex row = 0; row < size; ++row) {
    x[row] *= inverse_pivot_[row];
    upper_.spread(row, x.data());
  }
  for (StateIndex row = size - 1; row >= 0; --row) lower_.spread(row, x.data());
}

}  // namespace bellmanite::detail
