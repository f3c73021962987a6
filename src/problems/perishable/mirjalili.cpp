// An order's multinomial split is a chain of binomials, and the oldest units go first. So each age,
// from the oldest on, is one stage: it takes its share of the order, and meets what demand it can.

#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "bellmanite/perishable.hpp"
#include "problems/parameters.hpp"
#include "problems/perishable/shelf.hpp"

namespace bellmanite::problems {
namespace {

using Chances = std::vector<double>;

Chances negative_binomial(double size, double mean, std::int32_t most) {
  Chances chances;
  double chance = std::pow(size / (size + mean), size);
  for (std::int32_t count = 0; count < most; ++count) {
    chances.push_back(chance);
    chance *= (size + count) / (count + 1) * mean / (size + mean);
  }
  chances.push_back(std::max(0.0, 1 - std::accumulate(chances.begin(), chances.end(), 0.0)));
  return chances;
}

Chances binomial(std::int32_t trials, double chance) {
  Chances chances{1};
  while (std::ssize(chances) <= trials) {
    chances.push_back(0);
    for (std::size_t count = chances.size(); count-- > 0;) {
      chances[count] =
          (1 - chance) * chances[count] + (count > 0 ? chance * chances[count - 1] : 0);
    }
  }
  return chances;
}

/// The chance that a unit has `days` left, given that it has at least that many.
double share_with(std::int32_t days, double order, const MirjaliliOptions& options) {
  const auto logit = [&](std::size_t of_days) {
    if (of_days == 1) return 0.0;
    const double slope = options.logit_slopes.empty() ? 0 : options.logit_slopes[of_days - 2];
    return options.logits[of_days - 2] + slope * order;
  };
  double odds = 0;
  for (std::size_t more = days; more <= options.logits.size() + 1; ++more) {
    odds += std::exp(logit(more) - logit(days));
  }
  return 1 / odds;
}

void check(const MirjaliliOptions& options) {
  checked_count("the number of logits", std::ssize(options.logits), 1, kLongestShelfLife - 1);
  if (!options.logit_slopes.empty() && options.logit_slopes.size() != options.logits.size()) {
    detail::refuse("there are {} logit_slopes for {} logits", options.logit_slopes.size(),
                   options.logits.size());
  }
  if (options.mean_demand.empty() || options.mean_demand.size() != options.demand_size.size()) {
    detail::refuse("mean_demand and demand_size need one number each for every day of the week");
  }
  for (const double logit : options.logits) check_finite("logits", logit);
  for (const double slope : options.logit_slopes) check_finite("logit_slopes", slope);
  for (const double mean : options.mean_demand) check_non_negative("mean_demand", mean);
  for (const double size : options.demand_size) check_positive("demand_size", size);
  checked_count("max_order", options.max_order, 1, kMostUnits);
  checked_count("max_demand", options.max_demand, 0, kMostUnits);
  check_finite("fixed_order_cost", options.fixed_order_cost);
  check_finite("shortage_cost", options.shortage_cost);
  check_finite("waste_cost", options.waste_cost);
  check_finite("holding_cost", options.holding_cost);
}

struct Bank {
  /// The stage of the units with `days` left. The last one also has those that are quite fresh.
  [[nodiscard]] Stage stage(std::int32_t days) const {
    Stage found{.name = "days_" + std::to_string(days), .reads = {stock[days]}};
    if (days == 1) found.reads.push_back(weekday);
    if (days == 1 || sloped) found.reads.push_back(order);
    if (days > 1) found.reads.insert(found.reads.end(), {unplaced, unmet});
    if (days + 1 < life) found.writes = {unplaced, unmet};
    if (days + 1 == life) found.writes = {stock[days]};
    if (days > 1) found.writes.push_back(stock[days - 1]);
    return found;
  }

  void list(std::int32_t days, const Point& at, Outcomes& out) const {
    const std::int32_t coming = at.position(days == 1 ? order : unplaced);
    const Chances arrivals =
        binomial(coming, share_with(days, days == 1 || sloped ? at[order] : 0, options));
    for (std::int32_t arrived = 0; arrived <= coming; ++arrived) {
      const double held =
          std::min(at[stock[days]] + arrived, static_cast<double>(options.max_order));
      if (days > 1) {
        meet(days, at[unmet], held, coming - arrived, arrivals[arrived], 0, out);
        continue;
      }
      const Chances& today = demands[at.position(weekday)];
      for (std::int32_t demand = 0; demand < std::ssize(today); ++demand) {
        meet(days, demand, held, coming - arrived, arrivals[arrived] * today[demand],
             coming > 0 ? options.fixed_order_cost : 0, out);
      }
    }
  }

  void meet(std::int32_t days, double demand, double held, double younger, double probability,
            double cost, Outcomes& out) const {
    const double left = std::max(held - demand, 0.0);
    demand = std::max(demand - held, 0.0);
    cost += left * (options.holding_cost + (days == 1 ? options.waste_cost : 0));
    std::array next{younger, demand, left};
    std::size_t writes = 2;
    if (days + 1 == life) {
      const double fresh = std::max(younger - demand, 0.0);
      cost +=
          options.holding_cost * fresh + options.shortage_cost * std::max(demand - younger, 0.0);
      next = {fresh, left};
      writes = 1;
    }
    out.add(probability, -cost, std::span(next).first(writes + (days > 1 ? 1 : 0)));
  }

  MirjaliliOptions options;
  std::int32_t life;
  bool sloped;
  std::vector<Chances> demands{};
  /// By the days left.
  std::vector<Variable> stock{};
  Variable weekday{};
  Variable order{};
  Variable unplaced{};
  Variable unmet{};
};

}  // namespace

StructuredModel mirjalili(const MirjaliliOptions& options) {
  check(options);
  Bank bank{options, static_cast<std::int32_t>(options.logits.size()) + 1,
            std::ranges::any_of(options.logit_slopes, [](double slope) { return slope != 0; })};
  const auto week = static_cast<std::int32_t>(options.mean_demand.size());
  for (std::int32_t day = 0; day < week; ++day) {
    bank.demands.push_back(negative_binomial(options.demand_size[day], options.mean_demand[day],
                                             static_cast<std::int32_t>(options.max_demand)));
  }

  StructuredBuilder model;
  const Domain units = Domain::integers(0, options.max_order);
  const Variable weekday = bank.weekday = model.state("weekday", Domain::integers(0, week - 1));
  bank.stock.resize(bank.life);
  for (std::int32_t days = bank.life - 1; days > 0; --days) {
    bank.stock[days] = model.state("days_" + std::to_string(days), units);
  }
  bank.order = model.choice("order", units);
  bank.unplaced = model.temporary("unplaced", units);
  bank.unmet = model.temporary("unmet", Domain::integers(0, options.max_demand));

  for (std::int32_t days = 1; days < bank.life; ++days) {
    model.stage(bank.stage(days),
                [=](const Point& at, Outcomes& out) { bank.list(days, at, out); });
  }
  model.stage(
      {.name = "night", .reads = {weekday}, .writes = {weekday}},
      [=](const Point& at, Outcomes& out) { out.add(1, 0, {std::fmod(at[weekday] + 1, week)}); });
  return model.start(std::vector<double>(bank.life)).build();
}

}  // namespace bellmanite::problems
