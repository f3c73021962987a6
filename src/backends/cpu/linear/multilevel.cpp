#include "backends/cpu/linear/multilevel.hpp"

#include "backends/cpu/linear/aggregation.hpp"
#include "base/rounding.hpp"
#include "strategy.hpp"

namespace bellmanite::detail {

Multilevel::Level::Level(const FlowMatrix& matrix)
    : rhs(matrix.size() + std::int64_t{1}),
      solution(rhs.size()),
      change(rhs.size()),
      states_(matrix.size()) {
  solution[matrix.size()] = 0;
  std::int64_t links_up = 0;
  for (StateIndex state = 0; state < matrix.size(); ++state) {
    for (std::int64_t i = matrix.starts[state]; i < matrix.starts[state + 1]; ++i) {
      links_down_ += static_cast<std::int64_t>(matrix.to[i] < state - 1);
      links_up += static_cast<std::int64_t>(matrix.to[i] > state + 1);
    }
  }
  links_ = Buffer<Link>(links_down_ + links_up);
  Link* down = links_.data();
  Link* up = down + links_down_;
  for (StateIndex state = 0; state < matrix.size(); ++state) {
    State own{};
    // From the rounded flows, so that rounding changes no leak.
    double diagonal = matrix.leak[state];
    for (std::int64_t i = matrix.starts[state]; i < matrix.starts[state + 1]; ++i) {
      const Link link{matrix.to[i], static_cast<float>(matrix.flow[i])};
      diagonal += link.flow;
      if (link.to < state - 1) {
        down[own.links_down++] = link;
      } else if (link.to > state + 1) {
        up[own.links_up++] = link;
      } else {
        (link.to < state ? own.to_previous : own.to_next) = link.flow;
      }
    }
    own.inverse_diagonal = 1 / diagonal;
    states_[state] = own;
    down += own.links_down;
    up += own.links_up;
  }
}

inline double Multilevel::Level::product(const Link* links, std::int32_t count, const double* x) {
  double sum = 0;
  for (std::int32_t i = 0; i < count; ++i) sum += links[i].flow * x[links[i].to];
  return sum;
}

template <bool kFresh>
void Multilevel::Level::sweep_up(const double* b, double* x, double* added) const {
  const Link* down = links_.data();
  const Link* up = down + links_down_;
  double previous = 0;
  for (std::int64_t i = 0; i < states_.size(); ++i) {
    const State& own = states_[i];
    double sum = b[i] + product(down, own.links_down, x);
    down += own.links_down;
    if constexpr (!kFresh) {
      sum += own.to_next * x[i + 1] + product(up, own.links_up, x);
      up += own.links_up;
    }
    previous = sum * own.inverse_diagonal + own.to_previous * own.inverse_diagonal * previous;
    if constexpr (!kFresh) added[i] = previous - x[i];
    x[i] = previous;
  }
}

void Multilevel::Level::restrict_residual(const double* added, double* coarse) const {
  const Link* up = links_.data() + links_down_;
  for (std::int64_t i = 0; i + 1 < states_.size(); ++i) {
    const State& own = states_[i];
    coarse[group[i]] += own.to_next * added[i + 1] + product(up, own.links_up, added);
    up += own.links_up;
  }
}

void Multilevel::Level::sweep_down(const double* b, double* x) const {
  const Link* down = links_.data() + links_down_;
  const Link* up = links_.end();
  double next = 0;
  for (std::int64_t i = states_.size() - 1; i >= 0; --i) {
    const State& own = states_[i];
    down -= own.links_down;
    up -= own.links_up;
    const double sum = b[i] + (i > 0 ? own.to_previous * x[i - 1] : 0) +
                       product(down, own.links_down, x) + product(up, own.links_up, x);
    x[i] = next = sum * own.inverse_diagonal + own.to_next * own.inverse_diagonal * next;
  }
}

void Multilevel::Level::factor(const FlowMatrix& matrix) {
  diagonal_ = Buffer<double>(states_.size());
  for (StateIndex state = 0; state < matrix.size(); ++state) {
    double pivot = diagonal_[state] = 1 / states_[state].inverse_diagonal;
    for (std::int64_t i = matrix.starts[state]; i < matrix.starts[state + 1]; ++i) {
      const StateIndex earlier = matrix.to[i];
      if (earlier > state) continue;
      float back = 0;
      for (std::int64_t k = matrix.starts[earlier]; k < matrix.starts[earlier + 1]; ++k) {
        back += matrix.to[k] == state ? static_cast<float>(matrix.flow[k]) : 0;
      }
      pivot -= states_[earlier].inverse_diagonal * static_cast<float>(matrix.flow[i]) * back;
    }
    states_[state].inverse_diagonal = 1 / std::max(pivot, matrix.leak[state]);
  }
}

void Multilevel::Level::smooth(const double* b, double* x) {
  const Link* down = links_.data();
  const Link* up = down + links_down_;
  double* const added = change.data();
  double previous = 0;
  for (std::int64_t i = 0; i < states_.size(); ++i) {
    const State& own = states_[i];
    const double sum = b[i] - diagonal_[i] * x[i] + own.to_next * x[i + 1] +
                       product(down, own.links_down, x) + product(up, own.links_up, x);
    down += own.links_down;
    up += own.links_up;
    const double before = x[i];
    x[i] = previous =
        (before + sum * own.inverse_diagonal) + own.to_previous * own.inverse_diagonal * previous;
    added[i] = previous - before;
  }
  double next = 0;
  for (std::int64_t i = states_.size() - 1; i >= 0; --i) {
    const State& own = states_[i];
    up -= own.links_up;
    const double before = added[i];
    added[i] = next = (before + product(up, own.links_up, added) * own.inverse_diagonal) +
                      own.to_next * own.inverse_diagonal * next;
    x[i] += next - before;
  }
}

void Multilevel::Level::restrict_whole_residual(const double* b, const double* x,
                                                double* coarse) const {
  const Link* down = links_.data();
  const Link* up = down + links_down_;
  for (std::int64_t i = 0; i < states_.size(); ++i) {
    const State& own = states_[i];
    coarse[group[i]] += b[i] - diagonal_[i] * x[i] + (i > 0 ? own.to_previous * x[i - 1] : 0) +
                        own.to_next * x[i + 1] + product(down, own.links_down, x) +
                        product(up, own.links_up, x);
    down += own.links_down;
    up += own.links_up;
  }
}

Multilevel::Multilevel(const Transitions& rows, double discount, std::vector<StateIndex> order,
                       Context& context)
    : context_(context), on_grid_(false), order_(std::move(order)) {
  build(FlowMatrix::of_policy(rows, discount, order_), {}, {});
}

Multilevel::Multilevel(const Transitions& rows, double discount, Context& context)
    : context_(context), on_grid_(true) {
  std::vector<StateIndex> points = context.grid.points;
  if (!points.empty()) {
    constexpr StateIndex kAbsent = -1;
    std::vector<StateIndex> state_at(std::ranges::max(points) + 1, kAbsent);
    for (StateIndex state = 0; state < std::ssize(points); ++state) state_at[points[state]] = state;
    for (StateIndex point = 0; point < std::ssize(state_at); ++point) {
      if (state_at[point] == kAbsent) continue;
      points[order_.size()] = point;
      order_.push_back(state_at[point]);
    }
    order_.push_back(rows.num_states - 1);
  }
  build(FlowMatrix::of_policy(rows, discount, order_), std::move(points), context.grid.shape);
}

void Multilevel::build(FlowMatrix matrix, std::vector<StateIndex> points,
                       std::vector<StateIndex> shape) {
  context_.note("multilevel");
  const auto work = [](const FlowMatrix& of) {
    return static_cast<double>(of.starts[of.size()] + of.size());
  };
  while (true) {
    context_.monitor.poll();
    Level& level = levels_.emplace_back(matrix);
    if (matrix.size() <= strategy::kCoarsestStates) {
      factors_ = Elimination::factor(matrix, kInfinity, context_.monitor);
      return;
    }
    if (on_grid_) level.factor(matrix);
    Aggregation next = on_grid_ ? aggregate_on_grid(matrix, points, shape) : aggregate(matrix);
    points.clear();
    const int visits = strategy::coarse_visits(
        static_cast<double>(next.coarse.size()) / matrix.size(), work(next.coarse) / work(matrix));
    if (visits == 0 && !on_grid_) return;
    twice_.push_back(visits == 2);
    level.group = std::move(next.group);
    matrix = std::move(next.coarse);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels.
void Multilevel::cycle(std::size_t depth, bool fresh, const double* b, double* x) {
  Level& level = levels_[depth];
  const std::int64_t size = level.rhs.size() - 1;
  const bool last = depth + 1 == levels_.size();
  if (last && factors_) {
    if (!fresh) return;
    std::copy_n(b, size, x);
    return factors_->solve({x, static_cast<std::size_t>(size)});
  }
  context_.monitor.count_work(16 * size);
  fresh ? level.sweep_up<true>(b, x, x) : level.sweep_up<false>(b, x, level.change.data());
  if (!last) {
    Level& coarse = levels_[depth + 1];
    std::ranges::fill(coarse.rhs, 0);
    level.restrict_residual(fresh ? x : level.change.data(), coarse.rhs.data());
    cycle(depth + 1, true, coarse.rhs.data(), coarse.solution.data());
    if (twice_[depth]) cycle(depth + 1, false, coarse.rhs.data(), coarse.solution.data());
    for (std::int64_t i = 0; i < size; ++i) x[i] += coarse.solution[level.group[i]];
  }
  level.sweep_down(b, x);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels.
void Multilevel::cycle_on_grid(std::size_t depth, bool fresh, const double* b, double* x) {
  if (depth + 1 == levels_.size()) return cycle(depth, fresh, b, x);
  Level& level = levels_[depth];
  Level& coarse = levels_[depth + 1];
  const std::int64_t size = level.rhs.size() - 1;
  context_.monitor.count_work(16 * size);
  std::ranges::fill(coarse.rhs, 0);
  if (fresh) {
    for (std::int64_t i = 0; i < size; ++i) coarse.rhs[level.group[i]] += b[i];
  } else {
    level.restrict_whole_residual(b, x, coarse.rhs.data());
  }
  cycle_on_grid(depth + 1, true, coarse.rhs.data(), coarse.solution.data());
  if (twice_[depth]) cycle_on_grid(depth + 1, false, coarse.rhs.data(), coarse.solution.data());
  for (std::int64_t i = 0; i < size; ++i) {
    x[i] = (fresh ? 0 : x[i]) + coarse.solution[level.group[i]];
  }
  level.smooth(b, x);
}

void Multilevel::apply(std::span<const double> in, std::span<double> out) {
  Level& top = levels_.front();
  if (order_.empty()) {
    if (!on_grid_) return cycle(0, true, in.data(), out.data());
    // The level's own vector has room for the read past its last state.
    cycle_on_grid(0, true, in.data(), top.solution.data());
    std::copy_n(top.solution.begin(), out.size(), out.begin());
    return;
  }
  for (std::int64_t i = 0; i < std::ssize(in); ++i) top.rhs[i] = in[order_[i]];
  (this->*(on_grid_ ? &Multilevel::cycle_on_grid : &Multilevel::cycle))(0, true, top.rhs.data(),
                                                                        top.solution.data());
  for (std::int64_t i = 0; i < std::ssize(in); ++i) out[order_[i]] = top.solution[i];
}

}  // namespace bellmanite::detail
