#include <algorithm>
#include <utility>
#include <vector>

#include "bellmanite/problems.hpp"
#include "problems/pair_table.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::problems {

Mdp gambler(const GamblerOptions& options) {
  const StateIndex goal = checked_count("goal", options.goal, 2);
  check_probability("win_probability", options.win_probability);

  PairTable table(goal + 1, options.goal * options.goal / 4, 2, RewardOn::kTransition);
  for (StateIndex capital = 1; capital < goal; ++capital) {
    for (int stake = 1; stake <= std::min(capital, goal - capital); ++stake) {
      table.add_pair(capital, stake - 1);
      table.add_outcome(capital - stake, 1 - options.win_probability);
      table.add_outcome(capital + stake, options.win_probability, capital + stake == goal ? 1 : 0);
    }
  }

  std::vector<Label> stakes;
  for (int stake = 1; stake <= goal / 2; ++stake) stakes.emplace_back(stake);
  return table.build({.action_labels = Labels(std::move(stakes)),
                      .state_sets = {{"ruin", {0}}, {"goal", {goal}}}});
}

}  // namespace bellmanite::problems
