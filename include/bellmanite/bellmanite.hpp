#pragma once

// The whole library.

#include "bellmanite/bellman.hpp"
#include "bellmanite/builder.hpp"
#include "bellmanite/continuous.hpp"
#include "bellmanite/discount_sweep.hpp"
#include "bellmanite/distributed.hpp"
#include "bellmanite/economic_problems.hpp"
#include "bellmanite/errors.hpp"
#include "bellmanite/formats.hpp"
#include "bellmanite/learn.hpp"
#include "bellmanite/mdp.hpp"
#include "bellmanite/occupancy.hpp"
#include "bellmanite/operations_problems.hpp"
#include "bellmanite/perishable.hpp"
#include "bellmanite/problems.hpp"
#include "bellmanite/receipts.hpp"
#include "bellmanite/search.hpp"
#include "bellmanite/simulation.hpp"
#include "bellmanite/soft.hpp"
#include "bellmanite/solve.hpp"
#include "bellmanite/structured.hpp"
