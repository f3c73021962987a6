#include <cmath>
#include <numeric>

#include "base/normal.hpp"
#include "base/refuse.hpp"
#include "control/grid/closed_loop.hpp"
#include "control/hjb/feedback.hpp"

namespace bellmanite {
namespace detail::hjb {
namespace {

/// The problem's own process under a solution's feedback.
class ControlledProcess {
 public:
  ControlledProcess(const control::HjbSolution& solution, std::int64_t runs,
                    const control::HjbSimulationOptions& options)
      : solution_(solution),
        problem_(solution.problem),
        grid_(problem_.grid),
        start_time_(options.time),
        dynamics_(problem_) {
    RandomStream seeds(options.seed);
    for (std::int64_t run = 0; run < runs; ++run)
      runs_.push_back({RandomStream(seeds.bits()), options.regime});
  }

  ClosedLoop loop() {
    return {
        .controls = count_controls(problem_),
        .feedback = [this](const LiveRuns& now, auto inputs,
                           auto ends) { decide(now, inputs, ends); },
        .dynamics = [this](const LiveRuns& now, auto rates,
                           auto totals) { move(now, rates, totals); },
        .settle = [this](const LiveRuns& now, double step, auto next) { shake(now, step, next); }};
  }

  void complete(std::span<control::Trajectory> trajectories) {
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      trajectories[run].total += runs_[run].payoff;
      trajectories[run].regimes = std::move(runs_[run].history);
    }
  }

 private:
  struct Run {
    RandomStream random;
    std::int32_t regime;
    double payoff = 0;
    std::vector<std::int32_t> history{};
  };

  [[nodiscard]] double discount_at(double time) const {
    return std::exp(-problem_.discount_rate * (time - start_time_));
  }

  const Queries& queries_for(const LiveRuns& now) {
    queries_.time = problem_.horizon ? std::min(now.time, *problem_.horizon) : 0;
    queries_.states.assign(now.states.begin(), now.states.end());
    confine_batch(grid_, queries_.states);
    queries_.controls.assign(now.inputs.begin(), now.inputs.end());
    queries_.regimes.clear();
    for (const std::int64_t run : now.runs) queries_.regimes.push_back(runs_[run].regime);
    return queries_;
  }

  [[nodiscard]] bool is_absorbed(std::span<const double> state) const {
    for (int d = 0; d < grid_.dimensions(); ++d) {
      const control::Axis& axis = grid_.axes()[d];
      if (state[d] <= axis.low && boundary_at(problem_, d, 0) == Boundary::kAbsorbing) return true;
      if (state[d] >= axis.high && boundary_at(problem_, d, 1) == Boundary::kAbsorbing) return true;
    }
    return false;
  }

  void decide(const LiveRuns& now, std::span<double> inputs, std::span<std::uint8_t> ends) {
    const Queries& at = queries_for(now);
    const HjbBatch batch = at.batch();
    std::ranges::copy(feedback(solution_, at, team_), inputs.begin());
    const std::vector<double> in_target =
        ask_values(problem_, problem_.target, "the target", batch, Infinities::kAny);
    const bool is_last = problem_.horizon && now.time >= *problem_.horizon * (1 - 1e-12);
    std::vector<std::int64_t> exiting;
    std::vector<std::int64_t> stopping;
    std::vector<std::int64_t> expiring;
    std::vector<double> state(grid_.dimensions());
    for (std::int64_t i = 0; i < batch.size; ++i) {
      for (int d = 0; d < grid_.dimensions(); ++d) state[d] = at.states[d * batch.size + i];
      if (count_regimes(problem_) > 1) runs_[now.runs[i]].history.push_back(at.regimes[i]);
      if (in_target[i] != 0 || is_absorbed(state)) {
        exiting.push_back(i);
      } else if (problem_.stop_value && solution_.stops(state, at.regimes[i], at.time)) {
        stopping.push_back(i);
      } else if (is_last) {
        expiring.push_back(i);
      }
    }
    const auto pay = [&](std::span<const std::int64_t> wanted, const HjbRule& rule,
                         const char* name, bool ends_early) {
      const auto payoffs = ask_some(problem_, rule, name, batch, wanted, Infinities::kBad);
      for (const std::int64_t i : wanted) {
        // Between the points, stopping may not be on offer after all.
        if (std::isinf(payoffs[i]) && &rule == &problem_.stop_value) continue;
        runs_[now.runs[i]].payoff = discount_at(now.time) * payoffs[i];
        ends[i] = static_cast<std::uint8_t>(ends_early);
      }
    };
    pay(exiting, problem_.exit_value, "exit_value", true);
    pay(stopping, problem_.stop_value, "stop_value", true);
    pay(expiring, problem_.terminal_value, "terminal_value", false);
  }

