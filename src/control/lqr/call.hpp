#pragma once

#include "base/team.hpp"
#include "bellmanite/control/lqr.hpp"
#include "dense/algebra.hpp"

namespace bellmanite::quadratic {

/// The clock, threads and kernels of one call.
struct Call {
  Call(const control::LqrOptions& options, std::int64_t size)
      : watched{.progress = options.progress},
        monitor(watched),
        // Counting the cores takes longer than a small solve.
        team(options.threads == 0 && size < 64 ? 1 : options.threads, &monitor),
        algebra(&team, options.instruction_set) {}

  SolveOptions watched;
  detail::Monitor monitor;
  detail::Team team;
  dense::Algebra algebra;
};

}  // namespace bellmanite::quadratic
