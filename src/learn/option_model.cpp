#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "backends/cpu/linear/elimination.hpp"
#include "bellmanite/solve.hpp"
#include "learn/learner.hpp"
#include "learn/option_set.hpp"
#include "model/disjoint_sets.hpp"

namespace bellmanite::learn {
namespace detail {
namespace {

/// The rows of a model in the making, in any order.
struct Rows {
  void add(StateIndex state, ActionIndex action, StateIndex next, double weight, double reward) {
    states.push_back(state);
    actions.push_back(action);
    next_states.push_back(next);
    weights.push_back(weight);
    rewards.push_back(reward);
  }
  [[nodiscard]] Mdp build(StateIndex num_states, ModelOptions options,
                          const std::string& reward = "reward") const {
    options.normalize = true;
    return Mdp::from_rows({num_states,
                           states,
                           actions,
                           next_states,
                           weights,
                           {{rewards, RewardOn::kTransition, reward}}},
                          options);
  }

  std::vector<StateIndex> states;
  std::vector<ActionIndex> actions;
  std::vector<StateIndex> next_states;
  std::vector<double> weights;
  std::vector<double> rewards;
};

class OptionModeler {
 public:
  OptionModeler(const Mdp& mdp, std::span<const Option> options, double discount, bool primitives,
                const SolveOptions& solving)
      : simulator_(mdp, solving.reward),
        model_(mdp.model()),
        pairs_(simulator_),
        set_(options, primitives, pairs_),
        discount_(discount),
        watched_{.progress = solving.progress},
        monitor_(watched_),
        starts_(options.size()) {
    std::vector<Label> labels;
    labels.reserve(set_.num_choices());
    for (ActionIndex action = 0; action < pairs_.num_actions(); ++action) {
      labels.push_back(model_.actions[action]);
    }
    for (const Option& option : options) {
      const std::string& name = option.name;
      if (model_.actions.find(name)) refuse("option '{}': an action has that name", name);
      labels.emplace_back(name);
    }
    labels_ = Labels(std::move(labels));
  }

  OptionModel build(const std::string& reward) {
    const ActionIndex actions = pairs_.num_actions();
    std::vector<std::uint8_t> mask(set_.num_choices());
    for (StateIndex state = 0; state < pairs_.num_states(); ++state) {
      if (pairs_.ends_in(state)) continue;
      set_.offer(state, mask);
      for (ActionIndex choice = 0; choice < set_.num_choices(); ++choice) {
        if (mask[choice] == 0) continue;
        choice < actions ? add_action(state, choice) : starts_[choice - actions].push_back(state);
      }
    }
    for (ActionIndex choice = actions; choice < set_.num_choices(); ++choice) add_option(choice);
    Team team(0);
    model_.transitions.confirm(team);

    OptionModel made{rows_.build(pairs_.num_states(),
                                 {.state_labels = model_.states,
                                  .action_labels = labels_,
                                  .start = model_.start,
                                  .state_sets = model_.state_sets},
                                 model_.reward(reward).name),
                     {}};
    made.discounts.resize(made.mdp.num_pairs(), discount_);
    for (const auto& [state, choice, kept] : discounts_) {
      made.discounts[*made.mdp.find_pair(state, choice)] = kept;
    }
    return made;
  }

 private:
  struct Region {
    /// The starts come first.
    std::vector<StateIndex> states;
    StateIndex starts = 0;
  };

  void add_action(StateIndex state, ActionIndex action) {
    const PairIndex pair = *set_.pair_of(action, state);
    model_.transitions.for_each(pair, [&](StateIndex next, double probability) {
      rows_.add(state, action, next, probability, simulator_.rewards()[pair]);
    });
  }

  /// The states that an option acts in, its starts first, and the position of each state among
  /// them.
  std::vector<StateIndex> passage_of(ActionIndex choice, std::vector<StateIndex>& position) const {
    std::vector<StateIndex> passage = starts_[choice - pairs_.num_actions()];
    position.assign(pairs_.num_states(), -1);
    for (StateIndex i = 0; i < std::ssize(passage); ++i) position[passage[i]] = i;
    for (std::size_t i = 0; i < passage.size(); ++i) {
      model_.transitions.for_each(*set_.pair_of(choice, passage[i]), [&](StateIndex next, double) {
        if (position[next] >= 0 || set_.stopping(choice, next) == 1) return;
        position[next] = static_cast<StateIndex>(passage.size());
        passage.push_back(next);
      });
    }
    return passage;
  }

  /// Each exit costs a solve, so regions that no run of the option joins are solved apart.
  void add_option(ActionIndex choice) {
    std::vector<StateIndex> position;
    const std::vector<StateIndex> passage = passage_of(choice, position);
    const auto size = static_cast<StateIndex>(passage.size());
    DisjointSets joined(size);
    for (StateIndex i = 0; i < size; ++i) {
      model_.transitions.for_each(*set_.pair_of(choice, passage[i]), [&](StateIndex next, double) {
        if (position[next] >= 0 && set_.stopping(choice, next) < 1) joined.join(i, position[next]);
      });
    }
    std::map<StateIndex, Region> regions;
    for (StateIndex i = 0; i < size; ++i) {
      Region& region = regions[joined.root(i)];
      position[passage[i]] = static_cast<StateIndex>(region.states.size());
      region.states.push_back(passage[i]);
      if (i < std::ssize(starts_[choice - pairs_.num_actions()])) ++region.starts;
    }
    for (const auto& entry : regions) add_region(choice, entry.second, position);
  }

