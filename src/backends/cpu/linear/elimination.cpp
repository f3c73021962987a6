#include "backends/cpu/linear/elimination.hpp"

#include <algorithm>
#include <array>
#include <queue>

namespace bellmanite::detail {

/// Works out the factors row by row. Where fill gathers, rows come in panels: each leads to the
/// next and to all that the next leads to, in one order. Those are applied as dense vectors.
class Elimination::Factoring {
 public:
  explicit Factoring(const FlowMatrix& matrix)
      : matrix_(matrix),
        leak_(matrix.leak.begin(), matrix.leak.end()),
        flow_(matrix.size()),
        last_row_with_(matrix.size(), -1),
        joins_panel_(matrix.size() + std::size_t{1}) {
    factors.inverse_pivot_.resize(matrix.size());
    for (Triangle* triangle : {&lower_, &upper_}) {
      triangle->starts.reserve(matrix.size() + std::size_t{1});
      triangle->to.reserve(2 * matrix.starts[matrix.size()]);
      triangle->weight.reserve(2 * matrix.starts[matrix.size()]);
    }
  }

  void add_row(StateIndex row) {
    last_row_with_[row] = row_ = row;
    for (std::int64_t i = matrix_.starts[row]; i < matrix_.starts[row + 1]; ++i) {
      add(matrix_.to[i], matrix_.flow[i]);
    }
    // Flow into an eliminated state goes on as that state's own does.
    while (!earlier_.empty()) {
      const StateIndex via = earlier_.top();
      joins_panel_[via + 1] != 0 ? pass_through_panel(via) : pass_through(via);
    }
    if (later_.size() >= kShortestPanelRow) order_for_panel();
    double pivot = leak_[row];
    for (const StateIndex to : later_) {
      upper_.to.push_back(to);
      upper_.weight.push_back(flow_[to]);
      pivot += flow_[to];
    }
    later_.clear();
    factors.inverse_pivot_[row] = 1 / pivot;
    lower_.starts.push_back(std::ssize(lower_.to));
    upper_.starts.push_back(std::ssize(upper_.to));
  }

  Elimination factors;
  double products = 0;
  /// The time so far, counted in scattered products.
  double cost = 0;

 private:
  static constexpr std::size_t kShortestPanelRow = 8;
  static constexpr double kWorkForAShare = 8;
  static constexpr double kCostOfADenseProduct = 0.25;

  void add(StateIndex to, double amount) {
    if (last_row_with_[to] != row_) [[unlikely]] {
      last_row_with_[to] = row_;
      flow_[to] = 0;
      to < row_ ? earlier_.push(to) : later_.push_back(to);
    }
    flow_[to] += amount;
  }

  [[nodiscard]] std::int64_t length(StateIndex row) const {
    return upper_.starts[row + 1] - upper_.starts[row];
  }

  /// Books the flow into `via`, and gives what its row is to be multiplied by.
  double share_of(StateIndex via, double flow, double cost_of_product) {
    const double share = flow * factors.inverse_pivot_[via];
    lower_.to.push_back(via);
    lower_.weight.push_back(share);
    leak_[row_] += share * leak_[via];
    products += static_cast<double>(length(via)) + kWorkForAShare;
    cost += cost_of_product * static_cast<double>(length(via)) + kWorkForAShare;
    return share;
  }

  void pass_through(StateIndex via) {
    earlier_.pop();
    const double share = share_of(via, flow_[via], 1);
    const std::int64_t end = upper_.starts[via + 1];
    for (std::int64_t i = upper_.starts[via]; i < end; ++i) {
      add(upper_.to[i], share * upper_.weight[i]);
    }
  }

