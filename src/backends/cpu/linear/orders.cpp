#include "backends/cpu/linear/orders.hpp"

#include <algorithm>
#include <numeric>

#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

StateIndex likeliest_move(const Transitions& rows, StateIndex state) {
  StateIndex found = state;
  double largest = 0;
  rows.for_each(state, [&](StateIndex next, double probability) {
    if (next == state || probability <= largest) return;
    found = next;
    largest = probability;
  });
  return found;
}

}  // namespace

bool numbering_follows_flow(const Transitions& rows) {
  constexpr std::int64_t kWalks = 31;
  constexpr int kSteps = 6;
  int kept_direction = 0;
  int turned = 0;
  for (std::int64_t walk = 0; walk < kWalks; ++walk) {
    auto first = static_cast<StateIndex>(walk * rows.num_states / kWalks);
    StateIndex second = likeliest_move(rows, first);
    for (int step = 0; step < kSteps; ++step) {
      const StateIndex third = likeliest_move(rows, second);
      if (third == second || third == first) break;
      ++((first < second) == (second < third) ? kept_direction : turned);
      first = std::exchange(second, third);
    }
  }
  return strategy::numbering_follows_flow(kept_direction, turned);
}

std::vector<StateIndex> upstream_states(const Transitions& rows) {
  Buffer<StateIndex> sources(rows.num_states, 0);
  for (StateIndex state = 0; state < rows.num_states; ++state) {
    rows.for_each(state, [&](StateIndex next, double) {
      sources[next] += static_cast<StateIndex>(next != state);
    });
  }
  std::vector<StateIndex> order;
  order.reserve(rows.num_states);
  for (StateIndex state = 0; state < rows.num_states; ++state) {
    if (sources[state] == 0) order.push_back(state);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    rows.for_each(order[done], [&](StateIndex next, double) {
      if (--sources[next] == 0) order.push_back(next);
    });
  }
  return order;
}

std::vector<StateIndex> depth_first_order(const Transitions& rows, Monitor& monitor,
                                          std::vector<StateIndex> order) {
  order.reserve(rows.num_states);
  Buffer<bool> entered(rows.num_states, false);
  for (const StateIndex state : order) entered[state] = true;
  // States to enter, and the complements of those to leave.
  std::vector<StateIndex> stack;
  for (StateIndex root = 0; root < rows.num_states; ++root) {
    if (entered[root]) continue;
    for (stack.push_back(root); !stack.empty();) {
      const StateIndex state = stack.back();
      stack.pop_back();
      if (state < 0) {
        order.push_back(~state);
      } else if (!std::exchange(entered[state], true)) {
        stack.push_back(~state);
        // The likeliest move is followed first, so that a rarer one closes the cycle.
        double likeliest = 0;
        rows.for_each(state, [&](StateIndex next, double probability) {
          if (entered[next]) return;
          stack.push_back(next);
          if (probability < likeliest) std::swap(stack.back(), stack[stack.size() - 2]);
          likeliest = std::max(likeliest, probability);
        });
        monitor.count_work(rows.longest_row);
      }
    }
  }
  return order;
}

std::vector<StateIndex> downstream_order(const Transitions& rows, Team& team) {
  std::vector<StateIndex> moves(rows.num_states);
  team.split(rows.num_states, rows.grain(), [&](std::int64_t begin, std::int64_t end) {
    for (auto state = static_cast<StateIndex>(begin); state < end; ++state) {
      moves[state] = likeliest_move(rows, state);
    }
  });
  constexpr StateIndex kUnseen = -2;
  constexpr StateIndex kOnPath = -1;
  Buffer<StateIndex> depths(rows.num_states, kUnseen);
  std::vector<StateIndex> path;
  for (StateIndex first = 0; first < rows.num_states; ++first) {
    StateIndex state = first;
    for (; depths[state] == kUnseen; state = moves[state]) {
      depths[state] = kOnPath;
      path.push_back(state);
    }
    for (StateIndex depth = depths[state]; !path.empty(); path.pop_back()) {
      depths[path.back()] = ++depth;
    }
  }
  const StateIndex deepest = std::ranges::max(depths);
  std::vector<StateIndex> places(deepest + std::size_t{2});
  for (const StateIndex depth : depths) ++places[deepest - depth + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  std::vector<StateIndex> order = std::move(moves);
  for (StateIndex state = 0; state < rows.num_states; ++state) {
    order[places[deepest - depths[state]]++] = state;
  }
  return order;
}

std::vector<StateIndex> value_order(std::span<const double> values) {
  std::vector<std::pair<double, StateIndex>> ranked(values.size());
  for (StateIndex state = 0; state < std::ssize(values); ++state)
    ranked[state] = {-values[state], state};
  std::ranges::sort(ranked);
  std::vector<StateIndex> order(values.size());
  std::ranges::transform(ranked, order.begin(), &std::pair<double, StateIndex>::second);
  return order;
}

}  // namespace bellmanite::detail
