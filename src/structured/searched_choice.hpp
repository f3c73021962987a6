#pragma once

#include "base/team.hpp"
#include "structured/plan.hpp"

namespace bellmanite::detail::structured {

/// The first pass of a plan without slices, as a Search sees it.
class SearchedChoice final : public Choice {
 public:
  SearchedChoice(const Structure& structure, const Plan& plan, const double* input, double sign,
                 Team& team)
      : structure_(structure), plan_(plan), input_(input), sign_(sign), team_(team) {}

  [[nodiscard]] std::span<const VariableInfo> variables() const override {
    return structure_.variables;
  }
  void q(std::span<const StateIndex> states, std::span<const ActionIndex> actions,
         std::span<double> out) const override;
  [[nodiscard]] std::span<const double> continuation(StateIndex state) const override;
  [[nodiscard]] double sign() const override { return sign_; }
  void parallel_for(std::int64_t count,
                    const std::function<void(std::int64_t)>& task) const override;

 private:
  [[nodiscard]] Offsets offsets_of(StateIndex state, ActionIndex action) const;

  const Structure& structure_;
  const Plan& plan_;
  const double* input_;
  double sign_;
  Team& team_;
};

}  // namespace bellmanite::detail::structured
