#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "bellmanite/labels.hpp"
#include "bellmanite/mdp.hpp"

namespace bellmanite {

/// Makes a model one transition at a time, in any order.
///
///     MdpBuilder builder;
///     builder.add("lobby", "stairs", "office", 1.0, -5.0);
///     const Mdp mdp = builder.start("lobby").build();
///
/// If all states have integer labels they are sorted; otherwise they keep their order of first
/// appearance. The same goes for actions.
class MdpBuilder {
 public:
  explicit MdpBuilder(std::vector<std::string> reward_names = {"reward"});

  MdpBuilder& add(const Label& state, const Label& action, const Label& next_state,
                  double probability, double reward = 0);
  /// With one reward for each name.
  MdpBuilder& add(const Label& state, const Label& action, const Label& next_state,
                  double probability, std::span<const double> rewards);

  /// Declares a state or an action, to fix its place in the order.
  MdpBuilder& state(const Label& state);
  MdpBuilder& action(const Label& action);

  // The states that these three name must be in the model by the time of build().
  MdpBuilder& start(const Label& state, double probability = 1);
  /// Ends the process in `state`, whatever actions were added for it.
  MdpBuilder& terminal(const Label& state);
  MdpBuilder& add_to_set(const std::string& name, const Label& state);

  /// Rescales rows of any positive sum.
  MdpBuilder& normalize();

  /// Takes the probabilities as rates; see ModelOptions::rates.
  MdpBuilder& rates();

  [[nodiscard]] Mdp build() const;

 private:
  struct Numbering {
    std::int32_t number(const Label& label);
    std::vector<Label> labels;
    std::unordered_map<Label, std::int32_t> numbers;
  };

  Numbering state_numbers_;
  Numbering action_numbers_;
  std::vector<StateIndex> states_;
  std::vector<ActionIndex> actions_;
  std::vector<StateIndex> next_states_;
  std::vector<double> probabilities_;
  std::vector<std::string> reward_names_;
  std::vector<std::vector<double>> rewards_;
  std::vector<std::pair<Label, double>> start_;
  std::vector<Label> terminal_;
  std::map<std::string, std::vector<Label>> state_sets_;
  bool normalize_ = false;
  bool rates_ = false;
};

}  // namespace bellmanite
