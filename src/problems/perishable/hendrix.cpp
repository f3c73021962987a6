#include <cmath>
#include <numeric>

#include "base/refuse.hpp"
#include "bellmanite/perishable.hpp"
#include "problems/parameters.hpp"
#include "problems/perishable/shelf.hpp"

namespace bellmanite::problems {
namespace {

using Chances = std::vector<double>;

/// So far beyond `stock` that the rest is lost in the rounding of what lies above that.
Chances poisson(double mean, std::int32_t stock) {
  Chances chances(stock + static_cast<std::size_t>(mean + 12 * std::sqrt(mean) + 40));
  for (std::size_t count = 0; count < chances.size(); ++count) {
    const auto k = static_cast<double>(count);
    chances[count] = std::exp((count == 0 ? 0 : k * std::log(mean)) - mean - std::lgamma(k + 1));
  }
  return chances;
}

/// The chance of each count or more.
Chances tails_of(const Chances& chances) {
  Chances tails(chances.size());
  std::partial_sum(chances.rbegin(), chances.rend(), tails.rbegin());
  return tails;
}

/// The demand for A, given that the demand for B has reached its stock.
Chances with_substitutes(const Chances& for_a, const Chances& for_b, std::int32_t stock,
                         double chance) {
  const double sold_out = tails_of(for_b)[stock];
  if (sold_out == 0) return for_a;
  // Horner's rule, where each further customer who is turned away adds one with that chance.
  Chances sum(for_a.size() + for_b.size());
  for (std::size_t demand = for_b.size(); demand-- > static_cast<std::size_t>(stock);) {
    for (std::size_t count = sum.size(); count-- > 0;) {
      sum[count] = (1 - chance) * sum[count] + (count > 0 ? chance * sum[count - 1] : 0) +
                   (count < for_a.size() ? for_b[demand] / sold_out * for_a[count] : 0);
    }
  }
  return sum;
}

struct Demand {
  explicit Demand(Chances of_each) : chances(std::move(of_each)), tails(tails_of(chances)) {}

  /// Calls outcome(probability, sold, shelf) for each number of units that may be sold.
  void sell(Shelf shelf, const auto& outcome) const {
    std::size_t sold = 0;
    for (; shelf.total() > 0; shelf.sell_one(true), ++sold) outcome(chances[sold], sold, shelf);
    outcome(tails[sold], sold, shelf);
  }

  Chances chances;
  Chances tails;
};

}  // namespace

StructuredModel hendrix(const HendrixOptions& options) {
  const std::int32_t life = checked_count("shelf_life", options.shelf_life, 1, kLongestShelfLife);
  std::array<std::int32_t, 2> most{};
  for (const int product : {0, 1}) {
    most[product] = checked_count("max_order", options.max_order[product], 0, kMostUnits / life);
    const double mean = options.mean_demand[product];
    if (!(mean >= 0 && mean <= kMostUnits)) {
      detail::refuse("mean_demand is {}; it must be from 0 to {}", mean, kMostUnits);
    }
    check_finite("price", options.price[product]);
    check_finite("order_cost", options.order_cost[product]);
  }
  check_probability("substitution", options.substitution);
  const Demand for_b(poisson(options.mean_demand[1], life * most[1]));
  std::vector<Demand> for_a{Demand(poisson(options.mean_demand[0], life * most[0]))};
  for (std::int32_t stock = 0; stock <= life * most[1]; ++stock) {
    for_a.emplace_back(
        with_substitutes(for_a[0].chances, for_b.chances, stock, options.substitution));
  }

  StructuredBuilder model;
  const std::vector<Variable> a = numbered_states(model, "a", life, Domain::integers(0, most[0]));
  const std::vector<Variable> b = numbered_states(model, "b", life, Domain::integers(0, most[1]));
  const Variable order_a = model.choice("order_a", Domain::integers(0, most[0]));
  const Variable order_b = model.choice("order_b", Domain::integers(0, most[1]));
  // The stock at which B sold out, or -1. That is all that A's sales need to know of B's.
  const Variable sold_out = model.temporary("b_sold_out_at", Domain::integers(-1, life * most[1]));

  model.stage(
      {.name = "ordering", .reads = {order_a, order_b}}, [=](const Point& at, Outcomes& out) {
        out.add(1, -options.order_cost[0] * at[order_a] - options.order_cost[1] * at[order_b]);
      });

  Stage sales_b{.name = "sales_b", .reads = b, .writes = {b.begin() + 1, b.end()}};
  sales_b.writes.push_back(sold_out);
  model.stage(sales_b, [=](const Point& at, Outcomes& out) {
    std::vector<double> next;
    for_b.sell(Shelf(at, b), [&](double probability, double sold, const Shelf& left) {
      next.assign(left.keeping().begin(), left.keeping().end());
      next.push_back(left.total() == 0 ? sold : -1);
      out.add(probability, options.price[1] * sold, next);
    });
  });

  Stage sales_a{.name = "sales_a", .reads = a, .writes = {a.begin() + 1, a.end()}};
  sales_a.reads.push_back(sold_out);
  model.stage(sales_a, [=](const Point& at, Outcomes& out) {
    for_a[at.position(sold_out)].sell(
        Shelf(at, a), [&](double probability, double sold, const Shelf& left) {
          out.add(probability, options.price[0] * sold, left.keeping());
        });
  });

  model.assign({{a.front(), order_a}, {b.front(), order_b}});
  return model.start(std::vector<double>(2 * life)).build();
}

}  // namespace bellmanite::problems