  void move(const LiveRuns& now, std::span<double> rates, std::span<double> totals) {
    dynamics_.ask(queries_for(now).batch());
    std::ranges::copy(dynamics_.drift, rates.begin());
    const double discount = discount_at(now.time);
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i] = discount * dynamics_.running[i];
  }

  /// Noise, walls and switches.
  void shake(const LiveRuns& now, double step, std::span<double> next) {
    const std::int64_t count = std::ssize(now.runs);
    const int dimensions = grid_.dimensions();
    const int noises = problem_.noises;
    if (problem_.diffusion) dynamics_.ask(queries_for(now).batch());
    for (std::int64_t i = 0; i < count; ++i) {
      Run& run = runs_[now.runs[i]];
      std::array<double, kMaxDimensions> kicks{};
      for (int j = 0; problem_.diffusion && j < (noises > 0 ? noises : dimensions); ++j) {
        const double draw = std::sqrt(step) * draw_normal(run.random);
        const Motion motion = dynamics_.motion(i);
        if (noises == 0) kicks[j] = motion.noise(j) * draw;
        for (int d = 0; noises > 0 && d < dimensions; ++d)
          kicks[d] += motion.noise(d * noises + j) * draw;
      }
      for (int d = 0; d < dimensions; ++d) {
        double& x = next[d * count + i];
        x = grid_.axes()[d].periodic ? x + kicks[d] : held_in(d, grid_.confine(d, x) + kicks[d]);
      }
      if (count_regimes(problem_) > 1) switch_regime(step, run);
    }
  }

  [[nodiscard]] double held_in(int d, double x) const {
    const double inside = grid_.confine(d, x);
    const bool reflects = boundary_at(problem_, d, x > inside ? 1 : 0) == Boundary::kReflecting;
    return reflects ? grid_.confine(d, 2 * inside - x) : inside;
  }

  void switch_regime(double step, Run& run) const {
    std::vector<double> rates = problem_.switching[run.regime];
    rates[run.regime] = 0;
    std::partial_sum(rates.begin(), rates.end(), rates.begin());
    const double chance = -std::expm1(-rates.back() * step);
    const double draw = run.random.uniform();
    if (!(draw < chance)) return;
    const auto next =
        std::upper_bound(rates.begin(), rates.end() - 1, draw / chance * rates.back());
    run.regime = static_cast<std::int32_t>(next - rates.begin());
  }

  const control::HjbSolution& solution_;
  const HjbProblem& problem_;
  const Grid& grid_;
  double start_time_;
  Team team_{1};
  std::vector<Run> runs_;
  Queries queries_;
  Dynamics dynamics_;
};

}  // namespace
}  // namespace detail::hjb

std::vector<control::Trajectory> control::HjbSolution::simulate(
    std::span<const double> starts, const HjbSimulationOptions& options) const {
  using detail::refuse;
  constexpr double kDefaultSteps = 1000;
  const Grid& grid = problem.grid;
  detail::hjb::check_moment(problem, options.regime, options.time);
  const std::vector<double> batch = detail::hjb::batch_of_rows(grid, starts);
  for (std::size_t at = 0; at < starts.size(); at += grid.dimensions()) {
    const auto start = starts.subspan(at, grid.dimensions());
    if (!grid.contains(start)) refuse("the start {} is outside the grid", grid.describe(start));
  }
  if (!options.duration && !problem.horizon) refuse("without a horizon, give a duration");
  const double left = problem.horizon ? std::max(*problem.horizon - options.time, 0.0) : 0;
  const double duration = options.duration.value_or(left);
  if (problem.horizon && duration > left + 1e-12 * *problem.horizon) {
    refuse("the duration is {}, and only {} is left until the horizon", duration, left);
  }
  const double step = options.step.value_or(duration > 0 ? duration / kDefaultSteps : 1);

  const SolveOptions watched{.progress = options.progress};
  detail::Monitor monitor(watched);
  detail::hjb::ControlledProcess process(*this, std::ssize(starts) / grid.dimensions(), options);
  std::vector<Trajectory> runs =
      detail::follow(grid, process.loop(), batch, duration, step, monitor, options.time);
  process.complete(runs);
  return runs;
}

}  // namespace bellmanite
