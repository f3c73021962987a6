#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "learn/learner.hpp"
#include "learn/pairs.hpp"

namespace bellmanite::learn::detail {

struct QRow;

/// One pair. For a model it also leads to what follows, so that a step is two dependent loads: the
/// greedy pair of a state, and the next state of that pair.
struct QCell {
  double q;
  double visits;
  union {
    struct {
      QRow* next;
      double reward;
    } certain;
    struct {
      const AliasColumn* columns;
      std::uint64_t count;
    } uncertain;
  };
};

/// One state.
struct QRow {
  /// The largest q of the available pairs, and one of those that have it, drawn at random.
  double value;
  QCell* greedy;
  /// No other available pair has more. It is infinite during a tie, which makes each update of the
  /// greedy pair draw another.
  double rival;
  std::int32_t first;
  /// 0 where episodes end.
  std::int32_t count;
};

/// A state and one of its pairs.
struct Choice {
  QRow* row = nullptr;
  QCell* cell = nullptr;

  friend bool operator==(const Choice&, const Choice&) = default;
};

/// Action values that keep each state's maximum up to date, nearly always in constant time.
class QTable {
 public:
  /// `initial` is by pair.
  QTable(const Pairs& pairs, std::span<const double> initial, Random& random);
  /// Refuses a table that cannot be had, and otherwise gives its size.
  static PairIndex checked_size(const Pairs& pairs);

  [[nodiscard]] QRow& row(StateIndex state) { return rows_[state]; }
  [[nodiscard]] QCell& cell(PairIndex pair) { return cells_[pair]; }
  [[nodiscard]] Choice choice(StateIndex state, PairIndex pair) {
    return {&row(state), &cell(pair)};
  }
  [[nodiscard]] StateIndex state_of(const QRow& of) const {
    return static_cast<StateIndex>(&of - rows_.data());
  }
  [[nodiscard]] PairIndex pair_of(const QCell& of) const { return &of - cells_.data(); }
  [[nodiscard]] bool available(const QCell& of) const { return pairs_.available(pair_of(of)); }

  /// Epsilon-greedy.
  [[gnu::always_inline]] Choice choose(QRow& in, Context& context) {
    if (const std::uint64_t bits = context.random.bits(); context.explores(bits)) [[unlikely]] {
      // The low bits had no say in exploring, and are ready sooner than new ones.
      const PairIndex pair = in.first + SplitBits(bits << 24, in.count).index;
      return {&in, pairs_.available(pair) ? &cells_[pair] : any_of(in, context.random)};
    }
    return {&in, in.greedy};
  }
  [[gnu::always_inline]] QCell* any_of(const QRow& in, Random& random) {
    PairIndex pair = 0;
    do {
      pair = in.first + random.below(in.count);
    } while (!pairs_.available(pair));
    return &cells_[pair];
  }

  /// Over the available pairs.
  [[nodiscard]] double mean(const QRow& of) const {
    double sum = 0;
    int count = 0;
    for (PairIndex pair = of.first; pair < of.first + of.count; ++pair) {
      if (!pairs_.available(pair)) continue;
      sum += cells_[pair].q;
      ++count;
    }
    return sum / count;
  }

  [[gnu::always_inline]] void set(Choice at, double q, Random& random) {
    QRow& in = *at.row;
    at.cell->q = q;
    if (at.cell == in.greedy) [[likely]] {
      if (q > in.rival) [[likely]] {
        in.value = q;
        return;
      }
    } else if (q < in.value) [[likely]] {
      in.rival = std::max(in.rival, q);
      return;
    }
    rescan(in, random);
  }

  /// Moves a pair's value toward a target by its step size, and returns the difference before.
  [[gnu::always_inline]] double pull(Choice at, double target, Context& context) {
    const double q = at.cell->q;
    const double error = target - q;
    set(at, q + context.step_after(at.cell->visits) * error, context.random);
    return error;
  }

  /// Inline, since a call would make the loop around it keep its sums in memory.
  [[gnu::always_inline]] void rescan(QRow& in, Random& random) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    double best = -kInfinity;
    double second = -kInfinity;
    PairIndex leader = pair_of(*in.greedy);
    const PairIndex end = in.first + in.count;
    for (PairIndex pair = in.first; pair < end; ++pair) {
      if (!pairs_.available(pair)) continue;
      const double q = cells_[pair].q;
      second = std::max(second, std::min(best, q));
      leader = q > best ? pair : leader;
      best = std::max(best, q);
    }
    if (second == best) {
      second = kInfinity;
      const auto ties = [&](PairIndex pair) {
        return static_cast<int>(cells_[pair].q == best && pairs_.available(pair));
      };
      int count = 0;
      for (PairIndex pair = leader; pair < end; ++pair) count += ties(pair);
      int skipped = random.below(count);
      for (PairIndex pair = leader + 1; pair < end; ++pair) {
        leader += static_cast<PairIndex>(skipped > 0);
        skipped -= ties(pair);
      }
    }
    in.value = best;
    in.rival = second;
    in.greedy = &cells_[leader];
  }

  /// Adds to every value.
  void shift(double by, Random& random);

  /// By pair.
  [[nodiscard]] std::vector<double> values() const;
  void transfer(Archive& archive);
  void transfer(Archive& archive, Choice& choice);

 private:
  const Pairs& pairs_;
  Buffer<QRow> rows_;
  Buffer<QCell> cells_;
};

}  // namespace bellmanite::learn::detail