  /// From `first` to the end of its panel.
  void pass_through_panel(StateIndex first) {
    StateIndex height = 1;
    while (joins_panel_[first + height] != 0) ++height;
    // The flows into `first`, and into each state of its row.
    const std::int64_t size = length(first) + 1;
    dense_.assign(size, 0);
    double* const dense = dense_.data();
    for (; !earlier_.empty() && earlier_.top() < first + height; earlier_.pop()) {
      dense[earlier_.top() - first] = flow_[earlier_.top()];
    }
    constexpr StateIndex kAbreast = 4;
    for (StateIndex top = 0; top < height; top += kAbreast) {
      const StateIndex count = std::min(kAbreast, height - top);
      const StateIndex bottom = top + count;
      std::array<double, kAbreast> shares{};
      std::array<const double*, kAbreast> rows{};
      for (StateIndex k = 0; k < count; ++k) {
        const StateIndex at = top + k;
        shares[k] = share_of(first + at, dense[at], kCostOfADenseProduct);
        rows[k] = &upper_.weight[upper_.starts[first + at]];
        for (StateIndex i = at + 1; i < bottom; ++i) dense[i] += shares[k] * *rows[k]++;
      }
      std::fill(rows.begin() + count, rows.end(), rows[0]);
      double* const rest = dense + bottom;
#pragma omp simd
      for (std::int64_t i = 0; i < size - bottom; ++i) {
        rest[i] += (shares[0] * rows[0][i] + shares[1] * rows[1][i]) +
                   (shares[2] * rows[2][i] + shares[3] * rows[3][i]);
      }
    }
    const StateIndex* const to = &upper_.to[upper_.starts[first]];
    for (std::int64_t i = height; i < size; ++i) add(to[i - 1], dense[i]);
    cost += static_cast<double>(size - height);
  }

  void order_for_panel() {
    // A row that has passed through the one before leads to all that it does, so lengths decide.
    const StateIndex before = row_ - 1;
    if (std::ssize(lower_.to) > lower_.starts[row_] && lower_.to.back() == before &&
        length(before) == std::ssize(later_) + 1 && upper_.to[upper_.starts[before]] == row_) {
      joins_panel_[row_] = 1;
      std::copy(upper_.to.end() - std::ssize(later_), upper_.to.end(), later_.begin());
    } else if (last_row_with_[row_ + 1] == row_) {
      std::ranges::sort(later_);
    }
  }

  const FlowMatrix& matrix_;
  Triangle& lower_ = factors.lower_;
  Triangle& upper_ = factors.upper_;
  StateIndex row_ = 0;
  std::vector<double> leak_;
  std::vector<double> flow_;
  std::vector<StateIndex> last_row_with_;
  /// Whether a row is in the panel of the one before it.
  std::vector<char> joins_panel_;
  std::priority_queue<StateIndex, std::vector<StateIndex>, std::greater<>> earlier_;
  std::vector<StateIndex> later_;
  std::vector<double> dense_;
};

std::optional<Elimination> Elimination::factor(const FlowMatrix& matrix, double budget,
                                               Monitor& monitor) {
  constexpr double kCostBetweenPolls = 1e6;
  Factoring work(matrix);
  Elimination& factors = work.factors;
  double next_poll = kCostBetweenPolls;
  for (StateIndex row = 0; row < matrix.size(); ++row) {
    work.add_row(row);
    if (work.cost > budget) return std::nullopt;
    if (work.cost < next_poll) continue;
    next_poll = work.cost + kCostBetweenPolls;
    if (monitor.out_of_time()) return std::nullopt;
    require_memory(36.0 * static_cast<double>(factors.lower_.to.size() + factors.upper_.to.size()),
                   "a direct solve");
  }
  factors.operations_ =
      work.products + 3.0 * static_cast<double>(factors.upper_.to.size()) + 3.0 * matrix.size();
  return std::move(factors);
}

double Elimination::Triangle::product(StateIndex row, const double* x) const {
  double sum = 0;
  for (std::int64_t i = starts[row]; i < starts[row + 1]; ++i) sum += weight[i] * x[to[i]];
  return sum;
}

void Elimination::gather(std::span<double> x) const {
  const auto size = static_cast<StateIndex>(inverse_pivot_.size());
  for (StateIndex row = 0; row < size; ++row) x[row] += lower_.product(row, x.data());
}

Elimination::Onward Elimination::onward(StateIndex row) const {
  const auto first = static_cast<std::size_t>(upper_.starts[row]);
  const auto length = static_cast<std::size_t>(upper_.starts[row + 1]) - first;
  return {std::span(upper_.to).subspan(first, length),
          std::span(upper_.weight).subspan(first, length), inverse_pivot_[row]};
}

void Elimination::solve(std::span<double> x) const {
  const auto size = static_cast<StateIndex>(inverse_pivot_.size());
  gather(x);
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
