#include <algorithm>
#include <cmath>

#include "base/refuse.hpp"
#include "bellmanite/operations_problems.hpp"
#include "problems/parameters.hpp"
#include "problems/poisson.hpp"

namespace bellmanite::problems {
namespace {

using detail::refuse;

std::vector<double> demand_chances(const InventoryOptions& options) {
  if (!options.demand.empty()) {
    check_distribution("demand", options.demand);
    return options.demand;
  }
  const double mean = options.mean_demand;
  if (!(mean >= 0 && mean <= 1e4)) refuse("mean_demand must be between 0 and 10000, not {}", mean);
  // What lies further out adds less than rounding to any cost.
  return capped_poisson(mean, static_cast<int>(mean + 10 * std::sqrt(mean)) + 20);
}

/// Refuses any model but an inventory's.
const Domain& stock_levels(const StructuredModel& model) {
  const auto variables = model.variables();
  if (variables.front().name != "stock" || variables.back().name != "order") {
    refuse("an (s, S) rule needs a model from `inventory`");
  }
  return variables.front().domain;
}

}  // namespace

StructuredModel inventory(const InventoryOptions& options) {
  constexpr std::int32_t kMostUnits = 1'000'000;
  const std::int32_t lead_time = checked_count("lead_time", options.lead_time, 0, 30);
  const std::int32_t most = checked_count("max_stock", options.max_stock, 1, kMostUnits);
  const std::int32_t least = -checked_count("max_backlog", options.max_backlog, 0, kMostUnits);
  const Domain orders =
      Domain::integers(0, checked_count("max_order", options.max_order, 1, kMostUnits));
  check_non_negative("fixed_cost", options.fixed_cost);
  check_non_negative("unit_cost", options.unit_cost);
  check_non_negative("holding_cost", options.holding_cost);
  check_non_negative("shortage_cost", options.shortage_cost);

  StructuredBuilder builder;
  const Variable stock = builder.state("stock", Domain::integers(least, most));
  std::vector<Variable> pipeline;
  for (std::int32_t periods = 1; periods < lead_time; ++periods) {
    pipeline.push_back(builder.state(fmt::format("due_{}", periods), orders));
  }
  builder.start(std::vector<double>(pipeline.size() + 1));
  const Variable order = pipeline.emplace_back(builder.choice("order", orders));

  const auto deliver = [&, arriving = pipeline.front()] {
    builder.stage({.name = "delivery", .reads = {stock, arriving}, .writes = {stock}},
                  [=](const Point& at, Outcomes& out) {
                    out.add(1, 0, {std::min<double>(at[stock] + at[arriving], most)});
                  });
  };
  builder.stage({.name = "ordering", .reads = {order}}, [=](const Point& at, Outcomes& out) {
    out.add(1, at[order] > 0 ? -options.fixed_cost - options.unit_cost * at[order] : 0);
  });
  if (lead_time == 0) deliver();
  builder.stage({.name = "demand", .reads = {stock}, .writes = {stock}},
                [=, chances = demand_chances(options)](const Point& at, Outcomes& out) {
                  double left = at[stock];
                  for (const double chance : chances) {
                    const double cost = left > 0 ? options.holding_cost : -options.shortage_cost;
                    out.add(chance, -cost * left, {std::max<double>(left, least)});
                    --left;
                  }
                });
  if (lead_time > 0) deliver();
  std::vector<std::pair<Variable, Variable>> moves;
  for (std::size_t i = 1; i < pipeline.size(); ++i)
    moves.emplace_back(pipeline[i - 1], pipeline[i]);
  if (!moves.empty()) builder.assign(moves);
  return builder.build();
}

DeterministicPolicy reorder_policy(const StructuredModel& model, ReorderRule rule) {
  const Domain& stock = stock_levels(model);
  if (rule.order_up_to <= rule.reorder_point) {
    refuse("order_up_to must be above the reorder point of {}, not {}", rule.reorder_point,
           rule.order_up_to);
  }
  const std::int64_t orders = model.num_actions();
  const std::int64_t pipelines = model.num_states() / stock.size();
  DeterministicPolicy policy(model.num_states());
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    double position = stock[static_cast<std::int32_t>(state / pipelines)];
    for (std::int64_t due = state % pipelines; due > 0; due /= orders) {
      position += static_cast<double>(due % orders);
    }
    if (position > static_cast<double>(rule.reorder_point)) continue;
    policy[state] = static_cast<ActionIndex>(std::min(
        static_cast<double>(rule.order_up_to) - position, static_cast<double>(orders - 1)));
  }
  return policy;
}

ReorderRule reorder_rule(const StructuredModel& model, const DeterministicPolicy& policy) {
  const Domain& stock = stock_levels(model);
  if (std::ssize(policy) != model.num_states()) {
    refuse("the policy has {} entries for {} states", policy.size(), model.num_states());
  }
  for (std::int32_t level = stock.size() - 1; level >= 0; --level) {
    const ActionIndex order = policy[level * (policy.size() / stock.size())];
    const auto units = static_cast<std::int64_t>(stock[level]);
    if (order > 0) return {units, units + order};
  }
  refuse("the policy never orders");
}

}  // namespace bellmanite::problems
