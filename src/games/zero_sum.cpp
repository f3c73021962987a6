#include "bellmanite/games/zero_sum.hpp"

#include "base/refuse.hpp"
#include "games/induced.hpp"
#include "games/minimax.hpp"
#include "games/stage_games.hpp"
#include "solvers/checks.hpp"

namespace bellmanite::games {
namespace {

using detail::Ending;
using detail::kInfinity;

class ZeroSumSolve {
 public:
  ZeroSumSolve(const Game& game, double discount, const Options& options)
      : game_(game.model()),
        discount_(discount),
        method_(options.method == Method::kAuto ? Method::kStrategyIteration : options.method),
        call_(options),
        horizon_(horizon_of(game_, discount, call_)),
        payoffs_(game_, 0, discount, call_),
        workers_(call_.team.size()),
        strategies_(game.uniform_strategies()),
        values_(game_.states()),
        backed_up_(game_.states()),
        magnitudes_(game_.states()),
        enclosure_(game_.states()) {}

  ZeroSumSolution run() {
    const Ending ending = iterate();
    game_.joint.transitions.confirm(call_.team);
    double scale = 0;
    for (StateIndex state = 0; game_.reward(0).facts.may_cancel() && state < game_.states(); ++state) {
      scale = std::max({scale, enclosure_.lower[state], -enclosure_.upper[state], magnitudes_[state]});
    }
    SolutionBase bounds{Discounted(discount_)};
    const std::optional<std::string> complaint =
        deliver(std::move(enclosure_), ending, scale, call_.tolerance,
                detail::places_in(game_.joint), call_.team, bounds);
    ZeroSumSolution solution{.values = std::move(bounds.values),
                             .lower = std::move(bounds.lower),
                             .upper = std::move(bounds.upper),
                             .error_bound = bounds.error_bound,
                             .strategies = std::move(strategies_),
                             .converged = bounds.converged,
                             .method = method_,
                             .iterations = call_.monitor.progress.iterations,
                             .seconds = call_.monitor.seconds()};
    if (complaint) throw AccuracyErrorOf(*complaint, std::move(solution));
    return solution;
  }

 private:
  struct Worker {
    MinimaxSolver solver;
    std::vector<double> matrix;
  };

  /// Sizes of T v - v. They only steer the solve; the bounds come from `prove`.
  struct Residual {
    /// The largest among the states where it is too large for the tolerance, and for rounding.
    double unsettled = 0;
    /// The residual that would do for the largest value.
    double coarse_goal = 0;
    bool near_floor = true;
  };

  Ending iterate() {
    Progress& progress = call_.monitor.progress;
    std::int64_t next_proof = INT64_MAX;
    while (true) {
      sweep();
      ++progress.iterations;
      Residual residual = measure();
      progress.error_bound = residual.unsettled * horizon_;
      progress.target = residual.coarse_goal * horizon_;
      // A value that tends to exactly 0 never settles, though the strategies may be right.
      if (next_proof == INT64_MAX && residual.unsettled <= residual.coarse_goal) {
        next_proof = 2 * progress.iterations;
      }
      const bool stuck = is_stuck(residual);
      const bool at_limit = call_.monitor.at_limit();
      if (residual.unsettled == 0 || stuck || at_limit || progress.iterations == next_proof) {
        if (progress.iterations == next_proof) next_proof *= 2;
        prove();
        if (enclosure_.is_within(call_.tolerance, call_.team)) return Ending::kWithinTolerance;
        if (at_limit || call_.monitor.out_of_time()) return Ending::kUserLimit;
        if (stuck) return residual.near_floor ? Ending::kRounding : Ending::kStalled;
        while (residual.unsettled == 0) {
          if ((demand_ /= 256) < detail::kRoundoff) return Ending::kRounding;
          residual = measure();
          record_ = kInfinity;
        }
      }
      if (method_ == Method::kShapley) {
        take_shapley_step();
      } else {
        improve_strategies(residual);
      }
    }
  }

