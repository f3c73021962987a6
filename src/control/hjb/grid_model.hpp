#pragma once

#include <span>

#include "base/team.hpp"
#include "bellmanite/mdp.hpp"
#include "control/hjb/stage.hpp"

namespace bellmanite::detail::hjb {

/// The actions of a model: to stop or end, a state's own control, and then the listed ones.
inline constexpr ActionIndex kStopAction = 0;
inline constexpr ActionIndex kOwnAction = 1;
inline constexpr ActionIndex kFirstListedAction = 2;
/// The action of a control's long step is that of its jumps plus this.
inline ActionIndex long_step_offset(const ControlList& listed) {
  return static_cast<ActionIndex>(listed.size()) + 1;
}

struct GridModel {
  /// The chain at its jumps, with one more state for the end.
  Mdp mdp;
  /// What all pairs have in common. The rest of a pair's discount is a chance to end.
  double discount;
};

/// `own` is empty, or has a control for each state. A running state with no action is refused.
GridModel build_model(const Stage& stage, std::span<const double> own, const ControlList& listed,
                      bool has_long_steps, Team& team);

/// The jump rates under `policy`, as a model in continuous time without rewards.
Mdp build_chain(const Stage& stage, std::span<const double> policy, Team& team);

}  // namespace bellmanite::detail::hjb
