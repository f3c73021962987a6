#include <numeric>

#include "base/refuse.hpp"
#include "bellmanite/operations_problems.hpp"
#include "problems/parameters.hpp"

namespace bellmanite::problems {

StructuredModel resource_allocation(const ResourceAllocationOptions& options) {
  const std::size_t kinds = options.needs.size();
  const std::size_t resources =
      checked_count("the number of capacities", std::ssize(options.capacities), 1, 30);
  check_each("revenues", options.revenues, kinds, check_finite);
  check_each("probabilities", options.probabilities, kinds, check_probability);
  const double busy =
      std::accumulate(options.probabilities.begin(), options.probabilities.end(), 0.0);
  if (busy > 1 + 1e-9) detail::refuse("probabilities must sum to at most 1, not {}", busy);
  for (const std::vector<std::int64_t>& units : options.needs) {
    check_each("each row of needs", units, resources,
               [](std::string_view, std::int64_t need) { checked_count("a need", need, 0); });
  }

  StructuredBuilder builder;
  std::vector<Variable> left;
  std::vector<double> start;
  for (const std::int64_t capacity : options.capacities) {
    start.push_back(checked_count("a capacity", capacity, 0, 10'000'000));
    left.push_back(
        builder.state(fmt::format("left_{}", start.size()), Domain::integers(0, capacity)));
  }
  const Variable request = builder.state("request", Domain::integers(0, std::ssize(options.needs)));
  start.push_back(0);
  builder.start(std::move(start));
  const Variable accept = builder.choice("accept", Domain::integers(0, 1));

  builder.stage({.name = "sale", .reads = {request, accept}}, [=](const Point& at, Outcomes& out) {
    if (at[accept] == 0) return out.add(1, 0);
    if (at[request] > 0) out.add(1, options.revenues[at.position(request) - 1]);
  });
  for (std::size_t resource = 0; resource < resources; ++resource) {
    const Variable own = left[resource];
    builder.stage({.name = fmt::format("use {}", resource + 1),
                   .reads = {own, request, accept},
                   .writes = {own}},
                  [=](const Point& at, Outcomes& out) {
                    const std::int32_t kind = at.position(accept) * at.position(request);
                    const std::int64_t used = kind > 0 ? options.needs[kind - 1][resource] : 0;
                    const double rest = at[own] - static_cast<double>(used);
                    if (rest >= 0) out.add(1, 0, {rest});
                  });
  }
  builder.stage({.name = "next request", .writes = {request}}, [=](const Point&, Outcomes& out) {
    double kind = 0;
    out.add(std::max(1 - busy, 0.0), 0, {kind});
    for (const double chance : options.probabilities) out.add(chance, 0, {++kind});
  });
  return builder.build();
}

}  // namespace bellmanite::problems
