// Many states are searched in step, since a rule written in Python is only quick on batches.

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/refuse.hpp"
#include "bellmanite/search.hpp"

namespace bellmanite::economics {
namespace {

using detail::refuse;

constexpr std::int64_t kPairsInBatch = 1 << 14;

/// The actions low..high of a state, both included.
struct Range {
  StateIndex state;
  ActionIndex low;
  ActionIndex high;
};

/// Pairs, and then their Q.
struct Batch {
  void add(StateIndex state, ActionIndex action) {
    states.push_back(state);
    actions.push_back(action);
  }
  void ask(const Choice& choice) {
    q.resize(states.size());
    if (!q.empty()) choice.q(states, actions, q);
  }
  void clear() {
    states.clear();
    actions.clear();
  }

  std::vector<StateIndex> states;
  std::vector<ActionIndex> actions;
  std::vector<double> q;
};

class Guess {
 public:
  Guess(const Beliefs& beliefs, const Choice& choice, std::span<ActionIndex> actions)
      : beliefs_(beliefs), choice_(choice), actions_(actions), best_(actions.size(), -HUGE_VAL) {
    const std::optional<Variable> ordered =
        beliefs.rising_in ? beliefs.rising_in : beliefs.falling_in;
    const std::span<const VariableInfo> variables = choice.variables();
    if (ordered && (ordered->index < 0 || ordered->index >= std::ssize(variables) ||
                    variables[ordered->index].role != VariableInfo::Role::kState)) {
      refuse("the best action can rise or fall only in a state variable");
    }
    for (std::int32_t index = 0; index < std::ssize(variables); ++index) {
      const auto& [name, domain, role] = variables[index];
      if (role == VariableInfo::Role::kChoice) num_actions_ *= domain.size();
      if (role != VariableInfo::Role::kState || !ordered) continue;
      if (index == ordered->index) length_ = domain.size();
      if (index > ordered->index) stride_ *= domain.size();
    }
  }

  void run() {
    // Each round settles the states halfway between those that are settled.
    for (auto gap = static_cast<std::int64_t>(std::bit_floor(std::uint64_t(length_))); gap > 0;
         gap /= 2) {
      search(ranges_at(gap), beliefs_.concave);
    }
    std::vector<Range> lost;
    for (StateIndex state = 0; state < std::ssize(actions_); ++state) {
      if (best_[state] == -HUGE_VAL) lost.push_back({state, 0, num_actions_ - 1});
    }
    search(std::move(lost), false);
  }

 private:
  [[nodiscard]] std::vector<Range> ranges_at(std::int64_t gap) const {
    std::vector<Range> ranges;
    const std::int64_t step = gap * stride_;
    for (std::int64_t first = 0; first < std::ssize(actions_); first += length_ * stride_) {
      for (std::int64_t at = gap - 1; at < length_; at += 2 * gap) {
        for (std::int64_t offset = 0; offset < stride_; ++offset) {
          const std::int64_t state = first + at * stride_ + offset;
          const ActionIndex before = beliefs_.falling_in ? num_actions_ - 1 : 0;
          const ActionIndex after = num_actions_ - 1 - before;
          const auto [low, high] =
              std::minmax({at >= gap ? actions_[state - step] : before,
                           at + gap < length_ ? actions_[state + step] : after});
          ranges.push_back({static_cast<StateIndex>(state), low, high});
        }
      }
    }
    return ranges;
  }

  void search(std::vector<Range> ranges, bool by_bisection) {
    std::vector<std::size_t> starts{0};
    std::int64_t pairs = 0;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      pairs += by_bisection ? 2 : 2 + ranges[i].high - ranges[i].low;
      if (pairs < kPairsInBatch && i + 1 < ranges.size()) continue;
      starts.push_back(i + 1);
      pairs = 0;
    }
    choice_.parallel_for(std::ssize(starts) - 1, [&](std::int64_t task) {
      const auto own = std::span(ranges).subspan(starts[task], starts[task + 1] - starts[task]);
      if (by_bisection) bisect(own);
      scan(own);
    });
  }

  /// Narrows each range to one action.
  void bisect(std::span<Range> ranges) const {
    Batch batch;
    do {
      batch.clear();
      for (const auto [state, low, high] : ranges) {
        if (low == high) continue;
        batch.add(state, low + (high - low) / 2);
        batch.add(state, low + (high - low) / 2 + 1);
      }
      batch.ask(choice_);
      std::size_t i = 0;
      for (auto& [state, low, high] : ranges) {
        if (low == high) continue;
        const ActionIndex middle = batch.actions[i];
        // Among forbidden actions, the last policy tells on which side the allowed ones are.
        const bool forbidden = batch.q[i] == -HUGE_VAL && batch.q[i + 1] == -HUGE_VAL;
        if (forbidden ? actions_[state] > middle : batch.q[i + 1] > batch.q[i]) {
          low = middle + 1;
        } else {
          high = middle;
        }
        i += 2;
      }
    } while (!batch.states.empty());
  }

  /// The last action is tried too, so that a false belief cannot undo what a full backup found.
  void scan(std::span<const Range> ranges) {
    Batch batch;
    const auto flush = [&] {
      batch.ask(choice_);
      for (std::size_t i = 0; i < batch.q.size(); ++i) {
        if (!(batch.q[i] > best_[batch.states[i]])) continue;
        best_[batch.states[i]] = batch.q[i];
        actions_[batch.states[i]] = batch.actions[i];
      }
      batch.clear();
    };
    for (const auto [state, low, high] : ranges) {
      if (actions_[state] < low || actions_[state] > high) batch.add(state, actions_[state]);
      for (ActionIndex action = low; action <= high; ++action) {
        batch.add(state, action);
        if (std::ssize(batch.states) >= 2 * kPairsInBatch) flush();
      }
    }
    flush();
  }

  const Beliefs& beliefs_;
  const Choice& choice_;
  std::span<ActionIndex> actions_;
  std::vector<double> best_;
  ActionIndex num_actions_ = 1;
  /// Of the variable in which the action is monotone.
  std::int64_t length_ = 1;
  std::int64_t stride_ = 1;
};

}  // namespace

Search believing(const Beliefs& beliefs) {
  const bool monotone = beliefs.rising_in || beliefs.falling_in;
  if (beliefs.rising_in && beliefs.falling_in) refuse("give rising_in or falling_in, not both");
  if (!monotone && !beliefs.concave) refuse("a search needs rising_in, falling_in or concave");
  const char* const with_order = beliefs.concave ? "monotone, concave search" : "monotone search";
  return {.name = monotone ? with_order : "concave search",
          .guess = [beliefs](const Choice& choice, std::span<ActionIndex> actions) {
            Guess(beliefs, choice, actions).run();
          }};
}

}  // namespace bellmanite::economics
