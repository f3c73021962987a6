#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "arrays.hpp"
#include "bellmanite/errors.hpp"
#include "bellmanite/learn.hpp"
#include "learning/python_calls.hpp"

namespace bellmanite::python {
namespace {

using namespace nb::literals;
using namespace learn;

using Releasing = nb::call_guard<nb::gil_scoped_release>;

/// The parameters of every kind of features, so that Python sets them by name.
struct FeatureParameters {
  [[nodiscard]] Features chosen() const {
    if (kind == "TileCoding") return TileCoding{tilings, tiles, max_features, box};
    if (kind == "RadialBasis") return RadialBasis{centers, width, box};
    if (kind == "Fourier") return Fourier{order, box};
    if (kind == "Polynomial") return Polynomial{degree, box};
    if (kind == "Aggregation") return Aggregation{groups};
    if (kind == "table") return FeatureTable{size, rows};
    if (kind == "function") return FeatureFunction{size, compute};
    throw InputError("unknown kind of features '" + kind + "'");
  }

  std::string kind;
  Box box;
  std::int32_t tilings = 0;
  std::vector<std::int32_t> tiles;
  std::int32_t max_features = 0;
  std::vector<std::int32_t> centers;
  double width = 0;
  std::int32_t order = 0;
  std::int32_t degree = 0;
  std::vector<std::int32_t> groups;
  std::int32_t size = 0;
  std::vector<double> rows;
  decltype(FeatureFunction::compute) compute;
};

/// The same for the methods.
struct MethodParameters {
  [[nodiscard]] Algorithm chosen() const {
    if (whole) return *whole;
    if (name == "monte_carlo") return MonteCarlo{policy, first_visit};
    if (name == "td") return Td{policy, n, {lambda, accumulating}};
    if (name == "q_learning") return QLearning{};
    if (name == "double_q_learning") return DoubleQLearning{};
    if (name == "sarsa") return Sarsa{{lambda, accumulating}};
    if (name == "expected_sarsa") return ExpectedSarsa{};
    if (name == "dyna_q") return DynaQ{planning_steps};
    if (name == "prioritized_sweeping") return PrioritizedSweeping{planning_steps, threshold};
    if (name == "smdp_q_learning") return SmdpQLearning{options, primitives};
    if (name == "intra_option_q_learning") return IntraOptionQLearning{options, primitives};
    if (name == "linear_td")
      return LinearTd{features.chosen(), policy, behavior, {lambda, accumulating}};
    if (name == "tdc") return Tdc{features.chosen(), policy, behavior, correction_ratio};
    if (name == "lstd") return Lstd{features.chosen(), policy, behavior, lambda};
    if (name == "residual_gradient") return ResidualGradient{features.chosen(), policy};
    if (name == "linear_sarsa") return LinearSarsa{features.chosen(), {lambda, accumulating}};
    throw InputError("unknown method '" + name + "'");
  }

  template <class Method>
  void use(const Method& method) {
    whole = method;
  }

  /// A method whose own struct is bound. It needs none of the rest.
  std::optional<Algorithm> whole;
  std::string name;
  FeatureParameters features;
  Behavior policy;
  std::optional<Behavior> behavior;
  std::vector<Option> options;
  std::int64_t n = 1;
  std::int64_t planning_steps = 0;
  double lambda = 0;
  double threshold = 0;
  double correction_ratio = 0;
  bool first_visit = true;
  bool accumulating = false;
  bool primitives = true;
};

/// From None, an action for each state, a probability for each pair, or a function.
Behavior behavior_of(nb::handle given) {
  if (given.is_none()) return Uniform{};
  if (PyCallable_Check(given.ptr()) != 0) {
    return of_observations(nb::borrow(given), "what the policy returned");
  }
  return std::visit([](auto table) -> Behavior { return table; },
                    policy_of(nb::cast<PolicyInput>(given)));
}

/// An observation from Python: a state's number, or else its vector or pixels.
struct Seen {
  Seen(const Spaces& spaces, nb::handle given, nb::handle mask) {
    if (spaces.num_states > 0) {
      observation.state = nb::cast<StateIndex>(given);
    } else if (spaces.pixels) {
      observation.pixels = read(given, pixels, spaces.size(), "the observation");
    } else {
      observation.vector = read(given, vector, spaces.size(), "the observation");
    }
    if (!mask.is_none()) observation.mask = read(mask, allowed, spaces.num_actions, "the mask");
  }
  template <class T>
  static std::span<const T> read(nb::handle from, std::vector<T>& into, std::int64_t size,
                                 const char* what) {
    into.resize(size);
    read_numbers(from, into, what);
    return into;
  }

