#include "bellmanite/games/zero_sum.hpp"

#include "base/refuse.hpp"
#include "games/induced.hpp"
#include "games/lookahead.hpp"
#include "games/minimax.hpp"
#include "games/stage_games.hpp"
#include "solvers/checks.hpp"

namespace bellmanite::games {
namespace {

using detail::Ending;
using detail::kInfinity;

/// What rounding leaves of a residual, beside the terms of a state's value; at best and at worst.
constexpr double kNoise = 64 * detail::kRoundoff;
constexpr double kNearFloor = 256 * kNoise;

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
        enclosure_(game_.states()),
        floors_(game_.states()) {}

  ZeroSumSolution run() {
    const Ending ending = iterate();
    game_.joint.transitions.confirm(call_.team);
    double scale = 0;
    for (StateIndex state = 0; game_.reward(0).facts.may_cancel() && state < game_.states();
         ++state) {
      scale =
          std::max({scale, enclosure_.lower[state], -enclosure_.upper[state], magnitudes_[state]});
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
        const bool floors_are_new = find_floors();
        if (misses_only_by_cancelling()) return Ending::kRounding;
        if (floors_are_new) {
          // The noise in large values may have hidden the progress of small ones.
          residual = measure();
          record_ = kInfinity;
        } else if (stuck) {
          return residual.near_floor ? Ending::kRounding : Ending::kStalled;
        }
        while (residual.unsettled == 0) {
          demand_ /= 256;
          if (demand_ < detail::kRoundoff) return Ending::kRounding;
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
      solver.interruption = [this, thread] {
        return call_.must_stop(thread, std::ssize(workers_[thread].matrix));
      };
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
    const auto goal_at = [&](double size) {
      return demand_ * call_.tolerance.at(size) / 4 / horizon_;
    };
    const double largest = std::ranges::max(magnitudes_);
    const bool may_cancel = game_.reward(0).facts.may_cancel();
    Residual residual{.coarse_goal = std::max(goal_at(largest), kNoise * largest)};
    for (StateIndex state = 0; state < game_.states(); ++state) {
      const double change = std::abs(backed_up_[state] - values_[state]) - detail::kUnderflow;
      const double noise = kNoise * magnitudes_[state] + floors_[state] / horizon_;
      if (change <= goal_at(std::abs(backed_up_[state])) + noise) continue;
      residual.unsettled = std::max(residual.unsettled, change);
      residual.near_floor &= change <= kNearFloor * (may_cancel ? largest : magnitudes_[state]);
    }
    return residual;
  }

  /// A state's floor is the rounding of all terms that play meets from there on, so it owes nothing
  /// to states that it does not reach. Says whether any floor is new.
  bool find_floors() {
    if (!call_.tolerance.forgives_cancellation || !game_.reward(0).facts.may_cancel()) return false;
    const Mdp chain = induced_chain(game_, strategies_, magnitudes_, call_.team);
    const std::vector<double> terms = call_.solve(chain, discount_, {.rtol = 0.1}).values;
    bool is_new = false;
    for (StateIndex state = 0; state < game_.states(); ++state) {
      is_new |= floors_[state] == 0 && kNoise * terms[state] > 0;
      if (kNoise * terms[state] > 0) floors_[state] = kNoise * terms[state];
    }
    return is_new;
  }

  [[nodiscard]] bool misses_only_by_cancelling() const {
    for (StateIndex state = 0; state < game_.states(); ++state) {
      const double asked = call_.tolerance.within(enclosure_.lower[state], enclosure_.upper[state]);
      if (!(enclosure_.error(state) <= asked + 16 * floors_[state])) return false;
    }
    return true;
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

  /// Evaluating both strategies is Newton's method (Pollatschek and Avi-Itzhak, 1969). With a
  /// shorter lookahead, whose discount is d, the step is v += (I - d P)^-1 (T v - v).
  void improve_strategies(const Residual& residual) {
    constexpr std::int64_t kPatience = 16;
    if (call_.monitor.progress.iterations == 1) spread_where_indifferent();
    if (setbacks_ > 0 && setbacks_ % kPatience == 0) return squeeze(residual);
    std::vector<double> change(game_.states());
    std::ranges::transform(backed_up_, values_, change.begin(), std::minus());
    if (residual.unsettled <= residual.coarse_goal) {
      lookahead_.lengthen();
    } else {
      lookahead_.adapt(change);
    }
    std::vector<double> foreseen(game_.states());
    std::vector<double> step;
    if (lookahead_.is_full()) {
      const Mdp chain = induced_mdp(game_, strategies_, kNobody, 0, call_.team, Rounding::kDown);
      step = std::exchange(values_, call_.solve(chain, discount_, accuracy_for(residual)).values);
      std::ranges::transform(values_, step, step.begin(), std::minus());
    } else {
      const Mdp chain = induced_chain(game_, strategies_, change, call_.team);
      step = call_.solve(chain, lookahead_.discount(), {.atol = residual.unsettled / 10}).values;
      for (StateIndex state = 0; state < game_.states(); ++state) {
        values_[state] += step[state];
        foreseen[state] = (discount_ / lookahead_.discount() - 1) * (step[state] - change[state]);
      }
    }
    lookahead_.expect(change, step, std::move(foreseen));
  }

  /// Steps like those may cycle, so when the residual stops falling they are hemmed in. Each player
  /// has secured some values. A best response to the strategy that is optimal for those takes them
  /// nearer the game's by at least the discount (Hoffman and Karp, 1966).
  void squeeze(const Residual& residual) {
    std::vector<double> estimate = values_;
    for (const int player : {0, 1}) secure(player, residual);
    for (const int player : {0, 1}) {
      values_ = secured_[player];
      sweep();
      raise_secured(player, backed_up_);
      secure(player, residual);
    }
    for (StateIndex state = 0; state < game_.states(); ++state) {
      values_[state] = std::min(std::max(estimate[state], secured_[0][state]), secured_[1][state]);
    }
    lookahead_.forget();
  }

  void secure(int player, const Residual& residual) {
    const Solution response = best_response(1 - player, accuracy_for(residual));
    raise_secured(player, player == 0 ? response.lower : response.upper);
  }

  void raise_secured(int player, const std::vector<double>& values) {
    std::vector<double>& own = secured_[player];
    if (own.empty()) own = values;
    for (StateIndex state = 0; state < game_.states(); ++state) {
      own[state] =
          player == 0 ? std::max(own[state], values[state]) : std::min(own[state], values[state]);
    }
  }

  [[nodiscard]] SolveOptions accuracy_for(const Residual& residual) const {
    SolveOptions accuracy = within_share(demand_ / 256);
    if (residual.unsettled > residual.coarse_goal) *accuracy.atol += residual.unsettled / 100;
    return accuracy;
  }

  /// Random play carries news of distant rewards to every state at once.
  void spread_where_indifferent() {
    std::vector<double>& matrix = workers_[0].matrix;
    for (StateIndex state = 0; state < game_.states(); ++state) {
      matrix.resize(game_.joint.num_pairs(state));
      payoffs_.gather(state, matrix.data());
      if (!is_flat(matrix)) continue;
      for (const int player : {0, 1}) make_uniform(strategy(player, state));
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
  /// The error that rounding may leave in each state, once a proof has fallen short.
  std::vector<double> floors_;

  /// The share of the tolerance that the residual is held to. It falls when a proof fails.
  double demand_ = 1;
  double record_ = kInfinity;
  std::int64_t setbacks_ = 0;

  Lookahead lookahead_{horizon_};
  std::array<std::vector<double>, 2> secured_;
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
