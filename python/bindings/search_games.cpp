// The games that a search plans on, one of which is made of Python functions.

#include "search_games.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <string>
#include <tuple>

#include "arrays.hpp"
#include "bellmanite/errors.hpp"
#include "bellmanite/search/games.hpp"
#include "learning/python_calls.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

/// See search/functions.py for what the adapter has. States go to it as flat tuples.
class FunctionGame final : public search::Game {
 public:
  FunctionGame(search::Rules given, const nb::object& adapter)
      : Game(std::move(given)),
        whole_(nb::cast<bool>(adapter.attr("whole"))),
        start_(share(adapter.attr("start"))),
        actions_(share(adapter.attr("actions"))),
        step_(share(adapter.attr("step"))),
        player_(share(adapter.attr("player"))),
        observe_(share(adapter.attr("observe"))) {}

  void start(std::span<double> state, search::Random& random) const override {
    const nb::gil_scoped_acquire gil;
    read_state((*start_)(random.bits()), state, "the state from start");
  }
  std::int32_t actions(std::span<const double> state, std::span<ActionIndex> out) const override {
    const nb::gil_scoped_acquire gil;
    std::size_t count = 0;
    for (const nb::handle action : (*actions_)(tuple_of(state))) {
      if (count == out.size()) throw InputError("actions gave more than num_actions actions");
      if (PyBool_Check(action.ptr())) {
        throw InputError("actions must give the numbers of the available actions, not a mask");
      }
      out[count++] = whole_number(action, "an action");
    }
    std::sort(out.begin(), out.begin() + count);
    return static_cast<std::int32_t>(std::unique(out.begin(), out.begin() + count) - out.begin());
  }
  search::Transition advance(std::span<double> state, ActionIndex action,
                             search::Random& random) const override {
    const nb::gil_scoped_acquire gil;
    if (rules().chance || steps_to_repeat_ <= 0) return step(state, action, random);
    std::vector<double> again(state.begin(), state.end());
    const search::Transition made = step(state, action, random);
    const search::Transition remade = step(again, action, random);
    if (made.reward != remade.reward || made.terminated != remade.terminated ||
        !std::ranges::equal(state, again)) {
      throw InputError(
          "step gave two results for one state and action; if it is random, say chance=True and "
          "draw from the generator that it is given");
    }
    --steps_to_repeat_;
    return made;
  }
  [[nodiscard]] std::int32_t player(std::span<const double> state) const override {
    if (rules().players == 1) return 0;
    const nb::gil_scoped_acquire gil;
    return whole_number((*player_)(tuple_of(state)), "the player");
  }
  void observe(std::span<const double> state, std::span<float> inputs) const override {
    const nb::gil_scoped_acquire gil;
    if (observe_->is_none()) return Game::observe(state, inputs);
    std::vector<double> numbers(inputs.size());
    read_state((*observe_)(tuple_of(state)), numbers, "the observation");
    Game::observe(numbers, inputs);
  }
  double rollout(std::span<double> state, double discount, std::int64_t steps,
                 search::Random& random) const override {
    const nb::gil_scoped_acquire gil;
    return Game::rollout(state, discount, steps, random);
  }

 private:
  search::Transition step(std::span<double> state, ActionIndex action,
                          search::Random& random) const {
    const nb::object result = rules().chance ? (*step_)(tuple_of(state), action, random.bits())
                                             : (*step_)(tuple_of(state), action);
    if (!nb::isinstance<nb::tuple>(result) || nb::len(result) != 3) {
      throw InputError("step must return (next state, reward, terminated)");
    }
    double reward = 0;
    read_numbers(result[1], {&reward, 1}, "the reward from step");
    read_state(result[0], state, "the state from step");
    return {reward, static_cast<bool>(nb::bool_(nb::object(result[2])))};
  }

  static std::int32_t whole_number(nb::handle given, const char* what) {
    std::int32_t number = 0;
    if (PyBool_Check(given.ptr())) return given.ptr() == Py_True ? 1 : 0;
    if (nb::try_cast(given, number)) return number;
    throw InputError(std::string(what) + " must be a whole number, not " + nb::repr(given).c_str());
  }

  [[nodiscard]] nb::object tuple_of(std::span<const double> state) const {
    nb::object numbers = nb::steal(PyTuple_New(std::ssize(state)));
    if (!numbers.is_valid()) throw nb::python_error();
    for (std::size_t at = 0; at < state.size(); ++at) {
      PyObject* number = whole_ && state[at] == std::floor(state[at])
                             ? PyLong_FromDouble(state[at])
                             : PyFloat_FromDouble(state[at]);
      if (number == nullptr) throw nb::python_error();
      PyTuple_SET_ITEM(numbers.ptr(), at, number);
    }
    return numbers;
  }

