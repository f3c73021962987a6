#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "bellmanite/learn/environment.hpp"
#include "learn/internal.hpp"
#include "model/model.hpp"
#include "model/sampler.hpp"

namespace bellmanite::learn::detail {

/// Whether a state has no action that moves or pays, so that the process is over there.
bool only_stays_put(const Model& model, std::span<const double> rewards, StateIndex state);

/// See simulator_of.
class ModelSimulator final : public Simulator {
 public:
  ModelSimulator(const Mdp& mdp, std::string reward);

  /// Null unless the environment is one.
  static const ModelSimulator* behind(const Environment& environment) {
    return dynamic_cast<const ModelSimulator*>(&environment);
  }

  void start(std::span<double> state, Random& random) const override;
  Transition advance(std::span<double> state, ActionIndex action, Random& random) const override;
  void observe(std::span<const double> state, Sensors& sensors) const override;
  void scatter(std::span<double> state, Random& random) const override;
  [[nodiscard]] bool admits(std::span<const double> state) const override;
  void locate(StateIndex state, std::span<double> vector) const override;
  [[nodiscard]] std::optional<KnownModel> known_model() const override { return known_; }

  [[nodiscard]] const Model& model() const { return known_.mdp.model(); }
  [[nodiscard]] std::span<const double> rewards() const { return rewards_; }
  [[nodiscard]] const AliasTables& tables() const { return tables_; }
  [[nodiscard]] bool available(PairIndex pair) const { return std::isfinite(rewards_[pair]); }
  [[nodiscard]] bool ends_in(StateIndex state) const { return ends_[state] != 0; }
  [[nodiscard]] StateIndex first_state(bool anywhere, Random& random) const {
    return anywhere ? live_[random.below(static_cast<StateIndex>(live_.size()))]
                    : tables_.start(random.bits());
  }
  /// Refuses an infinite reward that would be infinitely good.
  void check_direction(bool minimize) const;

 private:
  ModelSimulator(const Mdp& mdp, std::string reward, std::vector<double> coordinates, Team&& team);

  KnownModel known_;
  std::span<const double> rewards_;
  /// A row for each state, or empty if its position serves.
  std::vector<double> coordinates_;
  std::vector<std::uint8_t> ends_;
  std::vector<StateIndex> live_;
  AliasTables tables_;
};

}  // namespace bellmanite::learn::detail
