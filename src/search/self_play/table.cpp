#include "search/self_play/table.hpp"

#include <algorithm>

#include "search/live_game.hpp"

namespace bellmanite::search::detail {
namespace {

ActionIndex draw_action(std::span<const float> shares, ActionIndex otherwise, Random& random) {
  double left = random.uniform();
  for (ActionIndex action = 0; action < std::ssize(shares); ++action) {
    left -= std::max(shares[action], 0.0F);
    if (left < 0) return action;
  }
  return otherwise;
}

}  // namespace

TreeOptions tree_options_of(const Settings& settings) {
  return {.discount = *settings.discount,
          .minimize = settings.minimize,
          .exploration = settings.exploration};
}

Table::Table(const Game& game, const Design& design, const Brain& brain, const Settings& settings,
             std::int32_t first, std::int32_t count)
    : game_(game),
      settings_(settings),
      needs_alternation_(design.needs_alternation()),
      first_(first),
      guide_(design.guide(brain, count)),
      room_(game.rules().num_actions) {
  TreeOptions options = tree_options_of(settings);
  options.noise = settings.noise;
  options.max_bytes /= settings.games;
  trees_.assign(count, Tree(guide_->world(), options));
}

void Table::play(std::int64_t steps, Standing& standing, Round& round,
                 const std::function<bool()>& goes_on) {
  const std::size_t size = game_.rules().state_size;
  const std::span<double> states =
      std::span(standing.states).subspan(first_ * size, trees_.size() * size);
  const auto state = [&](std::size_t seat) { return states.subspan(seat * size, size); };
  for (std::size_t seat = 0; seat < trees_.size(); ++seat) {
    // Odd streams are those of the moves, and even ones those of the updates.
    trees_[seat].random = Random(settings_.seed, 2 * (steps + first_ + seat) + 1);
    if (standing.elapsed[first_ + seat] == 0) begin_episode(state(seat), trees_[seat].random);
  }
  std::ranges::copy(states, &round.states[first_ * size]);

  const std::span<const double> roots = guide_->roots(states);
  const std::size_t root_size = roots.size() / trees_.size();
  for (std::size_t seat = 0; seat < trees_.size(); ++seat) {
    const std::span<ActionIndex> actions = available(game_, state(seat), room_);
    if (actions.empty()) refuse("an episode begins in a state where no action is available");
    trees_[seat].reset(roots.subspan(seat * root_size, root_size), actions);
  }
  while (advance_trees(trees_, settings_.simulations, 1, *guide_, leaves_)) {
    if (!goes_on()) return;
  }

  for (std::size_t seat = 0; seat < trees_.size(); ++seat) {
    const std::size_t index = first_ + seat;
    const std::span policy = std::span(round.policies).subspan(index * room_.size(), room_.size());
    trees_[seat].write_policy(policy);
    round.moves[index] = move(trees_[seat], policy, state(seat), standing.elapsed[index]);
  }
}

void Table::begin_episode(std::span<double> state, Random& random) {
  if (random.uniform() < *settings_.exploring_starts) {
    game_.scatter(state, random);
  } else {
    game_.start(state, random);
  }
}

PlayedMove Table::move(Tree& tree, std::span<const float> policy, std::span<double> state,
                       std::int64_t& elapsed) {
  const Plan plan = tree.verdict();
  PlayedMove made{.value = plan.value,
                  .action = draw_action(policy, plan.action, tree.random),
                  .side = side_of(game_, state)};
  made.stands_alone = plan.proven || made.action != plan.action;
  const Transition step = checked_advance(game_, state, made.action, tree.random);
  made.reward = step.reward;
  if (step.terminated || available(game_, state, room_).empty()) {
    made.event = learn::Event::kTerminated;
  } else if (needs_alternation_ && side_of(game_, state) == made.side) {
    refuse("MuZero's model takes the players to alternate, and here one moves twice in a row");
  } else if (++elapsed == *settings_.max_episode_steps || LiveGame::was_cut_short(game_)) {
    made.event = learn::Event::kTruncated;
  }
  if (made.event != learn::Event::kMoved) {
    elapsed = 0;
    std::ranges::fill(state, 0);
  }
  return made;
}

}  // namespace bellmanite::search::detail
