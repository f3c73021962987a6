#include "bellmanite/games.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "interruptible.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

using games::Game;
using StrategyInputs = std::vector<Input<double>>;

games::Strategies strategies_of(const StrategyInputs& inputs) {
  games::Strategies strategies;
  for (const Input<double>& input : inputs) strategies.push_back(copy_of(input));
  return strategies;
}

/// Copies, so that they own their memory.
std::vector<Output<double>> strategy_arrays(std::span<const std::vector<double>> strategies) {
  std::vector<Output<double>> arrays;
  for (const std::vector<double>& strategy : strategies) arrays.push_back(hand_over(strategy));
  return arrays;
}

/// A result, and why it missed its accuracy if it did. Python raises the error, with labels.
template <class Solver>
auto run_game_solver(const games::Options& options, const Listener& listener,
                     const Solver& solver) {
  using Found = decltype(solver(options));
  return watch(options, listener,
               [&](const games::Options& watched) -> std::pair<Found, std::optional<std::string>> {
                 try {
                   return {solver(watched), std::nullopt};
                 } catch (const AccuracyErrorOf<Found>& error) {
                   return {error.solution(), error.what()};
                 }
               });
}

template <class Found>
nb::class_<Found> bind_game_result(nb::module_& module, const char* name) {
  return nb::class_<Found>(module, name)
      .def("strategies", [](const Found& self) { return strategy_arrays(self.strategies); })
      .def_ro("error_bound", &Found::error_bound)
      .def_ro("converged", &Found::converged)
      .def_ro("iterations", &Found::iterations)
      .def_ro("seconds", &Found::seconds);
}

template <class Found>
nb::class_<Found> bind_result_by_state(nb::module_& module, const char* name) {
  nb::class_<Found> bound = bind_game_result<Found>(module, name);
  def_array(bound, "values", &Found::values);
  def_array(bound, "lower", &Found::lower);
  def_array(bound, "upper", &Found::upper);
  return bound.def_ro("method", &Found::method);
}

void bind_game_model(nb::module_& module) {
  nb::class_<games::Choices> choices(module, "GameChoices");
  choices.def_prop_ro("first", [](const games::Choices& self) { return view_of(self.first); })
      .def_prop_ro("actions", [](const games::Choices& self) { return view_of(self.actions); });

  nb::class_<Game>(module, "StochasticGame")
      .def_static("of",
                  [](const Mdp& joint, const std::vector<Labels>& actions,
                     const Input<ActionIndex>& parts) {
                    return without_gil([&] { return Game(joint, actions, span_of(parts)); });
                  })
      .def_static("soccer", &games::soccer, nb::call_guard<Interruptible>())
      .def_prop_ro("mdp", &Game::mdp)
      .def_prop_ro("is_zero_sum", &Game::is_zero_sum)
      .def_prop_ro("is_turn_based", &Game::is_turn_based)
      .def("actions", &Game::actions)
      .def("choices", &Game::choices, nb::rv_policy::reference_internal)
      .def("uniform_strategies",
           [](const Game& self) { return strategy_arrays(self.uniform_strategies()); })
      .def("against", [](const Game& self, const StrategyInputs& inputs, int player) {
        const Interruptible interruptible;
        return self.against(strategies_of(inputs), player);
      });
}

