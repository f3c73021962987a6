#pragma once

// Continuous state and time, in namespace bellmanite::control.

#include "bellmanite/control/grid.hpp"
#include "bellmanite/control/trajectory.hpp"
