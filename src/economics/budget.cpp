// With u concave and spending in order, u(resources - spending) + W(action) has increasing
// differences for any W. So an action that loses to a lower one in some state loses in every poorer
// state, and one that loses to a higher one loses in every richer state.

#include <algorithm>
#include <memory>
#include <numeric>

#include "base/rounding.hpp"
#include "base/utility.hpp"
#include "bellmanite/search.hpp"
#include "solvers/checkpoint/digest.hpp"

namespace bellmanite::economics {
namespace {

using namespace detail;

/// One of the variables that number the states or the actions.
struct Axis {
  Variable variable;
  std::int64_t size;
  std::int64_t stride;
};

std::vector<Axis> axes_of(std::span<const VariableInfo> variables, VariableInfo::Role role) {
  std::vector<Axis> axes;
  for (std::int32_t index = 0; index < std::ssize(variables); ++index) {
    if (variables[index].role != role) continue;
    const std::int64_t size = variables[index].domain.size();
    for (Axis& earlier : axes) earlier.stride = std::min(earlier.stride * size, INT64_C(1) << 31);
    axes.push_back({{index}, size, 1});
  }
  return axes;
}

std::int64_t count_of(std::span<const Axis> axes) {
  return axes.empty() ? 1 : axes[0].size * axes[0].stride;
}

/// The numbers of all combinations of some axes, with the others at 0.
std::vector<StateIndex> combinations(std::span<const Axis> axes) {
  std::vector<StateIndex> all{0};
  for (const Axis& axis : axes) {
    std::vector<StateIndex> longer;
    longer.reserve(all.size() * axis.size);
    for (const StateIndex first : all) {
      for (std::int64_t at = 0; at < axis.size; ++at)
        longer.push_back(static_cast<StateIndex>(first + at * axis.stride));
    }
    all = std::move(longer);
  }
  return all;
}

class BudgetStage {
 public:
  BudgetStage(std::span<const VariableInfo> variables, Budget budget)
      : states_(axes_of(variables, VariableInfo::Role::kState)),
        choices_(axes_of(variables, VariableInfo::Role::kChoice)),
        resources_(std::move(budget.resources)),
        spending_(std::move(budget.spending)),
        utility_(budget.risk_aversion),
        margin_(32 * kRoundoff * (1 + budget.risk_aversion)),
        weight_(budget.weight) {
    if (!(weight_ > 0 && weight_ < kInfinity)) {
      refuse("the budget's weight is {}; it must be a finite number above 0", weight_);
    }
    if (spending_.empty() && choices_.size() == 1) {
      const std::span<const double> values = variables[choices_[0].variable.index].domain.values();
      spending_.assign(values.begin(), values.end());
    }
    check(resources_, "resources", count_of(states_), "state");
    check(spending_, "spending", count_of(choices_), "action");
    if (const auto fall = std::ranges::is_sorted_until(spending_); fall != spending_.end()) {
      refuse("the budget's spending falls at action {}", fall - spending_.begin());
    }
  }

  [[nodiscard]] std::vector<Variable> reads() const {
    std::vector<Variable> all;
    for (const auto* axes : {&states_, &choices_}) {
      for (const Axis& axis : *axes) all.push_back(axis.variable);
    }
    return all;
  }

  [[nodiscard]] Digest digest() const { return Digest().add(resources_, spending_, weight_); }

  void pay(const Points& points, Outcomes& out) const {
    const auto numbers = [&](std::span<const Axis> axes) {
      std::vector<std::int32_t> sums(points.size);
      for (const auto [variable, size, stride] : axes) {
        const std::int32_t* positions = points.positions[variable.index];
        for (std::int64_t i = 0; i < points.size; ++i) {
          sums[i] += static_cast<std::int32_t>(stride) * positions[i];
        }
      }
      return sums;
    };
    const std::vector<StateIndex> states = numbers(states_);
    const std::vector<ActionIndex> actions = numbers(choices_);
    for (std::int64_t i = 0; i < points.size; ++i) {
      const double reward = weight_ * utility_(resources_[states[i]] - spending_[actions[i]]);
      if (reward > -kInfinity) out.add(1, reward);
      out.end_point();
    }
  }

  void maximize(const Choice& choice, std::span<ActionIndex> actions) const {
    if (choice.sign() < 0) refuse("a budget's utility can only be maximised");
    if (axes_of(choice.variables(), VariableInfo::Role::kState).size() != states_.size() ||
        std::ssize(choice.continuation(0)) != std::ssize(spending_)) {
      refuse(
          "a budget needs all states and choices declared before it, and each choice used after");
    }
    // States that differ only in variables on which the continuation does not depend form a line.
    std::vector<Axis> along;
    std::vector<Axis> across;
    for (const Axis& axis : states_) {
      const auto neighbour = static_cast<StateIndex>(axis.size > 1 ? axis.stride : 0);
      const bool same = choice.continuation(neighbour).data() == choice.continuation(0).data();
      (same ? along : across).push_back(axis);
    }
    const std::vector<StateIndex> offsets = combinations(along);
    const std::vector<StateIndex> firsts = combinations(across);
    const std::int64_t pieces = (std::ssize(offsets) + kStatesInTask - 1) / kStatesInTask;
    choice.parallel_for(std::ssize(firsts) * pieces, [&](std::int64_t task) {
      const StateIndex first = firsts[task / pieces];
      std::vector<StateIndex> line(
          offsets.begin() + task % pieces * std::ssize(offsets) / pieces,
          offsets.begin() + (task % pieces + 1) * std::ssize(offsets) / pieces);
      for (StateIndex& state : line) state += first;
      const auto wealth = [&](StateIndex state) { return resources_[state]; };
      if (!std::ranges::is_sorted(line, {}, wealth)) std::ranges::stable_sort(line, {}, wealth);
      search(line, choice.continuation(first).data(), actions);
    });
  }

