#include <algorithm>

#include "bellmanite/problems.hpp"
#include "problems/pair_table.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::problems {

Mdp forest(const ForestOptions& options) {
  const StateIndex oldest = checked_count("num_states", options.num_states, 2) - 1;
  check_finite("wait_reward", options.wait_reward);
  check_finite("cut_reward", options.cut_reward);
  check_probability("fire_probability", options.fire_probability);

  constexpr ActionIndex kWait = 0;
  constexpr ActionIndex kCut = 1;
  PairTable table(options.num_states, 2 * options.num_states, 2, RewardOn::kPair);
  for (StateIndex age = 0; age <= oldest; ++age) {
    table.add_pair(age, kWait, age == oldest ? options.wait_reward : 0);
    table.add_outcome(0, options.fire_probability);
    table.add_outcome(std::min(age + 1, oldest), 1 - options.fire_probability);
    table.add_pair(age, kCut, age == oldest ? options.cut_reward : std::min(age, 1));
    table.add_outcome(0, 1);
  }
  return table.build({.action_labels = Labels({Label("wait"), Label("cut")})});
}

}  // namespace bellmanite::problems
