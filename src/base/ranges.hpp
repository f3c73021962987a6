#pragma once

// The ranges of options. These throw InputError.

#include "bellmanite/options.hpp"

namespace bellmanite::detail {

/// The value must also be finite, even if `high` is not.
void check_between(const char* name, double value, double low, double high);

/// What every kind of work shares: `rtol`, `atol`, `max_iterations` and `time_limit`.
void check_limits(const SolveOptions& options);

}  // namespace bellmanite::detail
