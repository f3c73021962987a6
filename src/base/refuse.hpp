#pragma once

#include <fmt/format.h>

namespace bellmanite::detail {

[[noreturn]] void refuse_formatted(fmt::string_view message, fmt::format_args args);

/// Throws InputError.
template <typename... Args>
[[noreturn]] void refuse(fmt::string_view message, Args&&... args) {
  refuse_formatted(message, fmt::make_format_args(args...));
}

}  // namespace bellmanite::detail