  std::vector<double> vector;
  std::vector<std::uint8_t> pixels;
  std::vector<std::uint8_t> allowed;
  Observation observation;
};

void translate_divergence(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const DivergenceError& error) {
    const nb::object type = nb::module_::import_("bellmanite.errors").attr("DivergenceError");
    PyErr_Format(type.ptr(), "%s", error.what());
  }
}

void bind_parameters(nb::module_& module) {
  using F = FeatureParameters;
  nb::class_<F> features(module, "FeatureParameters");
  def_array(features, "groups", &F::groups);
  def_array(features, "rows", &F::rows);
  features.def(nb::init<>())
      .def_rw("kind", &F::kind)
      .def_rw("tilings", &F::tilings)
      .def_rw("tiles", &F::tiles)
      .def_rw("max_features", &F::max_features)
      .def_rw("centers", &F::centers)
      .def_rw("width", &F::width)
      .def_rw("order", &F::order)
      .def_rw("degree", &F::degree)
      .def_rw("size", &F::size)
      .def("set_box", [](F& self, const Input<double>& low,
                         const Input<double>& high) { self.box = {copy_of(low), copy_of(high)}; })
      .def("set_function",
           [](F& self, nb::object function) {
             self.compute = of_observations(std::move(function), "what the features returned");
           })
      .def("of", [](const F& self, const Task& task, nb::handle observation) {
        const Seen seen(task.environment->spaces(), observation, nb::none());
        return hand_over(features_of(self.chosen(), task, seen.observation));
      });

  using M = MethodParameters;
  nb::class_<M>(module, "MethodParameters")
      .def(nb::init<>())
      .def("use", &M::use<Dqn>)
      .def("use", &M::use<NeuralFittedValueIteration>)
      .def("use", &M::use<Feudal>)
      .def_rw("name", &M::name)
      .def_rw("features", &M::features)
      .def_rw("options", &M::options)
      .def_rw("n", &M::n)
      .def_rw("planning_steps", &M::planning_steps)
      .def_rw("lambda_", &M::lambda)
      .def_rw("threshold", &M::threshold)
      .def_rw("correction_ratio", &M::correction_ratio)
      .def_rw("first_visit", &M::first_visit)
      .def_rw("accumulating", &M::accumulating)
      .def_rw("primitives", &M::primitives)
      .def(
          "set_policy", [](M& self, nb::handle given) { self.policy = behavior_of(given); },
          "policy"_a.none())
      .def(
          "set_behavior", [](M& self, nb::handle given) { self.behavior = behavior_of(given); },
          "policy"_a.none());

  nb::class_<Episodes>(module, "EpisodeRules")
      .def(nb::init<>())
      .def_rw("max_episode_steps", &Episodes::max_steps)
      .def_rw("exploring_starts", &Episodes::exploring_starts);
  nb::class_<Schedule>(module, "Schedule").def(nb::init<double, double, std::int64_t>());
  nb::class_<Settings> settings(module, "LearnSettings");
  def_array(settings, "initial", &Settings::initial);
  settings.def(nb::init<>())
      .def_rw("discount", &Settings::discount)
      .def_rw("seed", &Settings::seed)
      .def_rw("step_size", &Settings::step_size)
      .def_rw("epsilon", &Settings::epsilon)
      .def_rw("minimize", &Settings::minimize)
      .def_rw("episodes", &Settings::episodes);
  nb::class_<learn::Budget>(module, "LearnBudget")
      .def(nb::init<>())
      .def_rw("steps", &learn::Budget::steps)
      .def_rw("episodes", &learn::Budget::episodes)
      .def_rw("time_limit", &learn::Budget::time_limit)
      .def_rw("points", &learn::Budget::points)
      .def_rw("grade", &learn::Budget::grade)
      .def_rw("threads", &learn::Budget::threads);
}

void bind_value_function(nb::module_& module) {
  using V = ValueFunction;
  const auto seen = [](const Task& task, nb::handle observation, nb::handle mask) {
    return Seen(task.environment->spaces(), observation, mask);
  };
  nb::class_<V>(module, "ValueFunction")
      .def_prop_ro("has_action_values", &V::has_action_values)
      .def_prop_ro("weights", [](const V& self) { return view_of(self.weights()); })
      .def_prop_ro("option_q", [](const V& self) { return view_of(self.option_q()); })
      .def(
          "networks",
          [](const V& self) { return std::vector(self.networks().begin(), self.networks().end()); })
      .def("values",
           [](const V& self) { return hand_over(without_gil([&] { return self.values(); })); })
      .def("pair_q",
           [](const V& self) { return hand_over(without_gil([&] { return self.pair_q(); })); })
      .def("policy",
           [](const V& self) { return hand_over(without_gil([&] { return self.policy(); })); })
      .def(
          "value",
          [=](const V& self, const Task& task, nb::handle observation, nb::handle mask) {
            return self.value(seen(task, observation, mask).observation);
          },
          "task"_a, "observation"_a, "mask"_a.none())
      .def(
          "q",
          [=](const V& self, const Task& task, nb::handle observation, nb::handle mask) {
            return hand_over(self.q(seen(task, observation, mask).observation));
          },
          "task"_a, "observation"_a, "mask"_a.none())
      .def(
          "act",
          [=](const V& self, const Task& task, nb::handle observation, nb::handle mask) {
            return self.act(seen(task, observation, mask).observation);
          },
          "task"_a, "observation"_a, "mask"_a.none())
      .def("grade", [](const V& self) {
        const SolveOptions solving{.progress = interruptible(nb::none())};
        const Grade grade = without_gil([&] { return self.grade(solving); });
        return std::tuple(grade.value, grade.optimal_value, grade.regret, grade.value_error);
      });
}

void bind_agent(nb::module_& module) {
  nb::class_<Agent>(module, "Agent")
      .def_static(
          "make",
          [](const Task& task, const MethodParameters& method, const Settings& settings) {
            return Agent(task, method.chosen(), settings);
          },
          Releasing())
      .def_static("resume",
                  [](const Task& task, const MethodParameters& method, const Settings& settings,
                     const Input<double>& numbers, const Input<std::int64_t>& integers,
                     const Input<std::uint8_t>& bytes) {
                    return without_gil([&] {
                      return Agent(task, method.chosen(), settings,
                                   {copy_of(numbers), copy_of(integers), copy_of(bytes)});
                    });
                  })
      .def_prop_ro("steps", &Agent::steps)
      .def_prop_ro("episodes", &Agent::episodes)
      .def_prop_ro("planning_updates", &Agent::planning_updates)
      .def("value_function", &Agent::value_function, Releasing())
      .def("curve",
           [](const Agent& agent) {
             const Curve& curve = agent.curve();
             return std::vector{curve.steps,    curve.episodes, curve.returns,    curve.lengths,
                                curve.td_error, curve.regret,   curve.value_error};
           })
      .def("checkpoint", [](const Agent& agent) {
        Checkpoint checkpoint = without_gil([&] { return agent.checkpoint(); });
        return std::tuple(hand_over(std::move(checkpoint.numbers)),
                          hand_over(std::move(checkpoint.integers)),
                          hand_over(std::move(checkpoint.bytes)));
      });

  module.def(
      "train_agents",
      [](const std::vector<Agent*>& agents, learn::Budget budget, nb::object listener,
         bool calls_python) {
        budget.progress = interruptible(std::move(listener));
        // Python's own steps let other threads run. Handing the GIL over at each would cost more.
        calls_python ? train(agents, budget) : without_gil([&] { train(agents, budget); });
      },
      "agents"_a, "budget"_a, "listener"_a.none(), "calls_python"_a);
  module.def("band_of", [](const std::vector<std::vector<double>>& curves, double confidence) {
    Band band = band_of(curves, confidence);
    return std::vector{std::move(band.mean), std::move(band.low), std::move(band.high)};
  });
}

void bind_fitting(nb::module_& module) {
  nb::class_<FitOptions>(module, "FitOptions")
      .def(nb::init<>())
      .def_rw("discount", &FitOptions::discount)
      .def_rw("samples", &FitOptions::samples)
      .def_rw("seed", &FitOptions::seed)
      .def_rw("episodes", &FitOptions::episodes)
      .def_rw("minimize", &FitOptions::minimize)
      .def_rw("max_iterations", &FitOptions::max_iterations)
      .def_rw("rtol", &FitOptions::rtol);
  for (const auto& [name, method] :
       {std::pair("lspi", &lspi), std::pair("fitted_value_iteration", &fitted_value_iteration)}) {
    module.def(
        name,
        [fit = method](const Task& task, const FeatureParameters& features, FitOptions options,
                       nb::object listener) {
          options.progress = interruptible(std::move(listener));
          const Fit found = without_gil([&] { return fit(task, features.chosen(), options); });
          return std::tuple(found.value_function, found.converged, found.iterations);
        },
        "task"_a, "features"_a, "options"_a, "listener"_a.none());
  }

  using E = ExactPrediction;
  nb::class_<E>(module, "ExactPrediction")
      .def_static("make",
                  [](const Task& task, const MethodParameters& method, double discount,
                     const Input<double>& weighting) {
                    const PredictionOptions options{discount, method.policy, copy_of(weighting),
                                                    interruptible(nb::none())};
                    return without_gil([&] { return E(task, method.features.chosen(), options); });
                  })
      .def_prop_ro("weighting", [](const E& self) { return view_of(self.weighting()); })
      .def("td_fixed_point", &E::td_fixed_point, Releasing())
      .def("least_residual", &E::least_residual, Releasing())
      .def("best_fit", &E::best_fit, Releasing())
      .def("expected_updates",
           [](const E& self, const Input<double>& weights, std::int64_t updates, double step,
              double correction_step) {
             return without_gil([&] {
               return self.expected_updates(copy_of(weights), updates, step, correction_step);
             });
           })
      .def("errors", [](const E& self, const Input<double>& weights) {
        const PredictionErrors errors = without_gil([&] { return self.errors(span_of(weights)); });
        return std::tuple(errors.value, errors.bellman, errors.projected_bellman);
      });
}

}  // namespace

void bind_learners(nb::module_& module) {
  nb::register_exception_translator(&translate_divergence);
  bind_networks(module);
  bind_parameters(module);
  bind_value_function(module);
  bind_agent(module);
  bind_fitting(module);
}

}  // namespace bellmanite::python