  /// Solves every state's matrix game.
  void sweep() {
    payoffs_.set_values(values_);
    const std::int64_t grain = states_in_task(game_);
    call_.team.run((game_.states() + grain - 1) / grain, [&](std::int64_t task, int thread) {
      auto& [solver, matrix] = workers_[thread];
      solver.absolute_tolerance = demand_ * call_.tolerance.absolute / horizon_ / 16;
      solver.relative_tolerance = demand_ * call_.tolerance.relative / horizon_ / 16;
      if (thread == 0) {
        solver.interruption = [this] {
          call_.team.count_work(std::ssize(workers_[0].matrix));
          return false;
        };
      }
      const std::int64_t end = std::min<std::int64_t>((task + 1) * grain, game_.states());
      for (auto state = static_cast<StateIndex>(task * grain); state < end; ++state) {
        matrix.resize(game_.joint.num_pairs(state));
        if (matrix.empty()) continue;
        payoffs_.gather(state, matrix.data());
        const MinimaxValue found = solver.solve(matrix, strategy(0, state), strategy(1, state));
        backed_up_[state] = found.value;
        magnitudes_[state] = found.magnitude;
      }
    });
  }

  std::span<double> strategy(int player, StateIndex state) {
    return part_in(game_.choices[player], state, strategies_[player]);
  }

  [[nodiscard]] Residual measure() const {
    constexpr double kNoise = 64 * detail::kRoundoff;
    constexpr double kNearFloor = 256 * kNoise;
    const auto goal_at = [&](double size) { return demand_ * call_.tolerance.at(size) / horizon_ / 4; };
    const double largest = std::ranges::max(magnitudes_);
    const bool may_cancel = game_.reward(0).facts.may_cancel();
    Residual residual{.coarse_goal = std::max(goal_at(largest), kNoise * largest)};
    for (StateIndex state = 0; state < game_.states(); ++state) {
      const double change = std::abs(backed_up_[state] - values_[state]) - detail::kUnderflow;
      if (change <= goal_at(std::abs(backed_up_[state])) + kNoise * magnitudes_[state]) continue;
      residual.unsettled = std::max(residual.unsettled, change);
      residual.near_floor &= change <= kNearFloor * (may_cancel ? largest : magnitudes_[state]);
    }
    return residual;
  }

  bool is_stuck(const Residual& residual) {
    const bool improved = residual.unsettled < 0.9 * record_;
    if (improved) record_ = residual.unsettled;
    setbacks_ = improved ? 0 : setbacks_ + 1;
    // Either method gains a factor of the discount a step, after a rise by the horizon at most.
    double patience = 10 + (residual.near_floor ? 1 : 10 + 2 * std::log(horizon_)) * horizon_;
    if (method_ != Method::kShapley) {
      patience = residual.near_floor ? 4 : 2 * std::min(patience, 1000.0 + game_.states());
    }
    return static_cast<double>(setbacks_) > patience + (residual.near_floor ? 0 : game_.states());
  }

  /// Where all values rise, they go on rising by the least rise, discounted; and so for a fall.
  void take_shapley_step() {
    double least = kInfinity;
    double most = -kInfinity;
    for (StateIndex state = 0; state < game_.states(); ++state) {
      least = std::min(least, backed_up_[state] - values_[state]);
      most = std::max(most, backed_up_[state] - values_[state]);
    }
    const double sure = std::clamp(0.0, least, most) * (horizon_ - 1);
    for (StateIndex state = 0; state < game_.states(); ++state) {
      values_[state] = backed_up_[state] + sure;
    }
  }

  /// Evaluating both strategies is Newton's method (Pollatschek and Avi-Itzhak, 1969), which is
  /// quick but may cycle. So a run of it ends when it stops halving the residual, and gives way to
  /// a stint of safe steps (Hoffman and Karp, 1966). Those raise what the first player has secured,
  /// which no Newton step touches, and each shrinks its distance from the value by the discount.
  void improve_strategies(const Residual& residual) {
    constexpr int kPatience = 3;
    if (call_.monitor.progress.iterations == 1) spread_where_indifferent();
    SolveOptions accuracy = within_share(demand_ / 256);
    if (residual.unsettled > residual.coarse_goal) *accuracy.atol += residual.unsettled / 100;
    if (safe_steps_left_ == 0) {
      const bool halved = residual.unsettled < run_record_ / 2;
      if (halved) run_record_ = residual.unsettled;
      run_setbacks_ = halved ? 0 : run_setbacks_ + 1;
      if (run_setbacks_ <= kPatience) {
        const Mdp chain = induced_mdp(game_, strategies_, kNobody, 0, call_.team);
        values_ = call_.solve(chain, discount_, std::move(accuracy)).values;
        return;
      }
      safe_steps_left_ = stint_ *= 2;
      run_record_ = kInfinity;
    } else {
      // The values were the secured ones, so their backup is secured too.
      raise_secured(backed_up_);
    }
    --safe_steps_left_;
    raise_secured(best_response(1, std::move(accuracy)).lower);
    values_ = secured_;
  }

