#include "bellmanite/control/hjb.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <string>
#include <tuple>

#include "arrays.hpp"
#include "grid.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

/// The function gets copies, since it may keep or change them. Python keeps it alive for as long
/// as the problem and its solutions, so that the collector sees every reference to it.
control::HjbRule hjb_rule(nb::handle function) {
  if (function.is_none()) return {};
  return [function](const control::HjbBatch& batch, std::span<double> out) {
    const nb::gil_scoped_acquire gil;
    const auto copy = [](auto table) { return hand_over(std::vector(table.begin(), table.end())); };
    const auto answer = nb::cast<Input<double>>(
        function(batch.time, copy(batch.regimes), copy(batch.states), copy(batch.controls),
                 copy(batch.gradients), copy(batch.hessians)));
    control::check_components(static_cast<std::int64_t>(answer.size()), std::ssize(out));
    std::ranges::copy(span_of(answer), out.begin());
  };
}

void bind_hjb_problem(nb::module_& module) {
  using control::HjbProblem;
  nb::enum_<control::Boundary>(module, "HjbBoundary")
      .value("reflecting", control::Boundary::kReflecting)
      .value("absorbing", control::Boundary::kAbsorbing)
      .value("constrained", control::Boundary::kConstrained);
  nb::class_<HjbProblem>(module, "HjbProblem")
      .def("__init__",
           [](HjbProblem* self, const control::Grid& grid, const nb::dict& rules) {
             const auto rule = [&](const char* name) { return hjb_rule(rules[name]); };
             new (self) HjbProblem{.grid = grid,
                                   .drift = rule("drift"),
                                   .diffusion = rule("diffusion"),
                                   .cost = rule("cost"),
                                   .reward = rule("reward"),
                                   .target = rule("target"),
                                   .obstacle = rule("obstacle"),
                                   .exit_value = rule("exit_value"),
                                   .stop_value = rule("stop_value"),
                                   .terminal_value = rule("terminal_value")};
           })
      .def("list_controls",
           [](HjbProblem& self, control::ControlList list) { self.controls = std::move(list); })
      .def(
          "box_controls",
          [](HjbProblem& self, std::vector<double> low, std::vector<double> high,
             const nb::dict& rules, bool uses_hessian, std::optional<int> samples) {
            self.controls = control::ControlBox{std::move(low), std::move(high),
                                                hjb_rule(rules["formula"]), uses_hessian, samples};
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_rw("noises", &HjbProblem::noises)
      .def_rw("discount_rate", &HjbProblem::discount_rate)
      .def_rw("boundaries", &HjbProblem::boundaries)
      .def_rw("horizon", &HjbProblem::horizon)
      .def_rw("switching", &HjbProblem::switching);
}

void bind_hjb_options(nb::module_& module) {
  using control::HjbOptions;
  using control::HjbSimulationOptions;
  nb::enum_<control::HjbScheme>(module, "HjbScheme")
      .value("upwind", control::HjbScheme::kUpwind)
      .value("semi_lagrangian", control::HjbScheme::kSemiLagrangian)
      .value("central", control::HjbScheme::kCentral)
      .value("characteristics", control::HjbScheme::kCharacteristics);
  nb::class_<HjbOptions>(module, "HjbOptions")
      .def(nb::init<>())
      .def_rw("scheme", &HjbOptions::scheme)
      .def_rw("rtol", &HjbOptions::rtol)
      .def_rw("atol", &HjbOptions::atol)
      .def_rw("steps", &HjbOptions::steps)
      .def_rw("threads", &HjbOptions::threads)
      .def_rw("max_iterations", &HjbOptions::max_iterations)
      .def_rw("time_limit", &HjbOptions::time_limit);
  nb::class_<HjbSimulationOptions>(module, "HjbSimulationOptions")
      .def(nb::init<>())
      .def_rw("duration", &HjbSimulationOptions::duration)
      .def_rw("step", &HjbSimulationOptions::step)
      .def_rw("time", &HjbSimulationOptions::time)
      .def_rw("regime", &HjbSimulationOptions::regime)
      .def_rw("seed", &HjbSimulationOptions::seed);
}

void bind_hjb_solution(nb::module_& module) {
  using control::HjbSolution;
  nb::class_<HjbSolution> solution(module, "HjbSolution");
  for (const auto& [name, member] :
       {std::pair("values", &HjbSolution::values), std::pair("lower", &HjbSolution::lower),
        std::pair("upper", &HjbSolution::upper), std::pair("policy", &HjbSolution::policy),
        std::pair("grid_errors", &HjbSolution::grid_errors),
        std::pair("times", &HjbSolution::times),
        std::pair("values_by_step", &HjbSolution::values_by_step)}) {
    def_array(solution, name, member);
  }
  // The fields can be written so that a pickle can restore them.
  solution.def(nb::init<control::HjbProblem, control::HjbScheme>())
      .def_prop_rw(
          "regions_by_step",
          [](const HjbSolution& self) {
            return View<std::uint8_t>(self.regions_by_step.data(), {self.regions_by_step.size()});
          },
          [](HjbSolution& self, const Input<std::uint8_t>& codes) {
            self.regions_by_step.resize(codes.size());
            std::ranges::transform(span_of(codes), self.regions_by_step.begin(),
                                   [](std::uint8_t code) { return control::HjbRegion{code}; });
          })
      .def_ro("scheme", &HjbSolution::scheme)
      .def_rw("error_bound", &HjbSolution::error_bound)
      .def_rw("grid_error", &HjbSolution::grid_error)
      .def_rw("converged", &HjbSolution::converged)
      .def_rw("used_formula", &HjbSolution::used_formula)
      .def_rw("iterations", &HjbSolution::iterations)
      .def_rw("seconds", &HjbSolution::seconds)
      .def("value",
           [](const HjbSolution& self, const Input<double>& states, int regime, double time) {
             return for_each_state(self.problem.grid, states, 1, [&](auto state, auto out) {
               out[0] = self.value(state, regime, time);
             });
           })
      .def("stops",
           [](const HjbSolution& self, const Input<double>& states, int regime, double time) {
             return for_each_state(self.problem.grid, states, 1, [&](auto state, auto out) {
               out[0] = self.stops(state, regime, time) ? 1 : 0;
             });
           })
      .def("control",
           [](const HjbSolution& self, const Input<double>& states, int regime, double time) {
             return hand_over(
                 without_gil([&] { return self.control(span_of(states), regime, time); }));
           })
      .def("simulate",
           [](const HjbSolution& self, const Input<double>& starts,
              const control::HjbSimulationOptions& options) {
             return watch(options, {}, [&, copy = copy_of(starts)](const auto& watched) {
               return self.simulate(copy, watched);
             });
           })
      .def("stationary_density", [](const HjbSolution& self, const Input<double>& start,
                                    const control::HjbOptions& options) {
        using Found = std::pair<control::StationaryDensity, std::optional<std::string>>;
        auto [found, shortfall] =
            watch(options, {}, [&, copy = copy_of(start)](const auto& watched) -> Found {
              try {
                return {self.stationary_density(copy, watched), std::nullopt};
              } catch (const AccuracyErrorOf<control::StationaryDensity>& error) {
                return {error.solution(), error.what()};
              }
            });
        return std::tuple(hand_over(std::move(found.probabilities)),
                          hand_over(std::move(found.density)), found.error_bound, shortfall);
      });

  // Python raises a missed accuracy itself.
  using Solved = std::pair<HjbSolution, std::optional<std::string>>;
  module.def(
      "solve_hjb",
      [](const control::HjbProblem& problem, const control::HjbOptions& options,
         const Listener& listener) {
        return watch(options, listener, [&](const control::HjbOptions& watched) -> Solved {
          try {
            return {control::solve_hjb(problem, watched), std::nullopt};
          } catch (const control::HjbAccuracyError& error) {
            return {error.solution(), error.what()};
          }
        });
      },
      nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace

void bind_hjb(nb::module_& module) {
  bind_grid(module);
  bind_hjb_problem(module);
  bind_hjb_options(module);
  bind_hjb_solution(module);
}

}  // namespace bellmanite::python
