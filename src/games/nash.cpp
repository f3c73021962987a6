#include <numeric>
#include <utility>

#include "base/random.hpp"
#include "base/refuse.hpp"
#include "bellmanite/games/equilibrium.hpp"
#include "bellmanite/games/zero_sum.hpp"
#include "games/deviations.hpp"
#include "games/game_path.hpp"
#include "games/induced.hpp"

namespace bellmanite::games {
namespace {

constexpr std::int64_t kLargestHomotopy = 2048;

class NashSearch {
 public:
  NashSearch(const Game& game, const std::vector<double>& discounts, const Options& options)
      : whole_(game),
        game_(game.model()),
        options_(options),
        call_(options),
        patience_(game_, discounts, call_),
        random_(options.seed),
        workers_(call_.team.size()),
        strategies_(game.uniform_strategies()),
        values_(game_.players(), std::vector<double>(game_.states())),
        largest_values_(game_.players()),
        starts_afresh_(game_.states(), 1) {
    for (int player = 0; player < game_.players(); ++player) {
      payoffs_.emplace_back(game_, player, patience_.discounts[player], call_);
    }
  }

  Profile run() {
    const bool by_path_alone = options_.method == Method::kHomotopy;
    if (by_path_alone && !fits_homotopy()) {
      detail::refuse("states times players is {}, and the homotopy takes {} at most", order(),
                     kLargestHomotopy);
    }
    if (!by_path_alone && game_.is_zero_sum && patience_.discounts[0] == patience_.discounts[1]) {
      solve_as_zero_sum();
    } else {
      // The lengths of paths have a heavy tail, so a fresh start often beats going on.
      constexpr int kAttempts = 7;
      for (int attempt = 0; attempt < kAttempts; ++attempt) {
        if (!by_path_alone && iterate(attempt)) break;
        if (!by_path_alone && !may_follow_path()) break;
        if (follow_path(std::int64_t{1000} << attempt)) break;
      }
    }
    if (!found_) prove();
    Profile& profile = found_->profile;
    profile.converged = !found_->deviation;
    profile.method = method_;
    if (profile.converged || call_.monitor.at_limit()) return std::move(profile);
    const char* advice = fits_homotopy()
                             ? "try another seed, or allow more with atol or rtol"
                             : "try another seed; the game is too large for the homotopy";
    throw AccuracyErrorOf("no equilibrium was found. " + *found_->deviation + "; " + advice,
                          std::move(profile));
  }

 private:
  struct Worker {
    StageEquations stage;
    PathFollower follower;
    std::vector<double> x;
    std::vector<double> sizes;
  };

  /// How far the strategies were from equilibria of the states' games.
  struct Regret {
    /// As a multiple of the goal.
    double excess = 0;
    std::int64_t states = 0;

    void operator+=(const Regret& other) {
      excess = std::max(excess, other.excess);
      states += other.states;
    }
  };

  [[nodiscard]] std::int64_t order() const {
    return std::int64_t{game_.states()} * game_.players();
  }
  [[nodiscard]] bool fits_homotopy() const { return order() <= kLargestHomotopy; }
  [[nodiscard]] bool may_follow_path() const {
    return options_.method == Method::kAuto && fits_homotopy();
  }

  /// Says whether the search is over.
  bool prove() {
    found_ = assess(game_, strategies_, patience_, call_);
    return !found_->deviation || call_.monitor.at_limit();
  }

  void solve_as_zero_sum() {
    Options finer = options_;
    finer.rtol = demand_ * call_.tolerance.relative;
    finer.atol = demand_ * call_.tolerance.absolute;
    const auto adopt = [&](const ZeroSumSolution& solution) {
      strategies_ = solution.strategies;
      call_.monitor.progress.iterations = solution.iterations;
    };
    try {
      adopt(solve(whole_, patience_.discounts[0], finer));
    } catch (const AccuracyErrorOf<ZeroSumSolution>& error) {
      adopt(error.solution());
    }
  }

  /// Uneven weights lead to a wider range of equilibria.
  void draw_weights(bool uneven) {
    weights_ = strategies_;
    for (int player = 0; player < game_.players(); ++player) {
      for (StateIndex state = 0; state < game_.states(); ++state) {
        const auto own = part_in(game_.choices[player], state, weights_[player]);
        for (double& weight : own) weight = std::pow(0.5 + random_.uniform(), uneven ? 8 : 1);
        const double total = std::reduce(own.begin(), own.end());
        for (double& weight : own) weight /= total;
      }
    }
  }

