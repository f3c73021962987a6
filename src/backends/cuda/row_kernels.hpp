#pragma once

// The kernels that read a flat model. Its rows stay as the CPU keeps them, shapes included:
// adjacent lanes read adjacent entries, and adjacent groups adjacent rows, so a warp reads one
// stretch.

#include <algorithm>
#include <cstdint>

#include "backends/cuda/threads.hpp"
#include "base/rounding.hpp"
#include "kernels/kernels.hpp"
#include "kernels/q_value.hpp"

namespace bellmanite::cuda {

using detail::kInfinity;

/// Where a row is. One 16-byte load.
struct alignas(16) RowSpan {
  std::int64_t start;
  std::int32_t length;
  std::int32_t base;
};

BELLMANITE_ANYWHERE inline RowSpan span_of(const kernels::Rows& rows, std::int64_t pair) {
  const std::int64_t stored = rows.shape == nullptr ? pair : rows.shape[pair];
  const std::int64_t start = rows.starts[stored];
  return {start, static_cast<std::int32_t>(rows.ends[stored] - start),
          rows.shape == nullptr ? 0 : rows.base[pair]};
}

/// Calls visit(next_state, probability, its value) for one lane's share of a row.
template <typename Visit>
BELLMANITE_ANYWHERE void read_row(const kernels::Rows& rows, RowSpan row, const double* values,
                                  int lane, int lanes, const Visit& visit) {
  // Loads in flight, not threads, fill the memory bus, so each lane starts several before it waits.
  constexpr int kAhead = 4;
  const std::int32_t* next = rows.next + row.start;
  const double* probability = rows.probability + row.start;
  const auto length = static_cast<std::uint32_t>(row.length);
  const auto last = static_cast<std::uint32_t>(rows.num_states - 1);
  for (std::uint32_t first = lane; first < length; first += kAhead * lanes) {
    std::uint32_t states[kAhead];
    double weights[kAhead];
    double found[kAhead];
    BELLMANITE_UNROLL
    for (int k = 0; k < kAhead; ++k) {
      const std::uint32_t entry = first + k * lanes;
      states[k] = entry < length ? static_cast<std::uint32_t>(next[entry]) + row.base : 0;
      weights[k] = entry < length ? probability[entry] : 0;
    }
    BELLMANITE_UNROLL
    for (int k = 0; k < kAhead; ++k) {
      // The cap keeps a change to memory that the model shares harmless until it is reported.
      found[k] = first + k * lanes < length ? values[states[k] < last ? states[k] : last] : 0;
    }
    BELLMANITE_UNROLL
    for (int k = 0; k < kAhead; ++k) visit(states[k], weights[k], found[k]);
  }
}

template <typename Lanes>
BELLMANITE_ANYWHERE double expect(const kernels::Rows& rows, RowSpan row, const double* values,
                                  const Lanes& lanes) {
  return lanes.fold(1, [&](int lane, int count, const Lanes& /*alone*/) {
    double sum = 0;
    read_row(rows, row, values, lane, count,
             [&](std::uint32_t /*state*/, double weight, double value) { sum += weight * value; });
    return sum;
  });
}

/// The extremes of two vectors and of their difference, and a count.
struct Moves {
  kernels::Extremes extremes{kInfinity, -kInfinity, kInfinity, -kInfinity,
                             kInfinity, -kInfinity, 0};
  std::int64_t count = 0;

  constexpr void take(double before, double after, bool counts) {
    const double change = after - before;
    *this += {{before, before, after, after, change, change, change * 0}, counts ? 1 : 0};
  }
  constexpr void operator+=(const Moves& other) {
    const kernels::Extremes& more = other.extremes;
    extremes = {std::min(extremes.before_low, more.before_low),
                std::max(extremes.before_high, more.before_high),
                std::min(extremes.after_low, more.after_low),
                std::max(extremes.after_high, more.after_high),
                std::min(extremes.change_low, more.change_low),
                std::max(extremes.change_high, more.change_high),
                extremes.poison + more.poison};
    count += other.count;
  }
};

/// The best Q so far, and the first choice that attains it.
struct Best {
  double q = -kInfinity;
  std::int64_t choice = 0;

