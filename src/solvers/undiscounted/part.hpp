#pragma once

#include <span>
#include <vector>

#include "backends/operator.hpp"
#include "base/rounding.hpp"

namespace bellmanite::detail {

/// States that are to be solved as one, each with those that count as the same.
struct Classes {
  [[nodiscard]] StateIndex size() const {
    return static_cast<StateIndex>(starts.empty() ? members.size() : starts.size() - 1);
  }
  [[nodiscard]] std::span<const StateIndex> operator[](StateIndex index) const {
    if (starts.empty()) return std::span(members).subspan(index, 1);
    return std::span(members).subspan(starts[index], starts[index + 1] - starts[index]);
  }
  void add(std::span<const StateIndex> states, bool may_stay);

  std::vector<StateIndex> members;
  /// Both empty if each state is a class of its own.
  std::vector<std::size_t> starts{};
  /// Whether the process may stay in the class for ever.
  std::vector<bool> stays{};
};

/// Some states of a model as a model of their own. Its last state is the sink: terminal, and
/// standing for all the states outside, whose values are folded into the rewards. Each pair is
/// repeated until it leaves its class, so that only one that never does has a self-loop.
struct Part {
  /// The origin of the pair that stays in its class for ever.
  static constexpr PairIndex kStay = -1;

  [[nodiscard]] StateIndex sink() const { return model.num_states() - 1; }

  /// Whether a pair stays inside for nothing.
  [[nodiscard]] bool is_free(PairIndex pair) const {
    return low[pair] == 0 && high[pair] == 0 && !may_exit(pair);
  }
  [[nodiscard]] bool may_exit(PairIndex pair) const {
    const kernels::Row row = model.transitions.row(pair);
    return row.base + row.next[row.length - 1] == sink();
  }

  Model model;
  /// Bounds on each pair's reward. Both are infinite if the pair may lead to an infinite value;
  /// they differ if it may lead to either.
  Buffer<double> low;
  Buffer<double> high;
  Buffer<PairIndex> origin;
};

/// The bounds of the states that have been solved so far, and the parts that come next.
class Frontier {
 public:
  /// What comes of repeating a pair until it leaves its class.
  struct Departure {
    /// The rewards until then, and the value of where it lands if that is outside the part.
    Interval worth;
    /// The probability of leaving in one step. If it is 0, `worth` is one step's reward.
    double leaving;
  };

  explicit Frontier(const Equation& equation);

  /// For a state that is a part on its own.
  [[nodiscard]] Departure depart(StateIndex state, PairIndex pair) const {
    return depart(
        pair, [&](StateIndex next) { return next == state ? Place::kOwn : Place::kOutside; },
        [](StateIndex, double) {});
  }

  /// `stay_values` has what staying for ever is worth in each state, and is empty for 0. Free moves
  /// within merged classes are left out. If `pruned`, so are all pairs that are no use: worth -inf,
  /// or never leaving.
  Part extract(const Classes& classes, std::span<const Interval> stay_values, bool pruned,
               Context& context);

  /// Whether a state is in the classes last extracted.
  [[nodiscard]] bool is_inside(StateIndex state) const { return class_of_[state] >= 0; }
  /// Call it before the states get their bounds.
  void release(std::span<const StateIndex> states);

  Buffer<Interval> bounds;

 private:
  enum class Place : std::uint8_t { kOwn, kInside, kOutside };

  template <typename Where, typename Move>
  Departure depart(PairIndex pair, const Where& where, const Move& move) const {
    const double reward = equation_.sign * equation_.rewards[pair];
    Interval sum{reward, reward};
    double size = std::abs(reward);
    Interval seen{kInfinity, -kInfinity};
    double leaving = 0;
    double terms = 8;
    bool all_outside = true;
    equation_.model.transitions.for_each(pair, [&](StateIndex next, double probability) {
      const Place place = where(next);
      if (place == Place::kOwn) return;
      move(next, probability);
      leaving += probability;
      terms += 2;
      if (place == Place::kInside) {
        all_outside = false;
        return;
      }
      const Interval value = bounds[next];
      sum = {sum.low + probability * value.low, sum.high + probability * value.high};
      size += probability * value.magnitude();
      seen = {std::min(seen.low, value.low), std::max(seen.high, value.high)};
    });
    if (leaving == 0) return {sum, 0};
    if (seen.low == -kInfinity && seen.high == kInfinity && terms > 8) return {seen, leaving};
    if (std::isinf(size)) return {sum, leaving};
    const bool free = reward == 0 && (equation_.facts.absolute_error == 0 || seen.low > seen.high);
    if (free && all_outside && seen.exact()) return {seen, leaving};
    if (free && !(seen.magnitude() > 0)) return {{0, 0}, leaving};
    const double error = (fixed_error_ + terms * kRoundoff) * size +
                         equation_.facts.absolute_error + (size < 0x1p-900 ? kUnderflow : 0);
    return {{(sum.low - error) / leaving, (sum.high + error) / leaving}, leaving};
  }

  void fetch_ahead(const Classes& classes, StateIndex index) const;

  const Equation& equation_;
  double fixed_error_;
  Buffer<StateIndex> class_of_;
};

}  // namespace bellmanite::detail