  void raise_secured(const std::vector<double>& lower) {
    secured_.resize(lower.size(), -kInfinity);
    for (std::size_t state = 0; state < lower.size(); ++state) {
      secured_[state] = std::max(secured_[state], lower[state]);
    }
  }

  /// Random play carries news of distant rewards to every state at once.
  void spread_where_indifferent() {
    std::vector<double>& matrix = workers_[0].matrix;
    for (StateIndex state = 0; state < game_.states(); ++state) {
      matrix.resize(game_.joint.num_pairs(state));
      payoffs_.gather(state, matrix.data());
      if (std::ranges::adjacent_find(matrix, std::not_equal_to()) != matrix.end()) continue;
      for (const std::span<double> own : {strategy(0, state), strategy(1, state)}) {
        for (double& probability : own) probability = 1 / static_cast<double>(own.size());
      }
    }
  }

  [[nodiscard]] SolveOptions within_share(double share) const {
    return {.rtol = share * call_.tolerance.relative,
            .atol = share * call_.tolerance.absolute,
            .initial_values = backed_up_};
  }

  /// In the first player's rewards, rounded in favour of the one who responds.
  Solution best_response(int player, SolveOptions accuracy) {
    accuracy.minimize = player == 1;
    const Rounding rounding = player == 1 ? Rounding::kDown : Rounding::kUp;
    return call_.solve(induced_mdp(game_, strategies_, player, 0, call_.team, rounding), discount_,
                       std::move(accuracy));
  }

  void prove() {
    Solution least = best_response(1, within_share(1.0 / 8));
    Solution most = best_response(0, within_share(1.0 / 8));
    enclosure_.lower = std::move(least.lower);
    enclosure_.upper = std::move(most.upper);
    for (StateIndex state = 0; state < game_.states(); ++state) {
      const double lower = enclosure_.lower[state];
      const double upper = enclosure_.upper[state];
      // The backup is usually far nearer than the bounds can show.
      const bool is_central = std::abs(backed_up_[state] - std::midpoint(lower, upper)) <=
                              call_.tolerance.within(lower, upper) - (upper - lower) / 2;
      enclosure_.values[state] = is_central ? std::clamp(backed_up_[state], lower, upper)
                                            : detail::Interval{lower, upper}.middle();
    }
  }

  const GameModel& game_;
  double discount_;
  Method method_;
  Call call_;
  double horizon_;
  StagePayoffs payoffs_;
  std::vector<Worker> workers_;
  Strategies strategies_;
  std::vector<double> values_;
  std::vector<double> backed_up_;
  std::vector<double> magnitudes_;
  detail::Enclosure enclosure_;

  /// The share of the tolerance that the residual is held to. It falls when a proof fails.
  double demand_ = 1;
  double record_ = kInfinity;
  std::int64_t setbacks_ = 0;

  std::vector<double> secured_;
  double run_record_ = kInfinity;
  int run_setbacks_ = 0;
  std::int64_t stint_ = 1;
  std::int64_t safe_steps_left_ = 0;
};

}  // namespace

ZeroSumSolution solve(const Game& game, double discount, const Options& options) {
  if (!game.is_zero_sum()) {
    detail::refuse("the game is not one of two players whose rewards sum to 0; use nash");
  }
  if (options.method == Method::kHomotopy) detail::refuse("the homotopy is a method of nash");
  return ZeroSumSolve(game, discount, options).run();
}

}  // namespace bellmanite::games
