// Planners, agents, and judging them. Python keeps two threads from using one of these at once.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>
#include <utility>

#include "arrays.hpp"
#include "bellmanite/errors.hpp"
#include "bellmanite/tree_search.hpp"
#include "learning/python_calls.hpp"
#include "search_games.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

Output<double> array_of_states(std::span<const double> states) {
  return hand_over(std::vector(states.begin(), states.end()));
}

search::Player player_of(const nb::object& function) {
  if (function.is_none()) return {};
  return [held = share(function)](std::span<const double> state) {
    const nb::gil_scoped_acquire gil;
    return nb::cast<ActionIndex>((*held)(array_of_states(state)));
  };
}

/// From an agent, or from a function of flat states that gives (priors or None, values).
search::Evaluator evaluator_of(const nb::object& source) {
  if (nb::isinstance<search::Agent>(source)) {
    return [held = share(source), agent = nb::cast<search::Agent*>(source)](auto... arguments) {
      agent->evaluate(arguments...);
    };
  }
  return [held = share(source)](std::span<const double> states, std::span<double> priors,
                                std::span<double> values) {
    const nb::gil_scoped_acquire gil;
    const nb::object found = (*held)(array_of_states(states));
    if (!found[0].is_none()) read_numbers(found[0], priors, "the evaluator's array of priors");
    read_numbers(found[1], values, "the evaluator's array of values");
  };
}

template <class Searcher>
search::Plan watched_plan(Searcher& searcher, const Input<double>& given,
                          const search::PlanBudget& limits, const Listener& listener) {
  const std::vector<double> state = copy_of(given);
  return watch(limits, listener, [&](const auto& budget) { return searcher.plan(state, budget); });
}

void bind_planners(nb::module_& module) {
  using namespace nb::literals;
  using search::Plan;
  using search::PlanBudget;
  using search::PlannerOptions;
  nb::class_<PlannerOptions>(module, "PlannerOptions")
      .def(nb::init<>())
      .def_rw("discount", &PlannerOptions::discount)
      .def_rw("minimize", &PlannerOptions::minimize)
      .def_rw("seed", &PlannerOptions::seed)
      .def_rw("exploration", &PlannerOptions::exploration)
      .def_rw("rollouts", &PlannerOptions::rollouts)
      .def_rw("rollout_steps", &PlannerOptions::rollout_steps)
      .def_rw("batch_size", &PlannerOptions::batch_size)
      .def_rw("widening", &PlannerOptions::widening)
      .def_rw("reuse", &PlannerOptions::reuse)
      .def_rw("max_bytes", &PlannerOptions::max_bytes)
      .def("set_rule",
           [](PlannerOptions& options, bool puct) {
             options.rule = puct ? search::Selection::kPuct : search::Selection::kUct;
           })
      .def("set_evaluator", [](PlannerOptions& options, const nb::object& source) {
        options.evaluator = evaluator_of(source);
      });
  nb::class_<PlanBudget>(module, "PlanBudget")
      .def(nb::init<>())
      .def_rw("simulations", &PlanBudget::simulations)
      .def_rw("time_limit", &PlanBudget::time_limit)
      .def_rw("horizon", &PlanBudget::horizon);
  nb::class_<Plan> plan(module, "SearchPlan");
  plan.def_ro("action", &Plan::action)
      .def_ro("value", &Plan::value)
      .def_ro("proven", &Plan::proven)
      .def_ro("actions", &Plan::actions)
      .def_ro("visits", &Plan::visits)
      .def_ro("simulations", &Plan::simulations)
      .def_ro("reused", &Plan::reused)
      .def_ro("nodes", &Plan::nodes)
      .def_ro("seconds", &Plan::seconds);
  def_array(plan, "q", &Plan::q);
  def_array(plan, "priors", &Plan::priors);
  nb::class_<search::Planner>(module, "SearchPlanner")
      .def_static("make",
                  [](const HeldGame& held, const PlannerOptions& options) {
                    return search::Planner(held.game, options);
                  })
      .def("plan", &watched_plan<search::Planner>, "state"_a, "budget"_a, "listener"_a.none());
}

