// Growth, and Aiyagari's households: resources are split between consumption and the next state.

#include <cmath>

#include "base/refuse.hpp"
#include "bellmanite/economic_problems.hpp"
#include "bellmanite/occupancy.hpp"
#include "bellmanite/search.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::problems {
namespace {

using detail::refuse;
using economics::MarkovChain;

std::int32_t checked_points(std::int64_t points) {
  return checked_count("points", points, 2, 10'000'000);
}

std::vector<double> even_grid(double first, double step, std::int32_t points) {
  std::vector<double> grid(points);
  for (std::int32_t i = 0; i < points; ++i) grid[i] = first + step * i;
  return grid;
}

void check_share(std::string_view name, double value) {
  if (!(value > 0 && value < 1)) refuse("{} must be above 0 and below 1, not {}", name, value);
}

/// `budget` has all but the resources.
template <typename Resources>
StructuredModel savings_model(const std::string& shock_name, const MarkovChain& shocks,
                              const std::string& name, const std::vector<double>& grid,
                              economics::Budget budget, const Resources& resources) {
  StructuredBuilder builder;
  const Variable shock = builder.state(shock_name, Domain::listed(shocks.values));
  const Domain levels = Domain::grid(grid);
  const Variable held = builder.state(name, levels);
  const Variable next = builder.choice("next_" + name, levels);
  checked_count("the number of states", std::ssize(grid) * std::ssize(shocks.values), 1);
  const std::size_t points = grid.size();
  budget.resources.resize(points * shocks.values.size());
  for (std::size_t point = 0; point < points; ++point) {
    for (std::size_t row = 0; row < shocks.values.size(); ++row) {
      budget.resources[row * points + point] = resources(grid[point], shocks.values[row]);
    }
  }
  economics::add_budget(builder, std::move(budget));
  return builder.assign({{held, next}}).markov(shock, shocks.transitions).build();
}

double steady_state(double capital_share, double rental_rate) {
  return std::pow(capital_share / rental_rate, 1 / (1 - capital_share));
}

double wage_at(const AiyagariOptions& options) {
  check_share("capital_share", options.capital_share);
  check_probability("depreciation", options.depreciation);
  check_positive("interest + depreciation", options.interest + options.depreciation);
  const double capital =
      steady_state(options.capital_share, options.interest + options.depreciation);
  return (1 - options.capital_share) * std::pow(capital, options.capital_share);
}

}  // namespace

MarkovChain GrowthOptions::default_shocks() {
  MarkovChain chain = economics::rouwenhorst(7, {.persistence = 0.9, .volatility = 0.02});
  for (double& value : chain.values) value = std::exp(value);
  return chain;
}

StructuredModel stochastic_growth(const GrowthOptions& options) {
  check_share("capital_share", options.capital_share);
  check_probability("depreciation", options.depreciation);
  check_share("discount", options.discount);
  check_share("width", options.width);
  const std::int32_t points = checked_points(options.points);
  const double centre =
      steady_state(options.capital_share, 1 / options.discount - 1 + options.depreciation);
  return savings_model(
      "productivity", options.shocks, "capital",
      even_grid((1 - options.width) * centre, 2 * options.width * centre / (points - 1), points),
      {.risk_aversion = options.risk_aversion}, [&](double capital, double productivity) {
        return productivity * std::pow(capital, options.capital_share) +
               (1 - options.depreciation) * capital;
      });
}

StructuredModel rbc(const RbcOptions& options) {
  constexpr double kShare = 0.33333333333;
  constexpr double kDiscount = 0.95;
  constexpr double kMiddleSum = 1.0001;
  // clang-format off
  const MarkovChain shocks{{0.9792, 0.9896, 1, 1.0106, 1.0212},
                           {0.9727, 0.0273, 0, 0, 0,
                            0.0041, 0.9806, 0.0153, 0, 0,
                            0, 0.0082 / kMiddleSum, 0.9837 / kMiddleSum, 0.0082 / kMiddleSum, 0,
                            0, 0, 0.0153, 0.9806, 0.0041,
                            0, 0, 0, 0.0273, 0.9727}};
  // clang-format on
  const std::int32_t points = checked_points(options.points);
  const double step = 1e-5 * (static_cast<double>(RbcOptions().points) / points);
  return savings_model(
      "productivity", shocks, "capital",
      even_grid(steady_state(kShare, 1 / kDiscount) / 2, step, points), {.weight = 1 - kDiscount},
      [](double capital, double productivity) { return productivity * std::pow(capital, kShare); });
}

StructuredModel aiyagari(const AiyagariOptions& options) {
  const double wage = wage_at(options);
  const double range = options.max_assets - options.min_assets;
  check_positive("max_assets - min_assets", range);
  const std::int32_t points = checked_points(options.points);
  return savings_model("labour", options.labour, "assets",
                       even_grid(options.min_assets, range / (points - 1), points),
                       {.risk_aversion = options.risk_aversion}, [&](double assets, double labour) {
                         return wage * labour + (1 + options.interest) * assets;
                       });
}

AiyagariMarket aiyagari_market(const AiyagariOptions& options, double discount,
                               const SolveOptions& solving) {
  const StructuredModel model = aiyagari(options);
  const DeterministicPolicy policy = solve(model, Discounted(discount), solving).policy;
  AiyagariMarket market{
      .interest = options.interest,
      .wage = wage_at(options),
      .capital = steady_state(options.capital_share, options.interest + options.depreciation),
      .distribution = stationary_distribution(
                          model.expand(policy, solving), policy,
                          {.atol = 1e-9, .threads = solving.threads, .progress = solving.progress})
                          .probabilities};
  const Domain& assets = model.variables()[1].domain;
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    market.supply += market.distribution[state] * assets[state % assets.size()];
  }
  return market;
}

AiyagariMarket aiyagari_equilibrium(AiyagariOptions options, double discount,
                                    const SolveOptions& solving) {
  check_share("discount", discount);
  double low = -options.depreciation;
  const double patience = 1 / discount - 1;
  double high = patience;
  AiyagariMarket market;
  do {
    // Each solve is too short for a report of its own.
    if (solving.progress) solving.progress({.error_bound = high - low, .target = 1e-7});
    options.interest = (low + high) / 2;
    market = aiyagari_market(options, discount, solving);
    (market.supply < market.capital ? low : high) = options.interest;
  } while (high - low > 1e-7);
  if (high == patience) {
    refuse("households hold {:.6g} at most, and the firm demands {:.6g}; raise max_assets",
           market.supply, market.capital);
  }
  return market;
}

}  // namespace bellmanite::problems