  /// With C the discounted chances of going on, (I - C) x = b gives the rewards for b = r, and the
  /// discounted chances of stopping in one state for b = those of doing so in a step.
  void add_region(ActionIndex choice, const Region& region, std::span<const StateIndex> position) {
    const auto& [passage, starts] = region;
    const auto size = static_cast<StateIndex>(passage.size());
    std::int64_t links = 0;
    for (const StateIndex state : passage) {
      links += model_.transitions.row(*set_.pair_of(choice, state)).length;
    }
    FlowMatrix matrix(size, links);
    std::vector<double> rewards(size);
    std::map<StateIndex, std::vector<std::pair<StateIndex, double>>> exits;
    links = 0;
    for (StateIndex i = 0; i < size; ++i) {
      const PairIndex pair = *set_.pair_of(choice, passage[i]);
      rewards[i] = simulator_.rewards()[pair];
      matrix.starts[i] = links;
      matrix.leak[i] = 1 - discount_;
      model_.transitions.for_each(pair, [&](StateIndex next, double probability) {
        const double stopping = set_.stopping(choice, next);
        if (stopping > 0) exits[next].emplace_back(i, discount_ * probability * stopping);
        matrix.leak[i] += discount_ * probability * stopping;
        const StateIndex to = position[next];
        if (stopping == 1 || to < 0 || to >= size || to == i) return;
        matrix.to[links] = to;
        matrix.flow[links++] = discount_ * probability * (1 - stopping);
      });
    }
    matrix.starts[size] = links;
    const Elimination factors =
        *Elimination::factor(matrix, std::numeric_limits<double>::infinity(), monitor_);
    factors.solve(rewards);

    for (StateIndex i = 0; i < starts; ++i) {
      if (std::isfinite(rewards[i])) continue;
      refuse("option '{}': it may never stop, which needs a discount below 1",
             labels_[choice].text());
    }
    std::vector<double> kept(starts);
    std::vector<double> arrivals(size);
    for (const auto& [exit, steps] : exits) {
      std::ranges::fill(arrivals, 0);
      for (const auto& [from, chance] : steps) arrivals[from] = chance;
      factors.solve(arrivals);
      for (StateIndex i = 0; i < starts; ++i) {
        if (arrivals[i] > 0) rows_.add(passage[i], choice, exit, arrivals[i], rewards[i]);
        kept[i] += arrivals[i];
      }
      monitor_.poll();
      require_memory(100.0 * static_cast<double>(rows_.states.size()), "the options' model");
    }
    for (StateIndex i = 0; i < starts; ++i) {
      if (kept[i] == 0) rows_.add(passage[i], choice, passage[i], 1, rewards[i]);
      // Undiscounted, a sum that rounding left just under 1 would read as a discount.
      discounts_.push_back({passage[i], choice, discount_ == 1 ? 1 : std::min(kept[i], discount_)});
    }
  }

  struct PairDiscount {
    StateIndex state;
    ActionIndex choice;
    double kept;
  };

  ModelSimulator simulator_;
  const Model& model_;
  Pairs pairs_;
  OptionSet set_;
  double discount_;
  SolveOptions watched_;
  Monitor monitor_;
  /// For each option.
  std::vector<std::vector<StateIndex>> starts_;
  Labels labels_;
  Rows rows_;
  std::vector<PairDiscount> discounts_;
};

}  // namespace
}  // namespace detail

OptionModel option_model(const Mdp& mdp, std::span<const Option> options, double discount,
                         bool primitives, const SolveOptions& solving) {
  detail::check_between("the discount", discount, 0, 1);
  return detail::OptionModeler(mdp, options, discount, primitives, solving).build(solving.reward);
}

Option option_to_reach(const Mdp& mdp, std::string name, std::span<const StateIndex> within,
                       std::span<const StateIndex> targets, double discount) {
  if (!(discount > 0 && discount < 1)) {
    detail::refuse("option '{}': the discount must be between 0 and 1, not {}", name, discount);
  }
  std::vector<bool> is_target(mdp.num_states());
  for (const StateIndex state : targets) {
    std::ignore = mdp.pairs_of(state);  // It checks the position.
    is_target[state] = true;
  }
  Option option{std::move(name), {within.begin(), within.end()}, {}};
  std::ranges::sort(option.initiation);
  const auto repeated = std::ranges::unique(option.initiation);
  option.initiation.erase(repeated.begin(), repeated.end());
  std::erase_if(option.initiation,
                [&](StateIndex state) { return mdp.is_terminal(state) || is_target[state]; });

  detail::Rows rows;
  for (const StateIndex state : option.initiation) {
    const auto [begin, end] = mdp.pairs_of(state);
    for (PairIndex pair = begin; pair < end; ++pair) {
      if (std::isinf(mdp.rewards()[pair])) continue;
      for (const Branch& branch : mdp.branches(pair)) {
        rows.add(state, mdp.model().action_at(state, pair - begin), branch.next_state,
                 branch.probability, is_target[branch.next_state] ? 1 : 0);
      }
    }
  }
  if (rows.states.empty() || targets.empty()) {
    detail::refuse("option '{}': it needs a target, and another state to start from", option.name);
  }
  option.policy = solve(rows.build(mdp.num_states(), {}), Discounted(discount)).policy;
  return option;
}

}  // namespace bellmanite::learn
