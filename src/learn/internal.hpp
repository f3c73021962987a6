#pragma once

#include "base/refuse.hpp"

// This layer's parts have a namespace of their own, since their names are common ones.
namespace bellmanite::learn::detail {
using namespace bellmanite::detail;
}
