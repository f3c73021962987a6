// A structured model as a flat table.

#include "base/buffer.hpp"
#include "base/random.hpp"
#include "base/refuse.hpp"
#include "structured/paths.hpp"

namespace bellmanite::detail::structured {
namespace {

/// Some pairs' rows, without the forbidden ones.
struct Piece {
  std::vector<StateIndex> states;
  std::vector<ActionIndex> actions;
  std::vector<std::int64_t> starts{0};
  std::vector<StateIndex> next_states;
  std::vector<double> probabilities;
  std::vector<double> rewards;

  void add(Paths::Pair pair, const Paths::Row& row) {
    states.push_back(pair.state);
    actions.push_back(pair.action);
    for (const Branch& branch : row) {
      next_states.push_back(branch.next_state);
      probabilities.push_back(branch.probability);
      rewards.push_back(branch.reward);
    }
    starts.push_back(std::ssize(next_states));
  }

  void operator+=(const Piece& other) {
    const auto append = [](auto& to, const auto& from) {
      to.insert(to.end(), from.begin(), from.end());
    };
    for (const std::int64_t end : std::span(other.starts).subspan(1)) {
      starts.push_back(std::ssize(next_states) + end);
    }
    append(states, other.states);
    append(actions, other.actions);
    append(next_states, other.next_states);
    append(probabilities, other.probabilities);
    append(rewards, other.rewards);
  }
};

class Expansion {
 public:
  Expansion(const Structure& structure, const DeterministicPolicy& policy)
      : structure_(structure),
        policy_(policy),
        size_(std::int64_t{structure.num_states()} *
              (policy.empty() ? structure.num_actions() : 1)) {
    if (!policy.empty()) structure.check_policy(policy);
  }

  Piece run(Team& team) const {
    constexpr double kEntriesInPiece = 1 << 16;
    // The pieces, the whole as it grows, and the model.
    constexpr double kBytesForEntry = 72;
    const double length = 1 + mean_length();
    require_memory(kBytesForEntry * length * static_cast<double>(size_), "the flat model");
    const auto grain = static_cast<std::int64_t>(1 + kEntriesInPiece / length / 2);
    Piece whole = team.sum(size_, grain, [&](std::int64_t begin, std::int64_t end) {
      std::vector<Paths::Pair> pairs;
      for (std::int64_t index = begin; index < end; ++index) pairs.push_back(pair_at(index));
      const std::vector<Paths::Row> rows = Paths(structure_).rows(pairs);
      Piece piece;
      for (std::size_t i = 0; i < pairs.size(); ++i) {
        if (!rows[i].empty()) piece.add(pairs[i], rows[i]);
      }
      return piece;
    });
    StateIndex next = 0;
    for (const StateIndex state : whole.states) next += static_cast<StateIndex>(state == next);
    if (next == structure_.num_states()) return whole;
    if (policy_.empty()) {
      refuse("{}: every action is forbidden, or may lead to something that is",
             structure_.place(next));
    }
    refuse("{}: the policy takes an action that is forbidden",
           structure_.place(next, policy_[next]));
  }

 private:
  [[nodiscard]] Paths::Pair pair_at(std::int64_t index) const {
    if (!policy_.empty()) return {static_cast<StateIndex>(index), policy_[index]};
    return {static_cast<StateIndex>(index / structure_.num_actions()),
            static_cast<ActionIndex>(index % structure_.num_actions())};
  }

  [[nodiscard]] double mean_length() const {
    std::vector<Paths::Pair> pairs(std::min<std::int64_t>(size_, 32));
    RandomStream random(0);
    for (Paths::Pair& pair : pairs)
      pair = pair_at(static_cast<std::int64_t>(random.bits() % size_));
    double sum = 0;
    for (const Paths::Row& row : Paths(structure_).rows(pairs))
      sum += static_cast<double>(row.size());
    return sum / static_cast<double>(pairs.size());
  }

  const Structure& structure_;
  const DeterministicPolicy& policy_;
  std::int64_t size_;
};

}  // namespace
}  // namespace bellmanite::detail::structured

namespace bellmanite {

Mdp StructuredModel::expand(const DeterministicPolicy& policy, const SolveOptions& options) const {
  detail::Monitor monitor(options);
  detail::Team team(options.threads, &monitor);
  const auto table = detail::structured::Expansion(*structure_, policy).run(team);
  ModelOptions settings{.action_labels = Labels::range(num_actions()), .threads = options.threads};
  if (start()) {
    settings.start.resize(num_states());
    settings.start[*start()] = 1;
  }
  return Mdp::from_pairs({.num_states = num_states(),
                          .states = std::span(table.states),
                          .actions = std::span(table.actions),
                          .rewards = {{table.rewards, RewardOn::kTransition}},
                          .row_starts = std::span(table.starts),
                          .next_states = std::span(table.next_states),
                          .probabilities = table.probabilities},
                         settings);
}

}  // namespace bellmanite
