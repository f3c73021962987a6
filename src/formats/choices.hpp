#pragma once

// The form that the model checkers' formats share, and the way from it to ours.

#include <cstdint>
#include <string>
#include <vector>

#include "bellmanite/formats.hpp"

namespace bellmanite::detail {

/// ChoiceArrays, owned and known to be in shape.
struct Choices {
  struct Reward {
    std::string name;
    std::vector<double> by_state{};
    std::vector<double> by_choice{};
    std::vector<double> by_branch{};
  };
  [[nodiscard]] StateIndex num_states() const {
    return static_cast<StateIndex>(first_choice.size() - 1);
  }
  [[nodiscard]] std::int64_t num_choices() const { return first_choice.back(); }

  std::vector<std::int64_t> first_choice;
  std::vector<std::int64_t> first_branch;
  std::vector<StateIndex> targets;
  /// Probabilities, or with `options.rates` rates.
  std::vector<double> weights;
  std::vector<std::int32_t> actions;
  std::vector<std::string> action_names;
  std::vector<Reward> rewards;
  /// With action labels, `actions` are final. Without a start, the set kInitial gives it.
  ModelOptions options;
};

/// The states of the set kTerminal lose their free loop.
ModelFile model_of(Choices choices);

/// Sets `options.action_labels`, and makes `actions` positions among them.
void label_actions(Choices& choices);

/// `labels_of`, refusing two of one name. `noun` is as in "state".
Labels distinct_labels(std::vector<std::string> names, std::string_view noun, const File& file);

}  // namespace bellmanite::detail
