#include <algorithm>

#include "base/monitor.hpp"
#include "bellmanite/search/judging.hpp"
#include "search/checks.hpp"
#include "search/live_game.hpp"

namespace bellmanite::search {

ActionIndex detail::checked_choice(const Player& player, std::span<const double> state,
                                   std::span<const ActionIndex> actions) {
  const ActionIndex action = player(state);
  if (std::ranges::find(actions, action) == actions.end()) {
    refuse("the player chose action {}, which is not available in that state", action);
  }
  return action;
}

std::vector<double> play(const Game& game, std::span<const Player> players,
                         const MatchOptions& options) {
  const Rules& rules = game.rules();
  if (std::ssize(players) != rules.players) {
    detail::refuse("the number of players is {}, and the game is for {}", players.size(),
                   rules.players);
  }
  const std::int64_t limit = options.max_episode_steps.value_or(
      rules.max_episode_steps > 0 ? rules.max_episode_steps : detail::usual_longest(game));
  detail::check_between("episodes", static_cast<double>(options.episodes), 0, 1e8);
  detail::check_between("max_episode_steps", static_cast<double>(limit), 1, 1e18);
  detail::check_between("discount", options.discount, 0, 1);
  const SolveOptions watching{.progress = options.progress};
  detail::Monitor monitor(watching);
  monitor.progress.total_iterations = options.episodes;
  std::vector<double> returns(options.episodes);
  std::vector<double> state(rules.state_size);
  std::vector<ActionIndex> room(rules.num_actions);
  for (std::int64_t episode = 0; episode < options.episodes; ++episode) {
    monitor.progress.iterations = episode;
    // The players' draws leave those of the game alone, so that all players meet the same luck.
    Random luck(options.seed, 2 * episode);
    Random whim(options.seed, 2 * episode + 1);
    const std::int32_t first_side = episode % rules.players == 0 ? 1 : -1;
    game.start(state, luck);
    double weight = 1;
    for (std::int64_t step = 0; step < limit; ++step, weight *= options.discount) {
      const std::span<ActionIndex> actions = detail::available(game, state, room);
      if (actions.empty()) break;
      const std::int32_t sign = detail::side_of(game, state) * first_side;
      const Player& player = players[sign > 0 ? 0 : 1];
      const ActionIndex action =
          player ? detail::checked_choice(player, state, actions) : detail::any_of(actions, whim);
      const Transition made = detail::checked_advance(game, state, action, luck);
      returns[episode] += weight * sign * made.reward;
      player ? monitor.poll() : monitor.count_work(100);
      if (made.terminated || detail::LiveGame::was_cut_short(game)) break;
    }
  }
  return returns;
}

}  // namespace bellmanite::search