  /// The regret in one step that a state may keep.
  [[nodiscard]] double goal(int player, double value) const {
    const double largest = largest_values_[player];
    const double size = call_.tolerance.forgives_cancellation ? largest : std::abs(value);
    return demand_ * call_.tolerance.at(size) / patience_.horizon + 32 * detail::kRoundoff * size +
           detail::kUnderflow;
  }

  /// Moves the values a share of the way to those of the strategies. These are found to `roughness`
  /// times the goal, or if that is 0, well within it.
  void update_values(double share, double roughness) {
    for (int player = 0; player < game_.players(); ++player) {
      std::vector<double>& values = values_[player];
      SolveOptions accuracy{
          .rtol = demand_ * call_.tolerance.relative / 16,
          .atol = goal(player, 0) / 16 + roughness * goal(player, largest_values_[player]),
          .initial_values = values};
      const Solution worth =
          call_.solve(induced_mdp(game_, strategies_, kNobody, player, call_.team),
                      patience_.discounts[player], std::move(accuracy));
      largest_values_[player] = 0;
      for (StateIndex state = 0; state < game_.states(); ++state) {
        values[state] = std::lerp(values[state], worth.values[state], share);
        largest_values_[player] = std::max(largest_values_[player], std::abs(values[state]));
      }
    }
  }

  [[nodiscard]] bool is_indifferent(StageEquations& stage) const {
    for (int player = 0; player < game_.players(); ++player) {
      if (!is_flat(stage.payoffs(player))) return false;
    }
    return true;
  }

  /// A state keeps its strategies while they are an equilibrium, and else moves to the nearest one
  /// that Newton's method finds. Only then does it start afresh, so that few states jump.
  Regret improve_state(StateIndex state, Worker& worker, const std::function<bool()>& stop) {
    auto& [stage, follower, x, sizes] = worker;
    stage.enter(game_, state, weights_);
    for (int player = 0; player < game_.players(); ++player) {
      payoffs_[player].gather(state, stage.payoffs(player).data());
    }
    stage.play(strategies_);
    double excess = 0;
    for (int player = 0; player < game_.players(); ++player) {
      excess = std::max(excess, stage.regret(player) / goal(player, values_[player][state]));
    }
    // The even play that the search starts from is seldom the equilibrium that is wanted.
    const bool afresh = std::exchange(starts_afresh_[state], 0) != 0;
    if (excess <= 1 && (!afresh || is_indifferent(stage))) return {};

    for (int player = 0; player < game_.players(); ++player) {
      const std::span<double> own = stage.payoffs(player);
      sizes.assign(own.begin(), own.end());
      std::ranges::nth_element(sizes, sizes.begin() + std::ssize(sizes) / 2);
      const double median = sizes[sizes.size() / 2];
      for (double& size : sizes) size -= median;
      const double unit = typical_size(sizes);
      for (double& payoff : own) payoff = (payoff - median) / unit;
    }
    x.resize(stage.measured());
    stage.write_point(strategies_, x);
    double blur = 0;
    if (afresh || !follower.settle(stage, x, 0)) {
      stage.write_start(x);
      std::size_t steps_left = 1000 + 100 * x.size();
      blur = follower.follow(stage, x, [&] { return stop() || steps_left-- == 0; });
    }
    stage.read_strategies(x, blur, strategies_);
    return {std::min(excess, 1e300), 1};
  }

  Regret improve_all() {
    found_.reset();
    for (int player = 0; player < game_.players(); ++player)
      payoffs_[player].set_values(values_[player]);
    const std::int64_t grain = states_in_task(game_);
    std::vector<Regret> regrets((game_.states() + grain - 1) / grain);
    call_.team.run(std::ssize(regrets), [&](std::int64_t task, int thread) {
      const std::function<bool()> stop = [this, thread] {
        // A step along a path factors a small matrix.
        constexpr std::int64_t kWorkInStep = 1 << 16;
        return call_.must_stop(thread, kWorkInStep);
      };
      const std::int64_t end = std::min<std::int64_t>((task + 1) * grain, game_.states());
      for (auto state = static_cast<StateIndex>(task * grain); state < end; ++state) {
        if (!game_.cells(state).empty())
          regrets[task] += improve_state(state, workers_[thread], stop);
      }
    });
    ++call_.monitor.progress.iterations;
    Regret all;
    for (const Regret& part : regrets) all += part;
    return all;
  }

