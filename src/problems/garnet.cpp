#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/random.hpp"
#include "bellmanite/problems.hpp"
#include "problems/pair_table.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::problems {

Mdp garnet(const GarnetOptions& options) {
  const StateIndex num_states = checked_count("num_states", options.num_states, 1);
  const ActionIndex num_actions = checked_count("num_actions", options.num_actions, 1);
  const int branching = checked_count("branching", options.branching, 1, num_states);

  PairTable table(num_states, options.num_states * num_actions, branching, RewardOn::kPair);
  detail::RandomStream random(options.seed);
  std::vector<StateIndex> deck(num_states);
  std::iota(deck.begin(), deck.end(), 0);
  // The gaps between sorted uniform cuts of [0, 1] are uniform on the simplex, and need no
  // logarithm, whose last digit would depend on the platform.
  std::vector<double> cuts(branching + 1);
  cuts.back() = 1;

  for (StateIndex state = 0; state < num_states; ++state) {
    for (ActionIndex action = 0; action < num_actions; ++action) {
      table.add_pair(state, action, random.uniform());
      for (int i = 0; i < branching; ++i) {
        std::swap(deck[i], deck[i + random.below(num_states - i)]);
      }
      std::sort(deck.begin(), deck.begin() + branching);
      for (int i = 1; i < branching; ++i) cuts[i] = random.uniform();
      std::ranges::sort(cuts);
      for (int i = 0; i < branching; ++i) table.add_outcome(deck[i], cuts[i + 1] - cuts[i]);
    }
  }
  return table.build({});
}

}  // namespace bellmanite::problems
