#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace bellmanite::detail {

/// Names a state in a message.
using Place = std::function<std::string(std::int64_t state)>;

/// For a model or an operator, which has to outlive it.
Place places_in(const auto& model) {
  return [&model](std::int64_t state) { return model.place(state); };
}

}  // namespace bellmanite::detail
