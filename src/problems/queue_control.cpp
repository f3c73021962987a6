#include <algorithm>
#include <array>
#include <numeric>

#include "base/refuse.hpp"
#include "bellmanite/operations_problems.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::problems {

StructuredModel queue_control(const QueueControlOptions& options) {
  constexpr std::int32_t kMostClasses = 8;
  const std::size_t classes = checked_count("the number of arrival_rates",
                                            std::ssize(options.arrival_rates), 1, kMostClasses);
  check_each("arrival_rates", options.arrival_rates, classes, check_non_negative);
  check_each("service_rates", options.service_rates, classes, check_positive);
  check_each("holding_costs", options.holding_costs, classes, check_non_negative);
  check_each("admission_rewards", options.admission_rewards, classes, check_finite);
  const std::int32_t capacity = checked_count("capacity", options.capacity, 1, 10'000'000);
  const double fastest = std::ranges::max(options.service_rates);
  const double clock =
      std::accumulate(options.arrival_rates.begin(), options.arrival_rates.end(), fastest);

  StructuredBuilder builder;
  std::vector<Variable> queues;
  for (std::size_t i = 1; i <= classes; ++i) {
    queues.push_back(builder.state(fmt::format("queue_{}", i), Domain::integers(0, capacity)));
  }
  builder.start(std::vector<double>(classes));
  const Variable serve = builder.choice("serve", Domain::integers(1, std::ssize(queues)));
  std::vector<Variable> admit;
  for (std::size_t i = 1; i <= classes; ++i) {
    admit.push_back(builder.choice(fmt::format("admit_{}", i), Domain::integers(0, 1)));
  }
  std::vector<Variable> reads = queues;
  reads.push_back(serve);
  reads.insert(reads.end(), admit.begin(), admit.end());

  const auto tick = [=](const Point& at, Outcomes& out) {
    std::array<double, kMostClasses> storage{};
    const auto lengths = std::span(storage).first(classes);
    double earning = 0;
    for (std::size_t i = 0; i < classes; ++i) {
      lengths[i] = at[queues[i]];
      if (lengths[i] + at[admit[i]] > capacity) return;
      earning += at[admit[i]] * options.arrival_rates[i] * options.admission_rewards[i] -
                 lengths[i] * options.holding_costs[i];
    }
    const auto move = [&](std::size_t queue, double change, double rate) {
      lengths[queue] += change;
      out.add(rate / clock, earning, lengths);
      lengths[queue] -= change;
    };
    for (std::size_t i = 0; i < classes; ++i) move(i, at[admit[i]], options.arrival_rates[i]);
    const std::size_t served = at.position(serve);
    move(served, lengths[served] > 0 ? -1 : 0, options.service_rates[served]);
    move(served, 0, fastest - options.service_rates[served]);
  };
  builder.stage({.name = "tick", .reads = reads, .writes = queues}, tick);
  return builder.build();
}

}  // namespace bellmanite::problems
