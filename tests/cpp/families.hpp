#pragma once

// Seeded models, each with the structure that some fast path looks for.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "base/random.hpp"
#include "bellmanite/policy.hpp"
#include "oracle.hpp"
#include "plain_model.hpp"

namespace bellmanite::tests {

using detail::RandomStream;

inline void normalize(Choice& choice) {
  const auto sum = static_cast<double>(oracle::mass(choice));
  for (auto& [next, probability] : choice.outcomes) probability /= sum;
}

inline Choice random_choice(int states, int length, RandomStream& random) {
  Choice choice{.reward = random.uniform(), .outcomes = {}};
  while (std::ssize(choice.outcomes) < length) {
    choice.outcomes[random.below(states)] = 0.01 + random.uniform();
  }
  normalize(choice);
  return choice;
}

struct RandomShape {
  int states;
  int actions;
  int shortest_row;
  int longest_row;
};

/// No two rows are alike, and every chain mixes at once.
inline PlainModel random_model(const RandomShape& shape, std::uint64_t seed = 1) {
  RandomStream random(seed);
  PlainModel model(shape.states);
  for (std::vector<Choice>& choices : model) {
    for (int action = 0; action < shape.actions; ++action) {
      const int extra = random.below(shape.longest_row - shape.shortest_row + 1);
      choices.push_back(random_choice(shape.states, shape.shortest_row + extra, random));
    }
  }
  return model;
}

/// Stock is ordered and then meets a demand below `demands`. All rows but the first few are one
/// shape, and many pairs share a row.
inline PlainModel inventory(int states, int orders, int demands) {
  PlainModel model(states);
  for (int stock = 0; stock < states; ++stock) {
    for (int order = 0; order < orders && stock + order < states; ++order) {
      Choice& choice = model[stock].emplace_back();
      choice.reward = std::min(stock + order, demands) - 0.01 * stock - (order > 0 ? 2 : 0);
      for (int demand = 0; demand < demands; ++demand) {
        choice.outcomes[std::max(stock + order - demand, 0)] += 1.0 / demands;
      }
    }
  }
  return model;
}

/// A walk on a line that the actions can barely steer. It diffuses.
inline PlainModel random_walk(int states) {
  PlainModel model(states);
  for (int state = 0; state < states; ++state) {
    for (const double up : {0.5, 0.4999, 0.5001}) {
      Choice& choice = model[state].emplace_back();
      choice.reward = 2 + std::sin(9.0 * state / states) - (up == 0.5 ? 0 : 0.01);
      choice.outcomes[std::min(state + 1, states - 1)] += up;
      choice.outcomes[std::max(state - 1, 0)] += 1 - up;
    }
  }
  return model;
}

/// The same on a square, with half of the moves going sideways.
inline PlainModel plane_walk(int side) {
  const int states = side * side;
  PlainModel model(states);
  for (int state = 0; state < states; ++state) {
    for (const double up : {0.25, 0.2499, 0.2501}) {
      Choice& choice = model[state].emplace_back();
      choice.reward = 2 + std::sin(9.0 * state / states) - (up == 0.25 ? 0 : 0.01);
      choice.outcomes[state + side < states ? state + side : state] += up;
      choice.outcomes[state >= side ? state - side : state] += 0.5 - up;
      choice.outcomes[state % side < side - 1 ? state + 1 : state] += 0.25;
      choice.outcomes[state % side > 0 ? state - 1 : state] += 0.25;
    }
  }
  return model;
}

/// A machine wears at a rate of its age's own until it is replaced. It drifts.
inline PlainModel replacement(int states) {
  RandomStream random(2);
  PlainModel model(states);
  for (int age = 0; age < states; ++age) {
    const double wear = 0.5 + 0.4 * random.uniform();
    if (age + 1 < states) {
      model[age].push_back({-1 - 1.0 * age / states, {{age, 1 - wear}, {age + 1, wear}}});
    }
    model[age].push_back({-0.3 * states, {{0, 1.0}}});
  }
  return model;
}

/// A slippery corridor of `width` lanes, whose last cell is a goal without actions.
inline PlainModel corridor(int length, int width, double step_reward, double goal_reward) {
  const int goal = length * width - 1;
  PlainModel model(goal + 1);
  for (int cell = 0; cell < goal; ++cell) {
    for (const int move : {-width, -1, 1, width}) {
      const int to = cell + move;
      const bool blocked =
          to < 0 || to > goal || (to / width != cell / width && to % width != cell % width);
      Choice& choice = model[cell].emplace_back();
      choice.reward = step_reward + (to == goal && !blocked ? goal_reward : 0);
      choice.outcomes[blocked ? cell : to] += 0.75;
      choice.outcomes[cell] += 0.25;
    }
  }
  return model;
}

/// A square with a goal in the middle, where each state's one move heads for the goal and often
/// slips sideways. It drifts from all sides, through noise.
inline PlainModel funnel(int side) {
  PlainModel model(static_cast<std::size_t>(side) * side);
  const auto cell = [&](int y, int x) {
    return std::clamp(y, 0, side - 1) * side + std::clamp(x, 0, side - 1);
  };
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const int down = side / 2 - y;
      const int right = side / 2 - x;
      if (down == 0 && right == 0) continue;
      const int dy = std::abs(down) > std::abs(right) ? std::clamp(down, -1, 1) : 0;
      const int dx = dy == 0 ? std::clamp(right, -1, 1) : 0;
      Choice& choice = model[cell(y, x)].emplace_back();
      choice.reward = -1;
      choice.outcomes[cell(y + dy, x + dx)] += 0.5;
      choice.outcomes[cell(y + dx, x + dy)] += 0.25;
      choice.outcomes[cell(y - dx, x - dy)] += 0.25;
    }
  }
  return model;
}

