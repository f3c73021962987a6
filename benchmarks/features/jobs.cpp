// The main jobs of `./dev bench features`, through the public headers.
//
//     jobs                        lists them
//     jobs NAME SIZE MODEL.drn    prints the least seconds of one, by the clock and of the
//     processor

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <fstream>
#include <iostream>
#include <sstream>

#include "bellmanite/bellmanite.hpp"

namespace {

using namespace bellmanite;

struct Given {
  [[nodiscard]] Mdp model() const { return read_drn({"model", text}).build(); }
  [[nodiscard]] Solution best() const { return solve(model(), Discounted(0.99)); }

  std::int64_t size;
  std::string text;
};

using Job = std::function<void()>;
/// Does what is not timed.
using Preparation = std::function<Job(const Given&)>;

Preparation solving(const Criterion& criterion) {
  return [=](const Given& given) { return [=, mdp = given.model()] { solve(mdp, criterion); }; };
}

Preparation on_best(const std::function<void(const Solution&)>& job) {
  return [=](const Given& given) { return [=, best = given.best()] { job(best); }; };
}

Job from_pairs(const Given& given) {
  return [held = given.model().to_arrays(), size = given.size] {
    Mdp::from_pairs({.num_states = size,
                     .states = held.states,
                     .actions = held.actions,
                     .rewards = {{held.rewards[0].values, held.rewards[0].on}},
                     .row_starts = held.row_starts,
                     .next_states = held.next_states,
                     .probabilities = held.probabilities});
  };
}

void explain(const Solution& best) {
  for (StateIndex state = 0; state < 100; ++state) std::ignore = best.explain(state);
}

std::map<std::string, Preparation> jobs() {
  return {
      {"from_pairs", from_pairs},
      {"problems.garnet",
       [](const Given& given) { return [&] { problems::garnet({.num_states = given.size}); }; }},
      {"read drn", [](const Given& given) { return [&] { std::ignore = given.model(); }; }},
      {"write drn", on_best([](const Solution& best) {
         std::ofstream file("out.drn");
         write_drn(best.mdp, [&](std::string_view piece) { file << piece; });
       })},
      {"solve, Discounted", solving(Discounted(0.99))},
      {"solve, Discounted, grid", solving(Discounted(0.99))},
      {"solve, FiniteHorizon", solving(FiniteHorizon(50))},
      {"solve, Total", solving(Total())},
      {"solve, Reach", solving(Reach{"goal"})},
      {"solve, Average", solving(Average())},
      {"evaluate",
       on_best([](const Solution& best) { evaluate(best.mdp, best.policy, best.criterion); })},
      {"optimality_backup",
       on_best([](const Solution& best) { optimality_backup(best.mdp, best.values, 0.99); })},
      {"100 explain", on_best(explain)},
      {"q", on_best([](const Solution& best) { std::ignore = best.q(); })},
      {"simulate",
       on_best([](const Solution& best) { simulate(best.mdp, best.policy, best.criterion); })},
      {"occupancy",
       on_best([](const Solution& best) { occupancy(best.mdp, best.policy, best.criterion); })},
      {"stationary_distribution",
       on_best([](const Solution& best) { stationary_distribution(best.mdp, best.policy); })},
      {"sweep_discounts", on_best([](const Solution& best) { sweep_discounts(best.mdp); })},
      {"solve_soft", on_best([](const Solution& best) { economics::solve_soft(best.mdp, 0.99); })},
      {"q_learning, by states",
       on_best([](const Solution& best) { learn::q_learning(best.mdp, {}, {.steps = 100'000}); })},
  };
}

/// By the same rule as for Python.
void print_least_times(const Job& job) {
  using Clock = std::chrono::steady_clock;
  double least = HUGE_VAL;
  double least_used = HUGE_VAL;
  double spent = 0;
  for (int run = 0; run < 5 && spent < (run == 1 ? 0.3 : 0.1); ++run) {
    const std::clock_t used = std::clock();
    const Clock::time_point start = Clock::now();
    job();
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    least_used = std::min(least_used, static_cast<double>(std::clock() - used) / CLOCKS_PER_SEC);
    least = std::min(least, seconds);
    spent += seconds;
  }
  std::cout << least << ' ' << least_used << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    for (const auto& entry : jobs()) std::cout << entry.first << '\n';
    return 0;
  }
  std::ostringstream text;
  text << std::ifstream(argv[3]).rdbuf();
  const Given given{std::stoll(argv[2]), text.str()};
  print_least_times(jobs().at(argv[1])(given));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
