#pragma once

// Continuous state and time, in namespace bellmanite::control.

#include "bellmanite/control/grid.hpp"
#include "bellmanite/control/hjb.hpp"
#include "bellmanite/control/ilqr.hpp"
#include "bellmanite/control/lqr.hpp"
#include "bellmanite/control/reachable_set.hpp"
#include "bellmanite/control/trajectory.hpp"
