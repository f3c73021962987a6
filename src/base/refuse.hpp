#pragma once

#include <fmt/format.h>

#include <utility>

#include "bellmanite/errors.hpp"

namespace bellmanite::detail {

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace bellmanite::detail
