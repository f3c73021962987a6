#include "base/refuse.hpp"

#include "bellmanite/errors.hpp"

namespace bellmanite::detail {

// Out of line, so that the formatter is compiled once.
void refuse_formatted(fmt::string_view message, fmt::format_args args) {
  throw InputError(fmt::vformat(message, args));
}

}  // namespace bellmanite::detail
