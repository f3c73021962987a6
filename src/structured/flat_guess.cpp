#include "structured/flat_guess.hpp"

#include "bellmanite/solve.hpp"
#include "structured/expand.hpp"

namespace bellmanite::detail::structured {

bool guess_by_expansion(const Structure& structure, const Situation& situation, Context& context,
                        std::span<double> values) {
  // About the number of policies whose tables it saves.
  constexpr ActionIndex kMostActions = 32;
  if (structure.num_actions() > kMostActions) return false;
  const Expansion expansion(structure, {});
  if (!expansion.is_affordable()) return false;
  context.note("flat expansion");
  const Mdp flat = expansion.run(context.team);

  const SolveOptions& asked = situation.options;
  SolveOptions options{
      .minimize = asked.minimize, .rtol = asked.rtol, .atol = asked.atol, .threads = asked.threads};
  options.progress = [&](const Progress& /*its own*/) { context.monitor.poll(); };
  if (asked.time_limit)
    options.time_limit = std::max(0.0, *asked.time_limit - context.monitor.seconds());
  const double discount = situation.facts.discount;
  std::vector<double> found;
  try {
    found = discount < 1 ? solve(flat, Discounted(discount), options).values
                         : solve(flat, Average(), options).bias;
  } catch (const AccuracyError& error) {
    found = discount < 1 ? error.solution().values : error.solution().bias;
  }
  if (found.size() != values.size() || context.monitor.out_of_time()) return false;
  const double level = values[0];
  std::ranges::transform(found, values.begin(), [&](double value) {
    return level + situation.facts.sign * (value - found[0]);
  });
  return true;
}

}  // namespace bellmanite::detail::structured
