#pragma once

// The choices behind a Plan: the order of the stages, and which variables to slice.

#include <optional>
#include <vector>

#include "structured/tables.hpp"

namespace bellmanite::detail::structured {

/// A stage at its place in the order.
struct Link {
  std::size_t stage;
  Versions before;
  Versions after;
  /// What is known to be reached as it begins.
  const Support* support;
};

/// A state variable that goes round a cycle whatever happens.
struct Cycle {
  std::size_t stage;
  Version from;
  Version to;
  std::vector<std::int32_t> next;
};

struct Schedule {
  std::vector<Link> links;
  std::optional<Cycle> cycle;
  /// Outermost first: those that are needed longest.
  std::vector<Version> slices;
  double cost = 0;
  double policy_cost = 0;

  /// How many slices, from the outermost on, it takes to fix those among these versions.
  [[nodiscard]] std::size_t depth(const Versions& versions) const;
  [[nodiscard]] Versions unsliced(const Versions& versions) const;
  /// The versions that a link's pass runs along.
  [[nodiscard]] Versions lanes(const Structure& structure, const Link& link) const;
};

/// The cheapest that it finds.
Schedule make_schedule(const Structure& structure, const Tables& tables);

/// Any states and choices will do, if the cycle's is among them.
void set_slices(const Structure& structure, const Tables& tables, const Versions& slices,
                Schedule& schedule);

}  // namespace bellmanite::detail::structured