void bind_self_play(nb::module_& module) {
  using namespace nb::literals;
  using search::Agent;
  using search::Budget;
  using search::MuZero;
  using search::Settings;
  nb::class_<MuZero>(module, "MuZero")
      .def(nb::init<>())
      .def_rw("latent", &MuZero::latent)
      .def_rw("unroll", &MuZero::unroll)
      .def_rw("consistency", &MuZero::consistency);
  nb::class_<Settings>(module, "SelfPlaySettings")
      .def(nb::init<>())
      .def_rw("discount", &Settings::discount)
      .def_rw("minimize", &Settings::minimize)
      .def_rw("seed", &Settings::seed)
      .def_rw("simulations", &Settings::simulations)
      .def_rw("exploration", &Settings::exploration)
      .def_rw("noise", &Settings::noise)
      .def_rw("exploring_starts", &Settings::exploring_starts)
      .def_rw("max_episode_steps", &Settings::max_episode_steps)
      .def_rw("games", &Settings::games)
      .def_rw("hidden", &Settings::hidden)
      .def_rw("convolutions", &Settings::convolutions)
      .def_rw("step_size", &Settings::step_size)
      .def_rw("batch_size", &Settings::batch_size)
      .def_rw("buffer_size", &Settings::buffer_size)
      .def_rw("replays", &Settings::replays)
      .def_rw("lambda_", &Settings::lambda);
  nb::class_<Budget>(module, "SelfPlayBudget")
      .def(nb::init<>())
      .def_rw("steps", &Budget::steps)
      .def_rw("time_limit", &Budget::time_limit)
      .def_rw("threads", &Budget::threads);

  using Stored = std::tuple<Input<double>, Input<std::int64_t>, Input<std::uint8_t>>;
  nb::class_<Agent>(module, "SelfPlayAgent")
      .def_static(
          "make",
          [](const HeldGame& held, const std::optional<MuZero>& model, const Settings& settings,
             const std::optional<Stored>& stored) {
            const search::Algorithm method =
                model ? search::Algorithm(*model) : search::AlphaZero{};
            if (!stored) return Agent(held.game, method, settings);
            const auto& [numbers, integers, bytes] = *stored;
            return Agent(held.game, method, settings,
                         {copy_of(numbers), copy_of(integers), copy_of(bytes)});
          },
          "game"_a, "model"_a.none(), "settings"_a, "checkpoint"_a.none())
      .def(
          "train",
          [](Agent& agent, const Budget& limits, const Listener& listener) {
            watch(limits, listener, [&](const Budget& budget) { agent.train(budget); });
          },
          "budget"_a, "listener"_a.none())
      .def("plan", &watched_plan<Agent>, "state"_a, "budget"_a, "listener"_a.none())
      .def("evaluate",
           [](Agent& agent, const Input<double>& given, std::size_t count, std::size_t actions) {
             const std::vector<double> states = copy_of(given);
             std::vector<double> priors(count * actions);
             std::vector<double> values(count);
             without_gil([&] { agent.evaluate(states, priors, values); });
             return std::pair(hand_over(std::move(priors)), hand_over(std::move(values)));
           })
      .def_prop_ro("settings", &Agent::settings)
      .def_prop_ro("steps", &Agent::steps)
      .def_prop_ro("episodes", &Agent::episodes)
      .def("curve",
           [](const Agent& agent) {
             std::vector<double> rows;
             for (const search::CurvePoint& at : agent.curve()) {
               rows.insert(rows.end(), {at.steps, at.episodes, at.returns, at.loss, at.policy_loss,
                                        at.value_error, at.reward_error});
             }
             return hand_over(std::move(rows));
           })
      .def("checkpoint", [](const Agent& agent) {
        search::Checkpoint saved = without_gil([&] { return agent.checkpoint(); });
        return std::tuple(hand_over(std::move(saved.numbers)), hand_over(std::move(saved.integers)),
                          hand_over(std::move(saved.bytes)));
      });
}

void bind_judges(nb::module_& module) {
  using search::ExactOptions;
  using search::ExactSolver;
  using search::MatchOptions;
  nb::class_<ExactOptions>(module, "ExactSearchOptions")
      .def("__init__",
           [](ExactOptions* self) {
             new (self) ExactOptions{.progress = interruptible(nb::none())};
           })
      .def_rw("max_states", &ExactOptions::max_states);
  nb::class_<ExactSolver>(module, "ExactGameSolver")
      .def_static("make",
                  [](const HeldGame& held, const ExactOptions& options) {
                    return ExactSolver(held.game, options);
                  })
      .def("value",
           [](ExactSolver& solver, const Input<double>& given) {
             return without_gil([&, state = copy_of(given)] { return solver.value(state); });
           })
      .def("q", [](ExactSolver& solver, const Input<double>& given) {
        return hand_over(without_gil([&, state = copy_of(given)] { return solver.q(state); }));
      });
  module.def("all_positions",
             [](const HeldGame& held, const Input<double>& given, const ExactOptions& options) {
               return hand_over(without_gil([&, start = copy_of(given)] {
                 return all_positions(*held.game, start, options);
               }));
             });
  module.def("worst_case", [](const HeldGame& held, const Input<double>& given,
                              const nb::object& player, int seat, const ExactOptions& options) {
    return without_gil([&, start = copy_of(given), chooser = player_of(player)] {
      return worst_case(held.game, start, chooser, seat, options);
    });
  });

  nb::class_<MatchOptions>(module, "SearchMatchOptions")
      .def(nb::init<>())
      .def_rw("episodes", &MatchOptions::episodes)
      .def_rw("discount", &MatchOptions::discount)
      .def_rw("seed", &MatchOptions::seed)
      .def_rw("max_episode_steps", &MatchOptions::max_episode_steps);
  module.def("play_match",
             [](const HeldGame& held, const nb::list& functions, const MatchOptions& given) {
               std::vector<search::Player> players;
               for (const nb::handle function : functions)
                 players.push_back(player_of(nb::borrow(function)));
               return hand_over(watch(given, {}, [&](const MatchOptions& options) {
                 return play(*held.game, players, options);
               }));
             });
}

}  // namespace

void bind_search(nb::module_& module) {
  bind_search_games(module);
  bind_planners(module);
  bind_self_play(module);
  bind_judges(module);
}

}  // namespace bellmanite::python
