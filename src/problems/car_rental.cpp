#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "bellmanite/problems.hpp"
#include "problems/pair_table.hpp"
#include "problems/parameters.hpp"
#include "problems/poisson.hpp"

namespace bellmanite::problems {
namespace {

/// One lot's day, given the cars that it has in the morning.
struct Day {
  double expected_rentals = 0;
  std::vector<double> evening_chances;
};

std::vector<Day> days_by_morning_cars(int max_cars, double mean_requests, double mean_returns) {
  check_non_negative("mean_requests", mean_requests);
  check_non_negative("mean_returns", mean_returns);
  std::vector<Day> days(max_cars + 1, {.evening_chances = std::vector<double>(max_cars + 1)});
  for (int morning = 0; morning <= max_cars; ++morning) {
    Day& day = days[morning];
    const std::vector<double> rentals = capped_poisson(mean_requests, morning);
    for (int rented = 0; rented <= morning; ++rented) {
      day.expected_rentals += rented * rentals[rented];
      const int left = morning - rented;
      const std::vector<double> returns = capped_poisson(mean_returns, max_cars - left);
      for (int evening = left; evening <= max_cars; ++evening) {
        day.evening_chances[evening] += rentals[rented] * returns[evening - left];
      }
    }
  }
  return days;
}

}  // namespace

Mdp car_rental(const CarRentalOptions& options) {
  constexpr int kLargestLot = 1000;
  const int max_cars = checked_count("max_cars", options.max_cars, 0, kLargestLot);
  const int max_move = checked_count("max_move", options.max_move, 0, kLargestLot);
  check_finite("rental_reward", options.rental_reward);
  check_finite("move_cost", options.move_cost);

  const StateIndex num_states = (max_cars + 1) * (max_cars + 1);
  const std::int64_t max_actions = 2 * std::min(max_move, max_cars) + 1;
  PairTable table(num_states, num_states * max_actions, num_states, RewardOn::kPair);
  const auto first_days =
      days_by_morning_cars(max_cars, options.mean_requests[0], options.mean_returns[0]);
  const auto second_days =
      days_by_morning_cars(max_cars, options.mean_requests[1], options.mean_returns[1]);

  std::vector<Label> states;
  for (StateIndex state = 0; state < num_states; ++state) {
    const int first_cars = state / (max_cars + 1);
    const int second_cars = state % (max_cars + 1);
    states.push_back({first_cars, second_cars});
    for (int move = -std::min(max_move, second_cars); move <= std::min(max_move, first_cars);
         ++move) {
      const Day& first = first_days[std::min(first_cars - move, max_cars)];
      const Day& second = second_days[std::min(second_cars + move, max_cars)];
      table.add_pair(state, move + max_move,
                     options.rental_reward * (first.expected_rentals + second.expected_rentals) -
                         options.move_cost * std::abs(move));
      StateIndex next_state = 0;
      for (const double first_chance : first.evening_chances) {
        for (const double second_chance : second.evening_chances) {
          table.add_outcome(next_state++, first_chance * second_chance);
        }
      }
    }
  }

  std::vector<Label> moves;
  for (int move = -max_move; move <= max_move; ++move) moves.emplace_back(move);
  return table.build(
      {.state_labels = Labels(std::move(states)), .action_labels = Labels(std::move(moves))});
}

}  // namespace bellmanite::problems
