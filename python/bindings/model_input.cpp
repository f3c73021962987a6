#include "bellmanite/model_input.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "bellmanite/mdp.hpp"
#include "interruptible.hpp"
#include "model_arrays.hpp"
#include "topics.hpp"

namespace bellmanite::python {
namespace {

using namespace nb::literals;

Mdp from_pairs(std::int64_t num_states, const IntegerInput& states, const IntegerInput& actions,
               const RewardInputs& rewards, const std::optional<IntegerInput>& row_starts,
               const std::optional<IntegerInput>& next_states, const Input<double>& probabilities,
               bool share, const ModelOptions& options) {
  PairArrays pairs{.num_states = num_states,
                   .states = integers_of(states),
                   .actions = integers_of(actions),
                   .rewards = rewards_of(rewards),
                   .row_starts = row_starts ? integers_of(*row_starts) : Integers{},
                   .next_states = next_states ? integers_of(*next_states) : Integers{},
                   .probabilities = span_of(probabilities)};
  if (share) {
    // An nb::ndarray takes the GIL itself when its last copy goes, on whichever thread that is.
    using Shared = std::pair<std::optional<IntegerInput>, Input<double>>;
    pairs.owner = std::make_shared<const Shared>(next_states, probabilities);
  }
  const Interruptible interruptible;
  return Mdp::from_pairs(pairs, options);
}

Mdp from_rows(std::int64_t num_states, const IntegerInput& states, const IntegerInput& actions,
              const IntegerInput& next_states, const Input<double>& probabilities,
              const RewardInputs& rewards, const ModelOptions& options) {
  const RowArrays rows{.num_states = num_states,
                       .states = integers_of(states),
                       .actions = integers_of(actions),
                       .next_states = integers_of(next_states),
                       .probabilities = span_of(probabilities),
                       .rewards = rewards_of(rewards)};
  const Interruptible interruptible;
  return Mdp::from_rows(rows, options);
}

Mdp from_arrays(std::int64_t num_states, std::int64_t num_actions,
                const Input<double>& probabilities, const RewardInputs& rewards, bool actions_first,
                const ModelOptions& options) {
  const DenseArrays arrays{
      .num_states = num_states,
      .num_actions = num_actions,
      .probabilities = span_of(probabilities),
      .rewards = rewards_of(rewards),
      .layout = actions_first ? Layout::kActionStateState : Layout::kStateActionState};
  const Interruptible interruptible;
  return Mdp::from_arrays(arrays, options);
}

}  // namespace

void bind_model_input(nb::module_& module) {
  nb::enum_<RewardOn>(module, "RewardOn")
      .value("STATE", RewardOn::kState)
      .value("PAIR", RewardOn::kPair)
      .value("TRANSITION", RewardOn::kTransition);

  nb::class_<ModelOptions> options(module, "ModelOptions");
  options.def(nb::init<>())
      .def_rw("state_labels", &ModelOptions::state_labels)
      .def_rw("action_labels", &ModelOptions::action_labels)
      .def_rw("terminal", &ModelOptions::terminal)
      .def_rw("state_sets", &ModelOptions::state_sets)
      .def_rw("normalize", &ModelOptions::normalize)
      .def_rw("rates", &ModelOptions::rates)
      .def_rw("threads", &ModelOptions::threads);
  def_array(options, "start", &ModelOptions::start);

  module.def("from_pairs", &from_pairs, "num_states"_a, "states"_a, "actions"_a, "rewards"_a,
             "row_starts"_a.none(), "next_states"_a.none(), "probabilities"_a, "share"_a,
             "options"_a);
  module.def("from_rows", &from_rows, "num_states"_a, "states"_a, "actions"_a, "next_states"_a,
             "probabilities"_a, "rewards"_a, "options"_a);
  module.def("from_arrays", &from_arrays, "num_states"_a, "num_actions"_a, "probabilities"_a,
             "rewards"_a, "actions_first"_a, "options"_a);
}

}  // namespace bellmanite::python
