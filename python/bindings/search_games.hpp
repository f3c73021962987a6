#pragma once

#include <memory>

#include "bellmanite/search/game.hpp"
#include "topics.hpp"

namespace bellmanite::python {

/// As Python holds a game.
struct HeldGame {
  std::shared_ptr<const search::Game> game;
};

void bind_search_games(nb::module_& module);

}  // namespace bellmanite::python
