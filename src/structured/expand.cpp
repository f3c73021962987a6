#include "structured/expand.hpp"

#include "base/buffer.hpp"
#include "base/random.hpp"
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

Paths::Pair pair_at(const Structure& structure, std::span<const ActionIndex> policy,
                    std::int64_t index) {
  if (!policy.empty()) return {static_cast<StateIndex>(index), policy[index]};
  return {static_cast<StateIndex>(index / structure.num_actions()),
          static_cast<ActionIndex>(index % structure.num_actions())};
}

}  // namespace

Expansion::Expansion(const Structure& structure, std::span<const ActionIndex> policy)
    : structure_(structure),
      policy_(policy),
      pairs_(std::int64_t{structure.num_states()} *
             (policy.empty() ? structure.num_actions() : 1)) {
  if (!policy.empty()) structure.check_policy(policy);
  std::vector<Paths::Pair> sample(std::min<std::int64_t>(pairs_, 32));
  RandomStream random(0);
  for (Paths::Pair& pair : sample) {
    pair = pair_at(structure, policy, static_cast<std::int64_t>(random.bits() % pairs_));
  }
  for (const Paths::Row& row : Paths(structure).rows(sample)) {
    mean_length_ += static_cast<double>(row.size()) / static_cast<double>(sample.size());
  }
}

double Expansion::bytes() const {
  // The pieces, the whole as it grows, and the model.
  constexpr double kBytesForEntry = 72;
  return kBytesForEntry * (1 + mean_length_) * static_cast<double>(pairs_);
}

Mdp Expansion::run(Team& team) const {
  constexpr double kEntriesInPiece = 1 << 15;
  require_memory(bytes(), "the flat model");
  const auto grain = static_cast<std::int64_t>(1 + kEntriesInPiece / (1 + mean_length_));
  const Piece table = team.sum(pairs_, grain, [&](std::int64_t begin, std::int64_t end) {
    std::vector<Paths::Pair> pairs;
    pairs.reserve(end - begin);
    for (std::int64_t index = begin; index < end; ++index)
      pairs.push_back(pair_at(structure_, policy_, index));
    const std::vector<Paths::Row> rows = Paths(structure_).rows(pairs);
    Piece piece;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (!rows[i].empty()) piece.add(pairs[i], rows[i]);
    }
    return piece;
  });
  StateIndex states = 0;
  for (const StateIndex state : table.states) states += static_cast<StateIndex>(state == states);
  if (states < structure_.num_states()) {
    policy_.empty() ? structure_.refuse_state(states)
                    : structure_.refuse_action(states, policy_[states]);
  }
  ModelOptions options{.action_labels = Labels::range(structure_.num_actions()),
                       .threads = team.size()};
  if (structure_.start) {
    options.start.resize(states);
    options.start[*structure_.start] = 1;
  }
  return Mdp::from_pairs({.num_states = states,
                          .states = std::span(table.states),
                          .actions = std::span(table.actions),
                          .rewards = {{table.rewards, RewardOn::kTransition}},
                          .row_starts = std::span(table.starts),
                          .next_states = std::span(table.next_states),
                          .probabilities = table.probabilities},
                         options);
}

}  // namespace bellmanite::detail::structured

namespace bellmanite {

Mdp StructuredModel::expand(const DeterministicPolicy& policy, const SolveOptions& options) const {
  detail::Monitor monitor(options);
  detail::Team team(options.threads, &monitor);
  return detail::structured::Expansion(*structure_, policy).run(team);
}

}  // namespace bellmanite
