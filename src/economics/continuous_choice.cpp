// Every point's search takes its steps at the same time, so that the reward is asked for in
// batches.

#include <cmath>
#include <numbers>

#include "base/refuse.hpp"
#include "base/rounding.hpp"
#include "economics/domain.hpp"
#include "solvers/checks.hpp"

namespace bellmanite::economics {
namespace {

using namespace detail;

/// The best choice so far at one point, and the range that is still searched around it.
struct Bracket {
  double left = 0;
  double right = 0;
  double choice = 0;
  double reward = -kInfinity;
  double q = -kInfinity;

  [[nodiscard]] double golden_probe() const {
    constexpr double kShare = 2 - std::numbers::phi;
    return choice + kShare * ((right - choice > choice - left ? right : left) - choice);
  }
};

class ContinuousSolve {
 public:
  ContinuousSolve(const ContinuousProblem& problem, const GridOptions& options)
      : problem_(problem),
        options_(options),
        settings_(checked_settings(problem.discount, options)),
        context_(settings_),
        domain_(problem.domain),
        size_(domain_.points.size()),
        lowest_(size_, domain_.grid.front()),
        highest_(size_, domain_.grid.back()),
        expected_(size_),
        trials_(size_),
        rewards_(size_),
        brackets_(size_) {
    if (!problem.reward) refuse("the problem has no rule for the reward");
    if (problem.lowest) lowest_ = domain_.points.ask(problem.lowest, "lowest");
    if (problem.highest) highest_ = domain_.points.ask(problem.highest, "highest");
    for (std::int64_t point = 0; point < size_; ++point) {
      lowest_[point] = std::max(lowest_[point], domain_.grid.front());
      highest_[point] = std::min(highest_[point], domain_.grid.back());
      if (lowest_[point] > highest_[point]) {
        refuse("{}: within the grid, the next state must be at least {} and at most {}",
               domain_.points.place(point), lowest_[point], highest_[point]);
      }
    }
  }

  GridSolution run() && {
    constexpr std::int64_t kMostIterations = 1000;
    Progress& progress = context_.monitor.progress;
    solution_.values.resize(size_);
    while (true) {
      domain_.expect(solution_.values, 0, std::ssize(domain_.grid), expected_);
      search();
      const double change = adopt_choices();
      solution_.iterations = ++progress.iterations;
      solution_.converged = solution_.residual <= options_.tolerance;
      if (solution_.converged || context_.monitor.at_limit()) break;
      if (!options_.max_iterations && progress.iterations == kMostIterations + size_) {
        refuse("the values still change by {:.2g} of the largest; allow more with tolerance",
               solution_.residual);
      }
      evaluate_policy(change * 1e-4);
    }
    solution_.seconds = context_.monitor.seconds();
    return std::move(solution_);
  }

 private:
  /// Tries choose(point) at every point. If `narrow`, the worse of two choices bounds the range.
  template <typename Choose>
  void try_choices(bool narrow, const Choose& choose) {
    for (std::int64_t point = 0; point < size_; ++point) trials_[point] = choose(point);
    problem_.reward(domain_.points.state, domain_.points.shock, trials_, rewards_);
    context_.team.split(size_, kLightGrain / 8, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t point = begin; point < end; ++point) consider(point, narrow);
    });
    context_.monitor.poll();
  }

  void consider(std::int64_t point, bool narrow) {
    double other = trials_[point];
    const double reward = rewards_[point];
    if (!(reward < kInfinity)) {
      refuse("{}, next state {:.9g}: the reward is {}; use -inf, or limits, to rule a choice out",
             domain_.points.place(point), other, reward);
    }
    const double future =
        Cell(domain_.grid, other).of(expected_, domain_.shocks, point % domain_.shocks);
    const double q = reward + problem_.discount * future;
    Bracket& best = brackets_[point];
    if (q > best.q) {
      std::swap(best.choice, other);
      best.reward = reward;
      best.q = q;
    }
    if (narrow && other != best.choice) (other < best.choice ? best.left : best.right) = other;
  }

  void search() {
    // They cut a range to 1e-11 of itself.
    constexpr int kGoldenSteps = 54;
    const double gaps = options_.samples - 1;
    std::ranges::fill(brackets_, Bracket{});
    for (int sample = 0; sample < options_.samples; ++sample) {
      try_choices(false, [&, share = sample / gaps](std::int64_t point) {
        return std::lerp(lowest_[point], highest_[point], share);
      });
    }
    // With the last choice among the samples no policy is worse than the last, so they cannot
    // cycle.
    if (!solution_.next.empty()) {
      try_choices(false, [&](std::int64_t point) { return solution_.next[point]; });
    }
    for (std::int64_t point = 0; point < size_; ++point) {
      Bracket& best = brackets_[point];
      if (best.q == -kInfinity) {
        refuse("{}: none of {} samples of the next state from {} to {} has a finite reward",
               domain_.points.place(point), options_.samples, lowest_[point], highest_[point]);
      }
      const double spacing = (highest_[point] - lowest_[point]) / gaps;
      best.left = std::max(best.choice - spacing, lowest_[point]);
      best.right = std::min(best.choice + spacing, highest_[point]);
    }
    for (int step = 0; step < kGoldenSteps; ++step) {
      try_choices(true, [&](std::int64_t point) { return brackets_[point].golden_probe(); });
    }
  }

  /// Returns the largest change of a value.
  double adopt_choices() {
    solution_.next.resize(size_);
    solution_.rewards.resize(size_);
    double change = 0;
    double largest = 0;
    for (std::int64_t point = 0; point < size_; ++point) {
      const Bracket& best = brackets_[point];
      change = std::max(change, std::abs(best.q - solution_.values[point]));
      largest = std::max({largest, std::abs(best.q), std::abs(solution_.values[point])});
      solution_.values[point] = best.q;
      solution_.next[point] = best.choice;
      solution_.rewards[point] = best.reward;
    }
    check_finite(largest / (1 - problem_.discount));
    solution_.residual = change == 0 ? 0 : change / largest;
    return change;
  }

  /// Linear interpolation is an expectation, so a policy is a Markov chain on the grid.
  void evaluate_policy(double residual) {
    const Mdp chain =
        lottery_chain(problem_.domain, solution_.next, solution_.rewards, options_.threads);
    const std::unique_ptr<Operator> op =
        make_operator(equation_for(chain.model(), {}, false, problem_.discount), context_);
    std::ranges::copy(solution_.values, op->values().begin());
    op->policy_backup();
    op->evaluate({.residual = residual});
    std::ranges::copy(op->values(), solution_.values.begin());
  }

  const ContinuousProblem& problem_;
  const GridOptions& options_;
  SolveOptions settings_;
  Context context_;
  CheckedDomain domain_;
  std::int64_t size_;
  std::vector<double> lowest_;
  std::vector<double> highest_;
  std::vector<double> expected_;
  std::vector<double> trials_;
  std::vector<double> rewards_;
  std::vector<Bracket> brackets_;
  GridSolution solution_;
};

}  // namespace

GridSolution solve_continuous(const ContinuousProblem& problem, const GridOptions& options) {
  return ContinuousSolve(problem, options).run();
}

}  // namespace bellmanite::economics
