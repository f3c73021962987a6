#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "arrays.hpp"
#include "bellmanite/mdp.hpp"
#include "topics.hpp"

namespace bellmanite::python {
namespace {

void bind_records(nb::module_& module) {
  nb::class_<Branch>(module, "Branch")
      .def_ro("next_state", &Branch::next_state)
      .def_ro("probability", &Branch::probability)
      .def_ro("reward", &Branch::reward);

  nb::class_<ModelSummary>(module, "ModelSummary")
      .def_ro("states", &ModelSummary::states)
      .def_ro("actions", &ModelSummary::actions)
      .def_ro("pairs", &ModelSummary::pairs)
      .def_ro("transitions", &ModelSummary::transitions)
      .def_ro("terminal_states", &ModelSummary::terminal_states)
      .def_ro("largest_correction", &ModelSummary::largest_correction)
      .def_ro("shares_arrays", &ModelSummary::shares_arrays);

  nb::class_<ModelArrays::Reward> reward(module, "RewardValues");
  reward.def_ro("name", &ModelArrays::Reward::name).def_ro("on", &ModelArrays::Reward::on);
  def_array(reward, "values", &ModelArrays::Reward::values);

  nb::class_<ModelArrays> arrays(module, "ModelArrays");
  def_array(arrays, "states", &ModelArrays::states);
  def_array(arrays, "actions", &ModelArrays::actions);
  def_array(arrays, "row_starts", &ModelArrays::row_starts);
  def_array(arrays, "next_states", &ModelArrays::next_states);
  def_array(arrays, "probabilities", &ModelArrays::probabilities);
  arrays.def_ro("rewards", &ModelArrays::rewards).def_ro("options", &ModelArrays::options);
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_records(module);

  nb::class_<Mdp>(module, "Mdp")
      .def_prop_ro("states", &Mdp::states, nb::rv_policy::copy)
      .def_prop_ro("actions", &Mdp::actions, nb::rv_policy::copy)
      .def_prop_ro("num_states", &Mdp::num_states)
      .def_prop_ro("num_actions", [](const Mdp& mdp) { return mdp.actions().size(); })
      .def_prop_ro("num_pairs", &Mdp::num_pairs)
      .def_prop_ro("reward_names", &Mdp::reward_names)
      .def_prop_ro(
          "state_sets",
          [](const Mdp& mdp) {
            std::map<std::string, Output<StateIndex>> sets;
            for (const auto& [name, states] : mdp.state_sets()) {
              sets.emplace(name, hand_over(states));
            }
            return sets;
          },
          nb::rv_policy::move)
      .def("has_state_set",
           [](const Mdp& mdp, const std::string& name) { return mdp.state_sets().contains(name); })
      .def_prop_ro("durations", [](const Mdp& mdp) { return view_of(mdp.durations()); })
      .def_prop_ro("start", [](const Mdp& mdp) { return view_of(mdp.start()); })
      .def("summary", &Mdp::summary, nb::call_guard<nb::gil_scoped_release>())
      .def("pairs_of",
           [](const Mdp& mdp, StateIndex state) {
             const PairRange pairs = mdp.pairs_of(state);
             return std::pair(pairs.begin, pairs.end);
           })
      .def("action_of", &Mdp::action_of)
      .def("pair_states", [](const Mdp& mdp) { return hand_over(mdp.pair_states()); })
      .def("pair_actions", [](const Mdp& mdp) { return hand_over(mdp.pair_actions()); })
      .def("branches", &Mdp::branches)
      .def(
          "rewards",
          [](const Mdp& mdp, std::string_view reward) { return view_of(mdp.rewards(reward)); },
          nb::rv_policy::reference_internal)
      .def("to_arrays", &Mdp::to_arrays, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace bellmanite::python
