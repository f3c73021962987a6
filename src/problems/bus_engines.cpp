#include <algorithm>

#include "bellmanite/economic_problems.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::problems {

StructuredModel bus_engines(const BusEnginesOptions& options) {
  const std::int32_t last = checked_count("bins", options.bins, 1, 10'000'000) - 1;
  check_finite("replacement_cost", options.replacement_cost);
  check_finite("maintenance_cost", options.maintenance_cost);
  check_distribution("jumps", options.jumps);

  StructuredBuilder builder;
  const Variable mileage = builder.state("mileage", Domain::integers(0, last));
  const Variable replace = builder.choice("replace", Domain::integers(0, 1));
  builder.start({0});
  builder.stage({.name = "workshop", .reads = {mileage, replace}, .writes = {mileage}},
                [=](const Point& at, Outcomes& out) {
                  if (at[replace] == 1) return out.add(1, -options.replacement_cost, {0});
                  out.add(1, -0.001 * options.maintenance_cost * at[mileage], {at[mileage]});
                });
  builder.stage({.name = "driving", .reads = {mileage}, .writes = {mileage}},
                [=](const Point& at, Outcomes& out) {
                  double bin = at[mileage];
                  for (const double chance : options.jumps) {
                    out.add(chance, 0, {std::min<double>(bin++, last)});
                  }
                });
  return builder.build();
}

}  // namespace bellmanite::problems
