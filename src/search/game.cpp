#include "bellmanite/search/game.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/random.hpp"
#include "search/checks.hpp"

namespace bellmanite::search {
namespace detail {
namespace {

bool is_permutation_of_range(std::vector<std::int32_t> entries, std::int32_t size) {
  std::vector<std::int32_t> range(size);
  std::iota(range.begin(), range.end(), 0);
  std::ranges::sort(entries);
  return entries == range;
}

}  // namespace

void check_state(const Game& game, std::span<const double> state) {
  if (std::ssize(state) != game.rules().state_size) {
    refuse("a state of this game is {} numbers, not {}", game.rules().state_size, state.size());
  }
  if (!std::ranges::all_of(state, [](double number) { return std::isfinite(number); }) ||
      !game.admits(state)) {
    refuse("these numbers are not a state of this game");
  }
}

std::uint64_t hash_of(std::span<const double> state) {
  std::uint64_t hash = 0;
  // Adding 0 makes -0 into 0, which it equals.
  for (const double number : state) {
    hash = RandomStream(hash ^ std::bit_cast<std::uint64_t>(number + 0.0)).bits();
  }
  return hash;
}

}  // namespace detail

Game::Game(Rules rules) : rules_(std::move(rules)) {
  using detail::check_between;
  constexpr double kMost = 1 << 20;
  check_between("the number of actions", rules_.num_actions, 1, kMost);
  check_between("the size of a state", rules_.state_size, 1, kMost);
  check_between("the number of players", rules_.players, 1, 2);
  check_between("largest_return", rules_.largest_return.value_or(1), 1e-100, 1e100);
  check_between("max_episode_steps", static_cast<double>(rules_.max_episode_steps), 0, 1e18);
  if (rules_.shape.empty()) rules_.shape = {rules_.state_size};
  observation_size_ = static_cast<std::int32_t>(learn::Spaces{.shape = rules_.shape}.size());
  check_between("the size of an observation", observation_size_, 1, kMost);
  for (const Symmetry& symmetry : rules_.symmetries) {
    if (!detail::is_permutation_of_range(symmetry.entries, observation_size_) ||
        !detail::is_permutation_of_range(symmetry.actions, rules_.num_actions)) {
      detail::refuse("a symmetry must permute the {} entries of an observation, and the {} actions",
                     observation_size_, rules_.num_actions);
    }
  }
}

std::int32_t Game::player(std::span<const double> /*state*/) const {
  if (rules_.players > 1) detail::refuse("a game of two players must override player()");
  return 0;
}

void Game::observe(std::span<const double> state, std::span<float> inputs) const {
  if (inputs.size() != state.size()) detail::refuse("a game with a shape must override observe()");
  std::ranges::transform(state, inputs.begin(), [](double it) { return static_cast<float>(it); });
}

double Game::rollout(std::span<double> state, double discount, std::int64_t steps,
                     Random& random) const {
  std::vector<ActionIndex> room(rules_.num_actions);
  double earned = 0;
  for (double weight = detail::side_of(*this, state); steps > 0; --steps, weight *= discount) {
    const std::span<ActionIndex> open = detail::available(*this, state, room);
    if (open.empty()) break;
    const double side = detail::side_of(*this, state);
    const Transition made =
        detail::checked_advance(*this, state, detail::any_of(open, random), random);
    earned += weight * side * made.reward;
    if (made.terminated) break;
  }
  return earned;
}

void Game::scatter(std::span<double> state, Random& random) const {
  std::vector<ActionIndex> room(rules_.num_actions);
  start(state, random);
  std::vector<double> at(state.begin(), state.end());
  for (std::int32_t seen = 1; seen <= detail::kUsualLongestEpisode; ++seen) {
    const std::span<ActionIndex> open = detail::available(*this, at, room);
    if (open.empty()) return;
    if (random.below(seen) == 0) std::ranges::copy(at, state.begin());
    if (detail::checked_advance(*this, at, detail::any_of(open, random), random).terminated) return;
  }
}

std::vector<double> start_of(const Game& game, std::uint64_t seed) {
  std::vector<double> state(game.rules().state_size);
  Random random(seed);
  game.start(state, random);
  return state;
}

std::vector<ActionIndex> actions_in(const Game& game, std::span<const double> state) {
  detail::check_state(game, state);
  std::vector<ActionIndex> open(game.rules().num_actions);
  open.resize(detail::available(game, state, open).size());
  std::ranges::sort(open);
  return open;
}

Transition take(const Game& game, std::span<double> state, ActionIndex action, std::uint64_t seed) {
  if (!std::ranges::binary_search(actions_in(game, state), action)) {
    detail::refuse("action {} is not available in this state", action);
  }
  Random random(seed);
  return detail::checked_advance(game, state, action, random);
}

}  // namespace bellmanite::search
