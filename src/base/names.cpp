#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/refuse.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite {
namespace {

// In the order of the enumerations.
constexpr auto kMethods = std::to_array<std::string_view>(
    {"auto", "value_iteration", "gauss_seidel", "policy_iteration", "modified_policy_iteration",
     "inexact_policy_iteration", "direct", "backward_induction"});
constexpr auto kInstructionSets =
    std::to_array<std::string_view>({"auto", "portable", "avx2", "avx512"});

template <typename Enum>
Enum parse(std::string_view name, std::span<const std::string_view> names, std::string_view kind) {
  std::string plain(name);
  for (char& letter : plain) {
    letter = letter == '-' ? '_' : static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  }
  const auto found = std::find(names.begin(), names.end(), plain);
  if (found == names.end()) {
    detail::refuse("unknown {} '{}'; choose from {}", kind, name, fmt::join(names, ", "));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view name_of(Method method) { return kMethods.at(static_cast<std::size_t>(method)); }

std::string_view name_of(InstructionSet instruction_set) {
  return kInstructionSets.at(static_cast<std::size_t>(instruction_set));
}

Method parse_method(std::string_view name) { return parse<Method>(name, kMethods, "method"); }

InstructionSet parse_instruction_set(std::string_view name) {
  return parse<InstructionSet>(name, kInstructionSets, "instruction set");
}

}  // namespace bellmanite
