#include <unsupported/Eigen/SpecialFunctions>

#include "bellmanite/perishable.hpp"
#include "problems/parameters.hpp"
#include "problems/perishable/shelf.hpp"

namespace bellmanite::problems {
namespace {

std::vector<double> rounded_gamma(double mean, double variation, std::int32_t most) {
  const double shape = 1 / (variation * variation);
  std::vector<double> chances;
  double above = 1;
  for (std::int32_t demand = 0; demand < most; ++demand) {
    const double further =
        std::min(above, Eigen::numext::igammac(shape, (demand + 0.5) * shape / mean));
    chances.push_back(std::exchange(above, further) - further);
  }
  chances.push_back(above);
  return chances;
}

}  // namespace

StructuredModel de_moor(const DeMoorOptions& options) {
  const std::int32_t life = checked_count("shelf_life", options.shelf_life, 1, kLongestShelfLife);
  const std::int32_t lead = checked_count("lead_time", options.lead_time, 1, kLongestShelfLife);
  const Domain units =
      Domain::integers(0, checked_count("max_order", options.max_order, 1, kMostUnits));
  check_positive("mean_demand", options.mean_demand);
  check_positive("demand_variation", options.demand_variation);
  check_finite("order_cost", options.order_cost);
  check_finite("shortage_cost", options.shortage_cost);
  check_finite("waste_cost", options.waste_cost);
  check_finite("holding_cost", options.holding_cost);
  const std::vector<double> chances =
      rounded_gamma(options.mean_demand, options.demand_variation,
                    checked_count("max_demand", options.max_demand, 0, 100 * kMostUnits));

  StructuredBuilder model;
  std::vector<Variable> pipeline = numbered_states(model, "transit", lead - 1, units);
  const std::vector<Variable> stock = numbered_states(model, "stock", life, units);
  const Variable order = model.choice("order", units);

  model.stage({.name = "ordering", .reads = {order}},
              [=](const Point& at, Outcomes& out) { out.add(1, -options.order_cost * at[order]); });
  model.stage({.name = "sales", .reads = stock, .writes = {stock.begin() + 1, stock.end()}},
              [=](const Point& at, Outcomes& out) {
                Shelf shelf(at, stock);
                double shortage = 0;
                for (const double chance : chances) {
                  const double cost = options.shortage_cost * shortage +
                                      options.waste_cost * shelf.expiring() +
                                      options.holding_cost * (shelf.total() - shelf.expiring());
                  out.add(chance, -cost, shelf.keeping());
                  if (!shelf.sell_one(options.oldest_first)) ++shortage;
                }
              });
  pipeline.insert(pipeline.begin(), order);
  pipeline.push_back(stock.front());
  std::vector<std::pair<Variable, Variable>> moves;
  for (std::size_t i = 1; i < pipeline.size(); ++i)
    moves.emplace_back(pipeline[i], pipeline[i - 1]);
  return model.assign(moves).start(std::vector<double>(life + lead - 1)).build();
}

}  // namespace bellmanite::problems