  static void read_state(nb::handle given, std::span<double> state, const char* what) {
    const bool is_flat = nb::isinstance<nb::tuple>(given) && nb::len(given) == state.size();
    if (!is_flat) read_numbers(given, state, what);
    for (std::size_t at = 0; at < state.size(); ++at) {
      const nb::handle entry = is_flat ? PyTuple_GET_ITEM(given.ptr(), at) : nullptr;
      if (is_flat) read_numbers(entry, state.subspan(at, 1), what);
      if (!std::isfinite(state[at])) throw InputError(std::string(what) + " is not finite");
      if (is_flat && std::abs(state[at]) >= 0x1p53 && PyLong_Check(entry.ptr())) {
        throw InputError(std::string(what) + " has an integer of 2^53 or more; split it in two");
      }
    }
  }

  /// A step with chance of its own would give false proofs, so the first ones are made twice.
  mutable std::atomic<std::int32_t> steps_to_repeat_ = 200;
  bool whole_;
  std::shared_ptr<nb::object> start_;
  std::shared_ptr<nb::object> actions_;
  std::shared_ptr<nb::object> step_;
  std::shared_ptr<nb::object> player_;
  std::shared_ptr<nb::object> observe_;
};

std::span<const double> checked_state(const HeldGame& held, const Input<double>& state) {
  search::actions_in(*held.game, span_of(state));
  return span_of(state);
}

}  // namespace

void bind_search_games(nb::module_& module) {
  using search::Rules;
  nb::class_<Rules>(module, "SearchRules")
      .def(nb::init<>())
      .def_rw("num_actions", &Rules::num_actions)
      .def_rw("state_size", &Rules::state_size)
      .def_rw("players", &Rules::players)
      .def_rw("chance", &Rules::chance)
      .def_rw("largest_return", &Rules::largest_return)
      .def_rw("shape", &Rules::shape)
      .def_rw("max_episode_steps", &Rules::max_episode_steps)
      .def("add_symmetry", [](Rules& rules, const Input<std::int32_t>& entries,
                              const Input<std::int32_t>& actions) {
        rules.symmetries.push_back({copy_of(entries), copy_of(actions)});
      });
  nb::class_<search::BoardOptions>(module, "SearchBoard")
      .def(nb::init<>())
      .def_rw("rows", &search::BoardOptions::rows)
      .def_rw("columns", &search::BoardOptions::columns)
      .def_rw("connect", &search::BoardOptions::connect)
      .def_rw("gravity", &search::BoardOptions::gravity);

  nb::class_<HeldGame>(module, "SearchGame")
      .def_static("of_board",
                  [](const search::BoardOptions& board) { return HeldGame{connect_four(board)}; })
      .def_static("of_task",
                  [](const learn::Task& task) { return HeldGame{search::game_of(task)}; })
      .def_static("of_structured",
                  [](const StructuredModel& model) {
                    return watch(SolveOptions{}, {}, [&](const SolveOptions& options) {
                      return HeldGame{search::game_of(model, options)};
                    });
                  })
      .def_static("of_functions",
                  [](const Rules& rules, const nb::object& adapter) {
                    return HeldGame{std::make_shared<FunctionGame>(rules, adapter)};
                  })
      .def_prop_ro("rules", [](const HeldGame& held) { return held.game->rules(); })
      .def("start", [](const HeldGame& held,
                       std::uint64_t seed) { return hand_over(start_of(*held.game, seed)); })
      .def("scatter",
           [](const HeldGame& held, std::uint64_t seed, std::uint64_t stream) {
             std::vector<double> state(held.game->rules().state_size);
             search::Random random(seed, stream);
             held.game->scatter(state, random);
             return hand_over(std::move(state));
           })
      .def("actions",
           [](const HeldGame& held, const Input<double>& state) {
             return actions_in(*held.game, span_of(state));
           })
      .def("player",
           [](const HeldGame& held, const Input<double>& state) {
             return held.game->player(checked_state(held, state));
           })
      .def("advance",
           [](const HeldGame& held, const Input<double>& from, ActionIndex action,
              std::uint64_t seed) {
             std::vector<double> state = copy_of(from);
             const auto [reward, terminated] = take(*held.game, state, action, seed);
             return std::tuple(hand_over(std::move(state)), reward, terminated);
           })
      .def("observe",
           [](const HeldGame& held, const Input<double>& state) {
             std::vector<float> inputs(held.game->observation_size());
             held.game->observe(checked_state(held, state), inputs);
             return hand_over(std::move(inputs));
           })
      .def("cells", [](const HeldGame& held, const Input<double>& state) {
        return hand_over(dynamic_cast<const search::BoardGame&>(*held.game).cells(span_of(state)));
      });
}

}  // namespace bellmanite::python
