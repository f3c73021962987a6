#include "backends/cpu/sweeps.hpp"

#include <cmath>
#include <numeric>

#include "base/rounding.hpp"
#include "kernels/q_value.hpp"
#include "model/selection.hpp"

namespace bellmanite::detail {
namespace {

constexpr StateIndex kLargestBatch = 256;
/// About so many settle a state once the wave is near, and it must be within reach for them all.
constexpr double kSweepsToSettle = 40;
constexpr std::int64_t kSweepsToTellPace = 8;
constexpr std::size_t kNarrowestFront = 8;

}  // namespace

Sweeps::Sweeps(const Equation& equation, std::vector<StateIndex> order, bool solve_loops,
               Context& context)
    : equation_(equation),
      context_(context),
      order_(std::move(order)),
      batch_starts_{0},
      first_pair_(std::ssize(order_) + 1) {
  const Model& model = equation.model;
  {
    Buffer<PairIndex> pairs(model.num_pairs());
    first_pair_[0] = 0;
    for (StateIndex i = 0; i < model.num_states(); ++i) {
      first_pair_[i + 1] = first_pair_[i] + model.num_pairs(order_[i]);
      std::iota(pairs.data() + first_pair_[i], pairs.data() + first_pair_[i + 1],
                model.first_pair[order_[i]]);
    }
    select_rows(model.transitions, pairs, context.team, rows_);
  }
  rewards_ = Buffer<double>(model.num_pairs());
  overshoots_ = Buffer<float>(model.num_pairs());
  Buffer<StateIndex> position(model.num_states());
  for (StateIndex i = 0; i < model.num_states(); ++i) position[order_[i]] = i;
  // For each position, the latest before it whose state it depends on.
  Buffer<StateIndex> needs(model.num_states(), -1);
  const std::int64_t grain = 1 + rows_.grain() * model.num_states() / (model.num_pairs() + 1);
  context.team.split(model.num_states(), grain, [&](std::int64_t begin, std::int64_t end) {
    for (auto i = static_cast<StateIndex>(begin); i < end; ++i) {
      const StateIndex state = order_[i];
      for (PairIndex pair = first_pair_[i]; pair < first_pair_[i + 1]; ++pair) {
        double stay = 0;
        rows_.for_each(pair, [&](StateIndex next, double probability) {
          stay += probability * static_cast<double>(solve_loops && next == state);
          needs[i] = std::max(needs[i], position[next] < i ? position[next] : -1);
        });
        rewards_[pair] = equation.rewards[model.first_pair[state] + pair - first_pair_[i]];
        stay = equation.discount * std::min(stay, 1.0);
        overshoots_[pair] = static_cast<float>(stay / (1 - stay));
      }
    }
  });
  for (StateIndex i = 0; i < model.num_states(); ++i) {
    if (needs[i] >= batch_starts_.back() || i - batch_starts_.back() == kLargestBatch) {
      batch_starts_.push_back(i);
    }
  }
  batch_starts_.push_back(model.num_states());
}

template <typename Adjust>
double Sweeps::back_up(std::size_t batch, const kernels::Choices& terms, const Adjust& adjust,
                       double* values) {
  const StateIndex begin = batch_starts_[batch];
  const StateIndex end = batch_starts_[batch + 1];
  const PairIndex first = first_pair_[begin];
  const std::int64_t count = first_pair_[end] - first;
  expectations_.make_room(count);
  context_.kernels.expect_range(rows_.rows(), values, first, count, expectations_.data());
  double largest = 0;
  for (StateIndex i = begin; i < end; ++i) {
    if (first_pair_[i] == first_pair_[i + 1]) continue;
    const double value = values[order_[i]];
    double top = -kInfinity;
    for (PairIndex pair = first_pair_[i]; pair < first_pair_[i + 1]; ++pair) {
      const double q = adjust(q_value(terms, rewards_[pair], expectations_[pair - first]), value);
      top = std::max(top, q + (q - value) * overshoots_[pair]);
    }
    largest = std::max(largest, std::abs(top - value));
    values[order_[i]] = top;
  }
  context_.monitor.count_work(end - begin + count * rows_.longest_row);
  return largest;
}

std::size_t Sweeps::reach(std::size_t unsettled, std::int64_t stalled) const {
  const double batches = pace_ * kSweepsToSettle * std::exp2(static_cast<double>(stalled) / 4);
  return static_cast<std::size_t>(std::min(batches, static_cast<double>(unsettled)));
}

double Sweeps::run(const Sweeping& sweeping, double shift, std::span<double> values) {
  const kernels::Choices terms{nullptr, rewards_.data(), equation_.sign, equation_.discount, shift};
  // The values are kept inflated, as each backup is to see them.
  const Inflation inflation = sweeping.inflation;
  if (inflation.relative != 0) {
    for (double& value : values) value = inflation.input(value);
  }
  const auto shifted = [shift](double q, double /*value*/) { return q + shift; };
  const auto inflated = [=](double q, double value) {
    const double moved = inflation.input(inflation.output(q + shift));
    // Solving a self-loop would magnify a change that is only rounding, and no state would settle.
    return 4 * std::abs(moved - value) <= std::abs(inflation.relative * value) ? value : moved;
  };
  std::size_t begin = 0;
  const std::size_t batches = batch_starts_.size() - 1;
  std::size_t end = batches;
  // A front of only a few states means a narrow band, which the linear solvers are quicker on.
  const bool has_wave = sweeping.negligible > 0 && order_.size() >= kNarrowestFront * batches;
  std::size_t settled_before = 0;
  double spent = 0;
  for (std::int64_t sweep = 0, stalled = 0; spent < sweeping.sweeps && begin < end; ++sweep) {
    if (context_.monitor.out_of_time()) break;
    const std::size_t first = begin;
    const std::size_t unsettled_end = end;
    const bool follows_wave = has_wave && sweep > 0 && pace_ >= 1;
    const std::size_t last = follows_wave ? first + reach(end - first, stalled) : end;
    spent += follows_wave ? static_cast<double>(last - first) / static_cast<double>(batches) : 1;
    bool all_settled = true;
    for (std::size_t batch = begin; batch < last; ++batch) {
      const double change = inflation.relative == 0
                                ? back_up(batch, terms, shifted, values.data())
                                : back_up(batch, terms, inflated, values.data());
      if (change <= sweeping.negligible) continue;
      if (std::exchange(all_settled, false)) begin = batch;
      end = batch + 1;
    }
    if (last < unsettled_end) {
      end = unsettled_end;
      if (all_settled) begin = last;
    } else if (all_settled) {
      begin = end = batches;
    }
    most_settled_ = std::max(most_settled_, begin);
    if (sweep == 0) settled_before = most_settled_;
    stalled = begin == first ? stalled + 1 : 0;
    pace_ = std::max(pace_, static_cast<double>(most_settled_ - settled_before) /
                                static_cast<double>(std::max(sweep, kSweepsToTellPace)));
  }
  if (inflation.relative != 0) {
    for (double& value : values)
      value /= 1 + (value < 0 ? -inflation.relative : inflation.relative);
  }
  return static_cast<double>(batch_starts_[begin]) / static_cast<double>(values.size());
}

}  // namespace bellmanite::detail