 private:
  static constexpr std::int64_t kStatesInTask = 1 << 14;

  static void check(std::span<const double> numbers, const char* name, std::int64_t size,
                    const char* what) {
    if (std::ssize(numbers) != size) {
      refuse("the budget's {} has {} entries for {} {}s", name, numbers.size(), size, what);
    }
    for (std::int64_t i = 0; i < size; ++i) {
      if (!std::isfinite(numbers[i])) refuse("{} {}: {} is {}", what, i, name, numbers[i]);
    }
  }

  /// The best of a state's actions, and the range of those that lose to it by no more than
  /// rounding. Only the rest may be ruled out for other states.
  struct Peak {
    ActionIndex best;
    ActionIndex first_rival;
    ActionIndex last_rival;
  };

  /// Among low..high. A tangent lies above u, so one at the best action so far rules out most
  /// others with no logarithm, and all the more if `hint` is near the peak.
  [[nodiscard]] Peak climb(double resources, ActionIndex low, ActionIndex high, ActionIndex hint,
                           const double* future) const {
    const double* const spending = spending_.data();
    Peak peak{low, low, low};
    double best = -kInfinity;
    double slack = 0;
    // An action is out if its future, less its extra spending at this price, is below `needed`.
    double price = 0;
    double spent = 0;
    double needed = -kInfinity;
    const auto consider = [&](ActionIndex action) {
      const double left = resources - spending[action];
      const double reward = weight_ * utility_(left);
      const double q = reward + future[action];
      if (q == -kInfinity || !(q >= best - slack)) return;
      peak.first_rival = std::min(peak.first_rival, action);
      peak.last_rival = std::max(peak.last_rival, action);
      if (q <= best) return;
      slack = margin_ * (weight_ + std::abs(reward) + std::abs(q));
      if (q - slack > best) peak.first_rival = peak.last_rival = action;
      peak.best = action;
      best = q;
      price = weight_ * utility_.marginal(left);
      spent = spending[action];
      needed = future[action] - 2 * slack;
    };
    consider(hint);
    // Outward from the hint, so that the price need be rounded only one way on each side.
    const auto is_out = [&](ActionIndex action, double rate) {
      return future[action] - rate * (spending[action] - spent) < needed;
    };
    for (ActionIndex action = hint - 1; action >= low; --action) {
      const double rate = price * (1 + margin_);
      while (action >= low && is_out(action, rate)) --action;
      if (action >= low) consider(action);
    }
    for (ActionIndex action = hint + 1; action <= high; ++action) {
      const double rate = price * (1 - margin_);
      while (action <= high && is_out(action, rate)) ++action;
      if (action > high || spending[action] >= resources) break;
      consider(action);
    }
    return peak;
  }

  /// Sets a state's action, starting from the last one.
  Peak settle(StateIndex state, ActionIndex low, ActionIndex high, const double* future,
              std::span<ActionIndex> actions) const {
    const Peak peak =
        climb(resources_[state], low, high, std::clamp(actions[state], low, high), future);
    actions[state] = peak.best;
    return peak;
  }

  /// For states in order of their resources, whose best actions are among low..high.
  void divide(std::span<const StateIndex> line, ActionIndex low, ActionIndex high,
              const double* future, std::span<ActionIndex> actions) const {
    while (low < high && !line.empty()) {
      const std::size_t middle = line.size() / 2;
      const Peak peak = settle(line[middle], low, high, future, actions);
      divide(line.first(middle), low, peak.last_rival, future, actions);
      line = line.subspan(middle + 1);
      low = peak.first_rival;
    }
    for (const StateIndex state : line) actions[state] = low;
  }

  /// The ends come first, or every level would look at the actions that no state takes.
  void search(std::span<const StateIndex> line, const double* future,
              std::span<ActionIndex> actions) const {
    const auto last = static_cast<ActionIndex>(spending_.size() - 1);
    const ActionIndex high = settle(line.back(), 0, last, future, actions).last_rival;
    if (line.size() == 1) return;
    const ActionIndex low = settle(line.front(), 0, high, future, actions).first_rival;
    divide(line.subspan(1, line.size() - 2), low, high, future, actions);
  }

  std::vector<Axis> states_;
  std::vector<Axis> choices_;
  std::vector<double> resources_;
  std::vector<double> spending_;
  Utility utility_;
  /// More than the relative error of a utility, its slope, or a sum of a few such terms.
  double margin_;
  double weight_;
};

}  // namespace

void add_budget(StructuredBuilder& builder, Budget budget) {
  if (builder.num_stages() > 0) refuse("a budget must be the first stage");
  const double risk_aversion = budget.risk_aversion;
  const auto stage = std::make_shared<const BudgetStage>(builder.variables(), std::move(budget));
  builder.batch_stage({.name = "budget", .reads = stage->reads(), .storage = Storage::kMatrixFree},
                      [stage](const Points& points, Outcomes& out) { stage->pay(points, out); });
  builder.search(
      {.name = "budget search",
       .maximize = [stage](const Choice& choice,
                           std::span<ActionIndex> actions) { stage->maximize(choice, actions); },
       .fingerprint = stage->digest().add(risk_aversion).value});
}

}  // namespace bellmanite::economics
