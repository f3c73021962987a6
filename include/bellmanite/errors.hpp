#pragma once

#include <stdexcept>

namespace bellmanite {

/// Bad input. The message names the place and the cause, as in
/// "state 2, action 1: probabilities sum to 0.999".
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace bellmanite