void bind_game_solvers(nb::module_& module) {
  using games::Options;
  using nb::literals::operator""_a;
  nb::enum_<games::Method>(module, "GameMethod")
      .value("auto", games::Method::kAuto)
      .value("shapley", games::Method::kShapley)
      .value("strategy_iteration", games::Method::kStrategyIteration)
      .value("homotopy", games::Method::kHomotopy);
  nb::class_<Options>(module, "GameOptions")
      .def(nb::init<>())
      .def_rw("rtol", &Options::rtol)
      .def_rw("atol", &Options::atol)
      .def_rw("method", &Options::method)
      .def_rw("seed", &Options::seed)
      .def_rw("threads", &Options::threads)
      .def_rw("max_iterations", &Options::max_iterations)
      .def_rw("time_limit", &Options::time_limit);

  bind_game_result<games::MatrixSolution>(module, "MatrixGameSolution")
      .def_ro("value", &games::MatrixSolution::value)
      .def_ro("lower", &games::MatrixSolution::lower)
      .def_ro("upper", &games::MatrixSolution::upper);
  bind_result_by_state<games::ZeroSumSolution>(module, "ZeroSumSolution");
  auto profile = bind_result_by_state<games::Profile>(module, "StrategyProfile");
  def_array(profile, "state_gains", &games::Profile::state_gains);
  def_array(profile, "gains", &games::Profile::gains);

  module.def(
      "matrix_game",
      [](const Input<double>& payoffs, std::int64_t rows, std::int64_t columns,
         const Options& options, const Listener& listener) {
        return run_game_solver(options, listener, [&](const Options& watched) {
          return games::matrix_game(span_of(payoffs), rows, columns, watched);
        });
      },
      "payoffs"_a, "rows"_a, "columns"_a, "options"_a, "listener"_a.none());
  module.def(
      "solve_zero_sum",
      [](const Game& game, double discount, const Options& options, const Listener& listener) {
        return run_game_solver(options, listener, [&](const Options& watched) {
          return games::solve(game, discount, watched);
        });
      },
      "game"_a, "discount"_a, "options"_a, "listener"_a.none());
  module.def(
      "nash",
      [](const Game& game, const Input<double>& discounts, const Options& options,
         const Listener& listener) {
        return run_game_solver(options, listener, [&](const Options& watched) {
          return games::nash(game, copy_of(discounts), watched);
        });
      },
      "game"_a, "discounts"_a, "options"_a, "listener"_a.none());
  module.def(
      "evaluate_strategies",
      [](const Game& game, const StrategyInputs& strategies, const Input<double>& discounts,
         const Options& options, const Listener& listener) {
        return run_game_solver(options, listener, [&](const Options& watched) {
          return games::evaluate(game, strategies_of(strategies), copy_of(discounts), watched);
        });
      },
      "game"_a, "strategies"_a, "discounts"_a, "options"_a, "listener"_a.none());
}

void bind_minimax_q(nb::module_& module) {
  using games::MinimaxQ;
  using games::MinimaxQOptions;
  using games::Training;
  using nb::literals::operator""_a;
  nb::class_<MinimaxQOptions>(module, "MinimaxQOptions")
      .def(nb::init<>())
      .def_rw("seed", &MinimaxQOptions::seed)
      .def_rw("epsilon", &MinimaxQOptions::epsilon)
      .def_rw("step_size", &MinimaxQOptions::step_size)
      .def_rw("step_decay", &MinimaxQOptions::step_decay)
      .def_rw("initial", &MinimaxQOptions::initial);
  nb::class_<Training> training(module, "MinimaxQTraining");
  def_array(training, "opponent", &Training::opponent);
  training.def(nb::init<>())
      .def_rw("steps", &Training::steps)
      .def_rw("max_episode_steps", &Training::max_episode_steps)
      .def_rw("time_limit", &Training::time_limit)
      .def_rw("exploring_starts", &Training::exploring_starts);

  using Saved = games::MinimaxQCheckpoint;
  nb::class_<Saved> saved(module, "MinimaxQCheckpoint");
  def_array(saved, "q", &Saved::q);
  def_array(saved, "visits", &Saved::visits);
  saved.def(nb::init<>())
      .def_rw("steps", &Saved::steps)
      .def_rw("step_size", &Saved::step_size)
      .def_rw("random", &Saved::random)
      .def_rw("playing", &Saved::playing)
      .def_rw("episode_steps", &Saved::episode_steps);

  nb::class_<MinimaxQ>(module, "MinimaxQ")
      .def(nb::init<const Game&, double, const MinimaxQOptions&>())
      .def_static("of_shape",
                  [](StateIndex states, ActionIndex rows, ActionIndex columns, double discount,
                     const MinimaxQOptions& options) {
                    return MinimaxQ(states, {rows, columns}, discount, options);
                  })
      .def(
          "train",
          [](MinimaxQ& self, const Training& settings, const Listener& listener) {
            watch(settings, listener, [&](const Training& watched) { self.train(watched); });
          },
          "training"_a, "listener"_a.none())
      .def("checkpoint", &MinimaxQ::checkpoint)
      .def("restore", &MinimaxQ::restore)
      .def("act", &MinimaxQ::act)
      .def(
          "update",
          [](MinimaxQ& self, StateIndex state, ActionIndex row, ActionIndex column, double reward,
             std::optional<StateIndex> next) { self.update(state, {row, column}, reward, next); },
          "state"_a, "row"_a, "column"_a, "reward"_a, "next_state"_a.none())
      .def("choices", &MinimaxQ::choices, nb::rv_policy::reference_internal)
      .def_prop_ro("steps", &MinimaxQ::steps)
      .def("values", [](MinimaxQ& self) { return hand_over(self.values()); })
      .def("strategies", [](MinimaxQ& self) { return strategy_arrays(self.strategies()); })
      .def("q", [](const MinimaxQ& self, StateIndex state) { return hand_over(self.q(state)); });
}

}  // namespace

void bind_games(nb::module_& module) {
  bind_game_model(module);
  bind_game_solvers(module);
  bind_minimax_q(module);
}

}  // namespace bellmanite::python
