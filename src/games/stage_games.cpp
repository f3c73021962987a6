#include "games/stage_games.hpp"

#include "backends/cpu/cpu_operator.hpp"
#include "base/refuse.hpp"
#include "solvers/checks.hpp"

namespace bellmanite::games {

StagePayoffs::StagePayoffs(const GameModel& game, int player, double discount, Call& call)
    : game_(game),
      op_(detail::make_cpu_operator({game.joint, game.reward(player).expected,
                                     game.reward(player).facts, game.sign(player), discount},
                                    call.context)),
      q_(game.joint.num_pairs()) {}

void StagePayoffs::set_values(std::span<const double> values) {
  constexpr double kLargest = 1e305;
  std::ranges::copy(values, op_->values().begin());
  op_->q_values(q_);
  if (std::ranges::all_of(q_, [](double q) { return std::abs(q) < kLargest; })) return;
  op_->confirm_model();
  detail::refuse("the values grow past {}, near the largest double; scale the rewards down",
                 kLargest);
}

std::int64_t states_in_task(const GameModel& game) {
  constexpr std::int64_t kCellsInTask = 2048;
  return 1 + kCellsInTask * game.states() / (game.joint.num_pairs() + 1);
}

double horizon_of(const GameModel& game, double discount, Call& call) {
  detail::check_discount(discount);
  if (discount < 1) return 1 / (1 - discount);
  const ModelArrays held = game.mdp.to_arrays();
  const std::vector<double> ones(held.states.size(), 1);
  const Mdp clock = Mdp::from_pairs({.num_states = game.states(),
                                     .states = std::span(held.states),
                                     .actions = std::span(held.actions),
                                     .rewards = {{.values = ones}},
                                     .row_starts = std::span(held.row_starts),
                                     .next_states = std::span(held.next_states),
                                     .probabilities = held.probabilities},
                                    held.options);
  const std::vector<double> steps = call.solve(clock, 1, {.rtol = 0.1}).values;
  const auto longest = std::ranges::max_element(steps);
  if (std::isinf(*longest)) {
    detail::refuse(
        "{}: the players can keep the game going for ever, so the discount must be below 1",
        game.joint.place(longest - steps.begin()));
  }
  return std::max(1.0, *longest);
}

}  // namespace bellmanite::games
