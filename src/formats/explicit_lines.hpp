#pragma once

#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "formats/scanner.hpp"

namespace bellmanite::detail {

/// Which columns follow the source in an explicit file: choice, target, value, observation, action.
struct LineLayout {
  bool has_choice = false;
  bool has_target = true;
  bool has_observation = false;
  /// Whether an action may end the line.
  bool has_action = false;
  std::int64_t num_states = INT32_MAX;
  /// As in "a probability".
  std::string_view value;
};

/// The lines of an explicit file, parsed on all cores. Columns that it lacks are empty.
struct ExplicitLines {
  ExplicitLines(const Scanner& text, const LineLayout& layout, Team& team);

  [[nodiscard]] std::int64_t size() const { return sources.size(); }
  [[nodiscard]] std::int32_t choice(std::int64_t line) const {
    return choices.empty() ? 0 : choices[line];
  }
  /// Finds a line again, for a message.
  [[nodiscard]] Scanner at(std::int64_t line) const;

  Buffer<StateIndex> sources;
  Buffer<std::int32_t> choices;
  std::vector<StateIndex> targets;
  std::vector<double> values;
  Buffer<std::int32_t> actions;
  std::vector<std::string> action_names;

 private:
  Scanner text_;
};

}  // namespace bellmanite::detail
