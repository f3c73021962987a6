#pragma once

// The whole library.

#include "bellmanite/bellman.hpp"
#include "bellmanite/builder.hpp"
#include "bellmanite/continuous.hpp"
#include "bellmanite/errors.hpp"
#include "bellmanite/mdp.hpp"
#include "bellmanite/problems.hpp"
#include "bellmanite/soft.hpp"
#include "bellmanite/solve.hpp"
