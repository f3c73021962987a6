// Environments, and what is worked out from a model or a log without a learner.

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "arrays.hpp"
#include "bellmanite/errors.hpp"
#include "bellmanite/learn.hpp"
#include "bellmanite/sampler.hpp"
#include "learning/python_calls.hpp"
#include "topics.hpp"

namespace bellmanite::python {
namespace {

using namespace learn;

const Simulator& simulator_in(const Task& task) {
  return dynamic_cast<const Simulator&>(*task.environment);
}

std::vector<double> state_for(const Simulator& simulator, const Input<double>& given) {
  std::vector<double> state = copy_of(given);
  const auto finite = [](double number) { return std::isfinite(number); };
  if (std::ssize(state) != simulator.state_size() || !std::ranges::all_of(state, finite) ||
      !simulator.admits(state)) {
    throw InputError("a state of this simulator is " + std::to_string(simulator.state_size()) +
                     " numbers within its bounds");
  }
  return state;
}

void bind_tasks(nb::module_& module) {
  nb::class_<Spaces>(module, "Spaces")
      .def(nb::init<>())
      .def_rw("num_actions", &Spaces::num_actions)
      .def_rw("num_states", &Spaces::num_states)
      .def_rw("shape", &Spaces::shape)
      .def_rw("pixels", &Spaces::pixels)
      .def_rw("low", &Spaces::low)
      .def_rw("high", &Spaces::high)
      .def_rw("masked", &Spaces::masked)
      .def_rw("copies", &Spaces::copies);

  nb::class_<Task>(module, "Task")
      .def_static(
          "of_model",
          [](const Mdp& mdp, const std::string& reward) -> Task {
            return simulator_of(mdp, reward);
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def_static("of_adapter",
                  [](const Spaces& spaces, nb::object adapter) -> Task {
                    return python_environment(spaces, std::move(adapter));
                  })
      .def_static("of_functions",
                  [](const Spaces& spaces, std::int64_t max_episode_steps, nb::object start,
                     nb::object scatter, nb::object step) -> Task {
                    return python_simulator(spaces, max_episode_steps, std::move(start),
                                            std::move(scatter), std::move(step));
                  })
      .def_static(
          "catch_game",
          [](std::int64_t rows, std::int64_t columns) -> Task { return catch_game(rows, columns); })
      .def_static("cart_pole", []() -> Task { return cart_pole(); })
      .def_static("mountain_car", []() -> Task { return mountain_car(); })
      .def_static("acrobot", []() -> Task { return acrobot(); })
      .def_prop_ro("spaces", [](const Task& task) { return task.environment->spaces(); })
      .def("start",
           [](const Task& task, std::uint64_t seed) {
             std::vector<double> state(simulator_in(task).state_size());
             Random random(seed);
             simulator_in(task).start(state, random);
             return hand_over(std::move(state));
           })
      .def("advance",
           [](const Task& task, const Input<double>& from, ActionIndex action, std::uint64_t seed) {
             std::vector<double> state = state_for(simulator_in(task), from);
             Random random(seed);
             const auto [reward, terminated] = simulator_in(task).advance(state, action, random);
             return std::tuple(hand_over(std::move(state)), reward, terminated);
           })
      .def("observe", [](const Task& task, const Input<double>& state) {
        const Simulator& simulator = simulator_in(task);
        ObservationBuffer buffer(simulator.spaces());
        const Observation seen = buffer.observe(simulator, state_for(simulator, state));
        std::vector numbers(seen.vector.begin(), seen.vector.end());
        numbers.insert(numbers.end(), seen.pixels.begin(), seen.pixels.end());
        return hand_over(std::move(numbers));
      });
}

void bind_textbook_models(nb::module_& module) {
  module.def("cliff_walking", &cliff_walking)
      .def("windy_grid", &windy_grid)
      .def("dyna_maze", &dyna_maze)
      .def("baird", &baird)
      .def("boyan_chain", &boyan_chain)
      .def("hallway_options", &hallway_options);
  nb::class_<RandomWalkOptions>(module, "RandomWalk")
      .def(nb::init<>())
      .def_rw("states", &RandomWalkOptions::states)
      .def_rw("max_jump", &RandomWalkOptions::max_jump)
      .def_rw("left_reward", &RandomWalkOptions::left_reward)
      .def_rw("right_reward", &RandomWalkOptions::right_reward)
      .def("build", &random_walk, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<FourRoomsOptions>(module, "FourRooms")
      .def(nb::init<>())
      .def_rw("goal", &FourRoomsOptions::goal)
      .def_rw("goal_reward", &FourRoomsOptions::goal_reward)
      .def("build", &four_rooms);
  nb::class_<ChainWalkOptions>(module, "ChainWalk")
      .def(nb::init<>())
      .def_rw("states", &ChainWalkOptions::states)
      .def_rw("paying", &ChainWalkOptions::paying)
      .def("build", &chain_walk, nb::call_guard<nb::gil_scoped_release>());
}

void bind_temporal_options(nb::module_& module) {
  nb::class_<Option> option(module, "TemporalOption");
  option.def(nb::init<>()).def_rw("name", &Option::name);
  def_array(option, "initiation", &Option::initiation);
  def_array(option, "policy", &Option::policy);
  def_array(option, "termination", &Option::termination);

  module.def("option_to_reach",
             [](const Mdp& mdp, const std::string& name, const Input<StateIndex>& within,
                const Input<StateIndex>& targets, double discount) {
               return without_gil([&] {
                 return option_to_reach(mdp, name, span_of(within), span_of(targets), discount);
               });
             });
  module.def("option_model", [](const Mdp& mdp, const std::vector<Option>& options, double discount,
                                bool primitives, const std::string& reward) {
    const SolveOptions solving{.reward = reward, .progress = interruptible(nb::none())};
    OptionModel made =
        without_gil([&] { return option_model(mdp, options, discount, primitives, solving); });
    return std::pair(made.mdp, hand_over(std::move(made.discounts)));
  });
}

void bind_logs(nb::module_& module) {
  nb::class_<EstimateOptions>(module, "EstimateOptions")
      .def(nb::init<>())
      .def_rw("discount", &EstimateOptions::discount)
      .def_rw("minimize", &EstimateOptions::minimize)
      .def_rw("like", &EstimateOptions::like)
      .def_rw("unexplored_value", &EstimateOptions::unexplored_value);
  nb::class_<EstimatedModel> estimated(module, "EstimatedModel");
  estimated.def_ro("mdp", &EstimatedModel::mdp, nb::rv_policy::copy);
  def_array(estimated, "counts", &EstimatedModel::counts);
  def_array(estimated, "uncovered_states", &EstimatedModel::uncovered_states);
  def_array(estimated, "uncovered_actions", &EstimatedModel::uncovered_actions);
  def_array(estimated, "unexplored", &EstimatedModel::unexplored);

  module.def(
      "estimate_model", [](const Labels& state_labels, const Labels& action_labels,
                           const Input<StateIndex>& states, const Input<ActionIndex>& actions,
                           const Input<double>& rewards, const Input<StateIndex>& next_states,
                           const Input<std::uint8_t>& terminated, const EstimateOptions& options) {
        return without_gil([&] {
          return estimate_model({state_labels, action_labels, span_of(states), span_of(actions),
                                 span_of(rewards), span_of(next_states), span_of(terminated)},
                                options);
        });
      });
}

}  // namespace

void bind_learning(nb::module_& module) {
  nb::class_<Sampler>(module, "Sampler")
      .def(nb::init<Mdp, std::string_view>(), nb::call_guard<nb::gil_scoped_release>())
      .def("start", &Sampler::start)
      .def("step",
           [](const Sampler& sampler, StateIndex state, ActionIndex action, std::uint64_t bits) {
             const Sample sample = sampler.step(state, action, bits);
             return std::pair(sample.next_state, sample.reward);
           });
  bind_tasks(module);
  bind_temporal_options(module);
  bind_textbook_models(module);
  bind_logs(module);
  bind_learners(module);
}

}  // namespace bellmanite::python
