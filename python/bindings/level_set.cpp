#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <tuple>

#include "arrays.hpp"
#include "bellmanite/control/reachable_set.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

/// A function with whether it varies in time. It is borrowed: the Python wrapper keeps it alive,
/// where the garbage collector can see it.
using ReachRule = std::optional<std::pair<nb::callable, bool>>;

control::ReachFunction reach_function(const ReachRule& rule) {
  if (!rule) return {};
  const nb::handle function = rule->first;
  return {[function](const control::ReachBatch& batch, std::span<double> out) {
            const nb::gil_scoped_acquire gil;
            const auto copied = [](std::span<const double> table) {
              return hand_over(std::vector(table.begin(), table.end()));
            };
            const auto answer = nb::cast<Input<double>>(
                function(batch.size, batch.time, copied(batch.states), copied(batch.controls),
                         copied(batch.disturbances), copied(batch.gradients)));
            std::copy_n(answer.data(), std::min(answer.size(), out.size()), out.begin());
          },
          rule->second};
}

void bind_reach_problem(nb::module_& module) {
  using control::InputSet;
  using control::ReachOptions;
  using control::ReachProblem;
  nb::class_<InputSet>(module, "ReachInputSet")
      .def(nb::init<>())
      .def_static("box", &InputSet::box)
      .def_static("ball", &InputSet::ball)
      .def_static("finite", &InputSet::finite)
      .def_prop_ro("components", &InputSet::components);
  nb::class_<ReachProblem>(module, "ReachProblem")
      .def("__init__",
           [](ReachProblem* self, const control::Grid& grid, const ReachRule& target,
              const ReachRule& obstacle) {
             new (self) ReachProblem{.grid = grid,
                                     .target = reach_function(target),
                                     .obstacle = reach_function(obstacle)};
           })
      .def(
          "set_affine",
          [](ReachProblem& self, const ReachRule& drift, const ReachRule& control,
             const InputSet& controls, const ReachRule& disturbance, const InputSet& disturbances) {
            self.dynamics =
                control::AffineDynamics{reach_function(drift), reach_function(control), controls,
                                        reach_function(disturbance), disturbances};
          })
      .def("set_general",
           [](ReachProblem& self, const ReachRule& velocity, const InputSet& controls,
              const InputSet& disturbances, int samples, const ReachRule& optimizer) {
             self.dynamics =
                 control::GeneralDynamics{reach_function(velocity), controls, disturbances, samples,
                                          reach_function(optimizer)};
           })
      .def_rw("horizon", &ReachProblem::horizon)
      .def_rw("tube", &ReachProblem::tube)
      .def_rw("forward", &ReachProblem::forward)
      .def_rw("minimize", &ReachProblem::minimize);
  nb::class_<ReachOptions>(module, "ReachOptions")
      .def("__init__",
           [](ReachOptions* self, int order) {
             new (self) ReachOptions{.scheme = static_cast<control::ReachScheme>(order)};
           })
      .def_rw("single_precision", &ReachOptions::single_precision)
      .def_rw("cfl", &ReachOptions::cfl)
      .def_rw("epsilon", &ReachOptions::epsilon)
      .def_rw("snapshots", &ReachOptions::snapshots)
      .def_rw("threads", &ReachOptions::threads)
      .def_rw("max_iterations", &ReachOptions::max_iterations)
      .def_rw("time_limit", &ReachOptions::time_limit)
      .def_prop_rw(
          "instruction_set", [](const ReachOptions& self) { return name_of(self.instruction_set); },
          [](ReachOptions& self, std::string_view name) {
            self.instruction_set = parse_instruction_set(name);
          });
}

}  // namespace

void bind_level_set(nb::module_& module) {
  using control::ReachableSet;
  using control::ReachOptions;
  using Time = std::optional<double>;
  using Values = std::vector<double>;
  bind_reach_problem(module);
  nb::class_<ReachableSet>(module, "ReachableSet")
      .def("__init__",
           [](ReachableSet* self, const control::ReachProblem& problem,
              std::vector<double> durations, const std::vector<Input<double>>& snapshots,
              const std::vector<Input<double>>& fronts, const Input<double>& arrivals,
              bool converged, std::int64_t iterations, double seconds) {
             auto history = std::make_shared<control::ReachHistory>(control::ReachHistory{
                 std::move(durations), {}, {}, copy_of(arrivals), converged, iterations, seconds});
             for (const auto& values : snapshots) history->snapshots.push_back(copy_of(values));
             for (const auto& values : fronts) history->fronts.push_back(copy_of(values));
             new (self) ReachableSet(problem, std::move(history));
           })
      .def(
          "history",
          [](const ReachableSet& self) {
            const control::ReachHistory& of = self.history();
            std::vector<View<double>> snapshots;
            std::vector<View<double>> fronts;
            std::ranges::transform(of.snapshots, std::back_inserter(snapshots), view_of<Values>);
            std::ranges::transform(of.fronts, std::back_inserter(fronts), view_of<Values>);
            return std::tuple(of.durations, snapshots, fronts, view_of(of.arrivals), of.converged,
                              of.iterations, of.seconds);
          },
          nb::rv_policy::reference_internal)
      .def("values_at",
           [](const ReachableSet& self, double time) { return hand_over(self.values_at(time)); })
      .def("value",
           [](const ReachableSet& self, const Input<double>& states, Time time) {
             return hand_over(without_gil([&] { return self.value(span_of(states), time); }));
           })
      .def("time_to_reach",
           [](const ReachableSet& self, const Input<double>& states) {
             return hand_over(without_gil([&] { return self.time_to_reach(span_of(states)); }));
           })
      .def("inputs",
           [](const ReachableSet& self, const Input<double>& states, Time time) {
             return hand_over(without_gil([&] { return self.inputs(span_of(states), time); }));
           })
      .def("simulate",
           [](const ReachableSet& self, const Input<double>& states, Time time, Time duration,
              Time step, const ReachRule& control, const ReachRule& disturbance) {
             return watch(control::ReachSimulation{time, duration, step, reach_function(control),
                                                   reach_function(disturbance)},
                          std::nullopt,
                          [&](const auto& with) { return self.simulate(span_of(states), with); });
           })
      .def("grid_error", [](const ReachableSet& self, const ReachOptions& options) {
        const auto error =
            watch(options, std::nullopt, [&](const auto& with) { return self.grid_error(with); });
        return std::tuple(error.largest, error.at_boundary, error.misplaced);
      });
  module.def("reachable_set", [](const control::ReachProblem& problem, const ReachOptions& options,
                                 const Listener& listener) {
    return watch(options, listener,
                 [&](const auto& with) { return control::reachable_set(problem, with); });
  });
  module.def("signed_distance", [](const control::Grid& grid, const Input<double>& values) {
    return hand_over(watch(ReachOptions{}, std::nullopt, [&](const auto& with) {
      return control::signed_distance(grid, span_of(values), with.progress);
    }));
  });
}

}  // namespace bellmanite::python
