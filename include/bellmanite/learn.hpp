#pragma once

// Learning from experience.

#include "bellmanite/learn/agent.hpp"
#include "bellmanite/learn/environment.hpp"
#include "bellmanite/learn/environments.hpp"
#include "bellmanite/learn/features.hpp"
#include "bellmanite/learn/fitting.hpp"
#include "bellmanite/learn/logged.hpp"
#include "bellmanite/learn/methods.hpp"
#include "bellmanite/learn/neural.hpp"
#include "bellmanite/learn/temporal_options.hpp"
#include "bellmanite/learn/value_function.hpp"
