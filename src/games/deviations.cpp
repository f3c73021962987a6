#include "games/deviations.hpp"

#include "base/refuse.hpp"
#include "games/induced.hpp"
#include "games/stage_games.hpp"

namespace bellmanite::games {
namespace {

/// Gains are proven far more finely than they are allowed, so that the proof hardly adds to them.
constexpr double kProofShare = 1.0 / 1024;

void assess_player(const GameModel& game, int player, const Patience& patience, Call& call,
                   Assessment& found) {
  Profile& profile = found.profile;
  const double discount = patience.discounts[player];
  const Mdp chain = induced_mdp(game, profile.strategies, kNobody, player, call.team);
  const Solution rough = call.solve(chain, discount, call.accuracy());
  profile.converged &= rough.converged;
  if (!found.inaccuracy && call.complaint) {
    found.inaccuracy = fmt::format("player {}, {}", player, *call.complaint);
  }

  detail::Tolerance allowed = call.tolerance;
  if (allowed.forgives_cancellation) {
    const auto size = [](const detail::RewardFacts& facts) {
      return std::max(-facts.low, facts.high);
    };
    double largest = size(chain.model().rewards[0].facts);
    for (StateIndex state = 0; state < game.states(); ++state) {
      largest = std::max({largest, rough.lower[state], -rough.upper[state]});
    }
    const double noise =
        64 * detail::kRoundoff * size(game.reward(player).facts) * patience.horizon;
    allowed.absolute = std::max(allowed.at(largest), noise) + 0x1p-900;
    allowed.relative = 0;
  }
  const SolveOptions fine{.rtol = kProofShare * allowed.relative,
                          .atol = kProofShare * allowed.absolute,
                          .initial_values = rough.values};
  const Solution own = call.solve(chain, discount, fine);
  const Solution best =
      call.solve(induced_mdp(game, profile.strategies, player, player, call.team), discount, fine);

  double& largest_gain = profile.gains.emplace_back();
  for (StateIndex state = 0; state < game.states(); ++state) {
    const double lower = profile.lower.emplace_back(std::max(rough.lower[state], own.lower[state]));
    const double upper = profile.upper.emplace_back(std::min(rough.upper[state], own.upper[state]));
    const double value = profile.values.emplace_back(std::clamp(own.values[state], lower, upper));
    constexpr double kUpward = 1 + 2 * detail::kRoundoff;
    profile.error_bound =
        std::max({profile.error_bound, (upper - value) * kUpward, (value - lower) * kUpward});
    const double gain = profile.state_gains.emplace_back((best.upper[state] - lower) * kUpward);
    largest_gain = std::max(largest_gain, gain);
    if (found.deviation || gain <= allowed.within(lower, upper)) continue;
    found.deviation =
        fmt::format("{}: player {} may gain {:.2g} by deviating, and {:.2g} is allowed",
                    game.joint.place(state), player, gain, allowed.within(lower, upper));
  }
}

}  // namespace

Patience::Patience(const GameModel& game, const std::vector<double>& given, Call& call)
    : discounts(given.size() == 1 ? std::vector(game.players(), given[0]) : given) {
  if (std::ssize(discounts) != game.players()) {
    detail::refuse("there are {} discounts for {} players", given.size(), game.players());
  }
  for (const double discount : given) horizon = std::max(horizon, horizon_of(game, discount, call));
}

Assessment assess(const GameModel& game, Strategies strategies, const Patience& patience,
                  Call& call) {
  Assessment found;
  found.profile.strategies = std::move(strategies);
  found.profile.converged = true;
  for (int player = 0; player < game.players(); ++player)
    assess_player(game, player, patience, call, found);
  found.profile.iterations = call.monitor.progress.iterations;
  found.profile.seconds = call.monitor.seconds();
  return found;
}

Profile evaluate(const Game& game, const Strategies& strategies,
                 const std::vector<double>& discounts, const Options& options) {
  if (options.method != Method::kAuto) detail::refuse("an evaluation has no choice of method");
  Call call(options);
  game.model().check_strategies(strategies);
  Assessment found =
      assess(game.model(), strategies, Patience(game.model(), discounts, call), call);
  if (found.inaccuracy) throw AccuracyErrorOf(*found.inaccuracy, std::move(found.profile));
  return std::move(found.profile);
}

}  // namespace bellmanite::games
