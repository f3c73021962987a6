#pragma once

#include "base/monitor.hpp"

namespace bellmanite::detail {

/// That of this thread's innermost `Cancellation`, or null.
Monitor* cancelling_monitor();

}  // namespace bellmanite::detail