inline PlainModel with_terminal_states(PlainModel model, std::size_t every) {
  for (std::size_t state = every / 2; state < model.size(); state += every) model[state].clear();
  return model;
}

/// Rules out about a third of the actions, the first ones too, but never a state's last.
inline PlainModel with_unavailable_actions(PlainModel model) {
  RandomStream random(3);
  for (std::vector<Choice>& choices : model) {
    for (std::size_t action = 0; action + 1 < choices.size(); ++action) {
      if (random.below(3) == 0) choices[action].reward = -kInf;
    }
  }
  return model;
}

/// Makes outcomes up to 10^13 times less likely, so that many states almost never leave.
inline PlainModel with_rare_outcomes(PlainModel model, RandomStream& random) {
  for (std::vector<Choice>& choices : model) {
    for (Choice& choice : choices) {
      for (auto& [next, probability] : choice.outcomes) {
        probability *= std::pow(10, -random.below(14));
      }
      normalize(choice);
    }
  }
  return model;
}

/// reward = scale * reward + shift.
inline PlainModel with_rewards(PlainModel model, double scale, double shift) {
  for (std::vector<Choice>& choices : model) {
    for (Choice& choice : choices) choice.reward = scale * choice.reward + shift;
  }
  return model;
}

/// The new number of each state.
inline std::vector<StateIndex> random_numbering(std::size_t states) {
  RandomStream random(4);
  std::vector<StateIndex> numbers(states);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (auto left = static_cast<int>(states); left > 1; --left) {
    std::swap(numbers[left - 1], numbers[random.below(left)]);
  }
  return numbers;
}

inline PlainModel renumbered(const PlainModel& model, const std::vector<StateIndex>& numbers) {
  PlainModel out(model.size());
  for (std::size_t state = 0; state < model.size(); ++state) {
    for (const Choice& choice : model[state]) {
      Choice& moved = out[numbers[state]].emplace_back();
      moved.reward = choice.reward;
      for (const auto& [next, probability] : choice.outcomes) {
        moved.outcomes[numbers[next]] = probability;
      }
    }
  }
  return out;
}

inline std::vector<double> random_values(std::size_t size, std::uint64_t seed) {
  RandomStream random(seed);
  std::vector<double> values(size);
  for (double& value : values) value = 20 * random.uniform() - 10;
  return values;
}

inline DeterministicPolicy random_policy(const PlainModel& model, std::uint64_t seed) {
  RandomStream random(seed);
  DeterministicPolicy policy;
  for (const std::vector<Choice>& choices : model) {
    ActionIndex action = choices.empty() ? kNoAction : random.below(std::ssize(choices));
    while (action != kNoAction && choices[action].reward == -kInf) ++action;
    policy.push_back(action);
  }
  return policy;
}

/// One stochastic policy, in the library's form and in the oracle's.
struct Mixture {
  Mixture(const PlainModel& model, std::uint64_t seed) {
    RandomStream random(seed);
    for (const std::vector<Choice>& choices : model) {
      std::vector<oracle::Real>& own = weights.emplace_back();
      for (const Choice& choice : choices) {
        own.push_back(choice.reward == -kInf ? 0 : 0.01 + random.uniform());
      }
      const oracle::Real rough_sum = std::reduce(own.begin(), own.end());
      for (oracle::Real& weight : own) {
        weight = policy.pair_probabilities.emplace_back(weight / rough_sum);
      }
      const oracle::Real sum = std::reduce(own.begin(), own.end());
      for (oracle::Real& weight : own) weight /= sum;
    }
  }

  StochasticPolicy policy;
  oracle::Weights weights;
};

}  // namespace bellmanite::tests