  /// Says whether the search is over.
  bool iterate(int attempt) {
    method_ = Method::kStrategyIteration;
    draw_weights(attempt > 0);
    update_values(1, 0);
    for (const double share : {1.0, 0.5, 0.25, 0.1}) {
      if (iterate_damped(share, may_follow_path() ? 8 : 50)) return true;
      update_values(1, 0);
      if (prove() || (fits_homotopy() && settle_all_at_once())) return true;
      if (share == 1 && !may_follow_path() && shake()) return true;
    }
    return false;
  }

  /// In a large game, what cycles is usually a few states on the edge between two equilibria. Other
  /// equilibria elsewhere move the values, and take them off that edge.
  bool shake() {
    constexpr int kRounds = 32;
    constexpr double kShareOfStates = 0.1;
    for (int round = 0; round < kRounds; ++round) {
      draw_weights(true);
      for (std::uint8_t& afresh : starts_afresh_) {
        afresh = static_cast<std::uint8_t>(random_.uniform() < kShareOfStates);
      }
      if (iterate_damped(0.5, 15)) return true;
    }
    return false;
  }

  /// Gives up once so many sweeps, divided by the share, have set no record.
  bool iterate_damped(double share, double sweeps) {
    const double patience = sweeps / share;
    Regret record{detail::kInfinity, INT64_MAX};
    bool values_are_exact = true;
    for (int setbacks = 0; setbacks < patience; ++setbacks) {
      const Regret regret = improve_all();
      if (call_.monitor.at_limit()) return true;
      if (regret.states == 0 && values_are_exact) {
        if (prove()) return true;
        if (demand_ < detail::kRoundoff) return false;
        demand_ /= 256;
      }
      if (regret.states > 0 &&
          (regret.excess < record.excess / 2 || regret.states < record.states)) {
        record = {std::min(record.excess, regret.excess), std::min(record.states, regret.states)};
        setbacks = 0;
      }
      // A state that keeps losing its equilibrium may have another that lasts.
      if (setbacks > 2) draw_weights(true);
      values_are_exact = regret.states == 0;
      update_values(values_are_exact ? 1 : share, regret.excess / 1000);
    }
    return false;
  }

  /// Newton's method on the whole game reaches equilibria that repel the iteration.
  bool settle_all_at_once() {
    GameEquations equations(game_, patience_.discounts, payoffs_, weights_, values_, call_.team);
    std::vector<double> x = equations.point_of(strategies_);
    if (!workers_[0].follower.settle(equations, x, 0)) return false;
    equations.read_strategies(x, 0, strategies_);
    return prove();
  }

  /// Says whether the search is over.
  bool follow_path(std::int64_t most_steps) {
    method_ = Method::kHomotopy;
    draw_weights(false);
    strategies_ = weights_;
    update_values(1, 0);
    GameEquations equations(game_, patience_.discounts, payoffs_, weights_, values_, call_.team);
    std::vector<double> x = equations.start();
    const double blur = workers_[0].follower.follow(equations, x, [&] {
      if (call_.monitor.at_limit() || most_steps-- == 0) return true;
      ++call_.monitor.progress.iterations;
      return false;
    });
    equations.read_strategies(x, blur, strategies_);
    return prove();
  }

  const Game& whole_;
  const GameModel& game_;
  const Options& options_;
  Call call_;
  Patience patience_;
  detail::RandomStream random_;
  std::vector<Worker> workers_;
  std::vector<StagePayoffs> payoffs_;
  Strategies weights_;
  Strategies strategies_;
  PlayerValues values_;
  std::vector<double> largest_values_;
  /// The states that give up their strategies in the next sweep.
  std::vector<std::uint8_t> starts_afresh_;
  /// The share of the tolerance that the search aims for.
  double demand_ = 1.0 / 1024;
  Method method_ = Method::kStrategyIteration;
  /// Of the strategies as they are.
  std::optional<Assessment> found_;
};

}  // namespace

Profile nash(const Game& game, const std::vector<double>& discounts, const Options& options) {
  if (options.method == Method::kShapley) {
    detail::refuse("Shapley's iteration is a method of solve, for zero-sum games");
  }
  return NashSearch(game, discounts, options).run();
}

}  // namespace bellmanite::games