  constexpr void operator+=(const Best& other) {
    if (other.q > q || (other.q == q && other.choice < choice)) *this = other;
  }
};

/// The Best of q(pair, its_lanes) over a state's pairs, with `row_lanes` lanes on each.
template <typename Lanes, typename Q>
BELLMANITE_ANYWHERE Best best_pair(std::int64_t first, std::int64_t end, int row_lanes,
                                   const Lanes& lanes, const Q& q) {
  return lanes.fold(row_lanes, [&](int part, int parts, const Lanes& own) {
    Best best;
    for (std::int64_t pair = first + part; pair < end; pair += parts) {
      best += {q(pair, own), pair - first};
    }
    return best;
  });
}

/// For each pair: its row's expectation.
struct ExpectPairs {
  using Result = Nothing;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t pair, const Lanes& lanes, Result&) const {
    const double expectation = expect(rows, span_of(rows, pair), values, lanes);
    if (lanes.leads()) out[pair] = expectation;
  }

  kernels::Rows rows;
  const double* values;
  double* out;
};

/// For each state: T values, and the greedy choice. It counts the choices that change.
struct BackUp {
  using Result = Moves;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t state, const Lanes& lanes, Result& moves) const {
    const std::int64_t first = terms.first_pair[state];
    const std::int64_t end = terms.first_pair[state + 1];
    const Best best = best_pair(first, end, row_lanes, lanes, [&](auto pair, const Lanes& own) {
      const double reward = terms.reward[pair];
      return kernels::q_value(terms, reward,
                              expectations != nullptr
                                  ? expectations[pair]
                                  : expect(rows, span_of(rows, pair), values, own));
    });
    if (!lanes.leads()) return;
    const double value = first == end ? 0 : best.q + terms.shift;
    moves.take(values[state], value, choices[state] != best.choice);
    out[state] = value;
    choices[state] = static_cast<std::int32_t>(best.choice);
  }

  kernels::Choices terms;
  kernels::Rows rows;
  int row_lanes;
  /// From ExpectPairs, if that has run.
  const double* expectations;
  const double* values;
  double* out;
  std::int32_t* choices;
};

/// For each state: T values, with an action that may stay put repeated until it moves.
struct BackUpPastLoops {
  using Result = Nothing;

  struct Mean {
    double value = 0;
    double stay = 0;

    constexpr void operator+=(const Mean& other) {
      value += other.value;
      stay += other.stay;
    }
  };

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t state, const Lanes& lanes, Result&) const {
    const std::int64_t first = terms.first_pair[state];
    const std::int64_t end = terms.first_pair[state + 1];
    const double before = values[state];
    const Best best = best_pair(first, end, row_lanes, lanes, [&](auto pair, const Lanes& own) {
      const double reward = terms.reward[pair];
      const RowSpan row = span_of(rows, pair);
      const Mean mean = own.fold(1, [&](int lane, int count, const Lanes& /*alone*/) {
        Mean sum;
        read_row(rows, row, values, lane, count,
                 [&](std::uint32_t to, double weight, double value) {
                   sum += {weight * value, to == state ? weight : 0};
                 });
        return sum;
      });
      const double q = kernels::q_value(terms, reward, mean.value) + terms.shift;
      const double leave = 1 - terms.discount * mean.stay;
      return mean.stay > 0 && leave > 0 ? before + (q - before) / leave : q;
    });
    if (lanes.leads()) out[state] = first == end ? 0 : best.q;
  }

  kernels::Choices terms;
  kernels::Rows rows;
  int row_lanes;
  const double* values;
  double* out;
};

/// For each state: the row and the signed reward of its choice, side by side for the many products
/// to come.
struct FollowChoices {
  using Result = Nothing;

  template <typename Lanes>
  BELLMANITE_ANYWHERE void operator()(std::int64_t state, const Lanes& /*one*/, Result&) const {
    const std::int64_t pair = terms.first_pair[state] + choices[state];
    const bool terminal = pair >= terms.first_pair[state + 1];
    spans[state] = terminal ? RowSpan{} : span_of(rows, pair);
    rewards[state] = terminal ? 0 : terms.sign * terms.reward[pair];
  }

  kernels::Choices terms;
  kernels::Rows rows;
  const std::int32_t* choices;
  RowSpan* spans;
  double* rewards;
};

}  // namespace bellmanite::cuda
