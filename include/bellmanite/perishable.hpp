#pragma once

// The three perishable-inventory problems of Farrington et al. (2025), as structured models. Stock
// is counted by age, youngest first. All have rewards, to be maximised, and start with no stock.

#include <array>
#include <cstdint>
#include <vector>

#include "bellmanite/structured_model.hpp"

namespace bellmanite::problems {

struct DeMoorOptions {
  std::int64_t shelf_life = 2;
  std::int64_t lead_time = 1;
  std::int64_t max_order = 10;
  /// Demand is gamma, rounded to the nearest unit. What lies above max_demand counts as that.
  double mean_demand = 4;
  double demand_variation = 0.5;
  std::int64_t max_demand = 100;
  /// For each unit that is ordered, is short, expires, or is kept overnight.
  double order_cost = 3;
  double shortage_cost = 5;
  double waste_cost = 7;
  double holding_cost = 1;
  /// Whether the oldest stock is sold first, or the youngest.
  bool oldest_first = false;
};

/// One product with a lead time (De Moor et al., 2022). The state is transit_1, the newest order on
/// its way, to transit_(lead_time - 1), and stock_1 to stock_(shelf_life). Published with a
/// discount of 0.99.
StructuredModel de_moor(const DeMoorOptions& options = {});

struct HendrixOptions {
  std::int64_t shelf_life = 2;
  /// Here and below, of A and of B. Demands are Poisson, with their tails in full.
  std::array<double, 2> mean_demand{5, 5};
  std::array<std::int64_t, 2> max_order{10, 10};
  std::array<double, 2> price{1, 1};
  std::array<double, 2> order_cost{0.5, 0.5};
  /// The chance that a customer who finds no B asks for A.
  double substitution = 0.5;
};

/// Two products, of which one stands in for the other (Hendrix et al., 2019). The state is a_1 to
/// a_(shelf_life), and the same for b. Published for the average reward.
StructuredModel hendrix(const HendrixOptions& options = {});

struct MirjaliliOptions {
  /// An order's units split at random over 1 to shelf_life days left. The logit of one day is 0,
  /// and that of k days is logits[k - 2] + logit_slopes[k - 2] * order. So the shelf life is one
  /// more than there are logits. No slopes means 0.
  std::vector<double> logits{1, 0.5};
  std::vector<double> logit_slopes{};
  /// Also the most that one age can hold.
  std::int64_t max_order = 20;
  /// Demand is negative binomial, by weekday. What lies above max_demand counts as that.
  std::vector<double> mean_demand{5.7, 6.9, 6.5, 6.2, 5.8, 3.3, 3.4};
  std::vector<double> demand_size{3.5, 11.0, 7.2, 11.1, 5.9, 5.5, 2.2};
  std::int64_t max_demand = 20;
  /// For any order; and for each unit that is short, expires, or is left over, expiring or not.
  double fixed_order_cost = 10;
  double shortage_cost = 20;
  double waste_cost = 5;
  double holding_cost = 1;
};

/// A hospital's platelets, which arrive at once with a random shelf life (Mirjalili, 2022). The
/// state is the weekday, and days_(shelf_life - 1) down to days_1, the units with so many days
/// left. Published with a discount of 0.95.
StructuredModel mirjalili(const MirjaliliOptions& options = {});

}  // namespace bellmanite::problems
