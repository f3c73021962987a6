#include "bellmanite/solve.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "arrays.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

using namespace nb::literals;

/// A solution, and why it missed its accuracy if it did. Python raises the error, with labels.
using SolutionAndFailure = std::pair<Solution, std::optional<std::string>>;

template <class Solver>
SolutionAndFailure run(const SolveOptions& options, const Listener& listener,
                       const Solver& solver) {
  return watch(options, listener, [&](const SolveOptions& watched) -> SolutionAndFailure {
    try {
      return {solver(watched), std::nullopt};
    } catch (const AccuracyError& error) {
      return {error.solution(), error.what()};
    }
  });
}

using StatesInput = std::variant<std::string, Input<StateIndex>>;

StateSet states_of(const StatesInput& input) {
  if (const auto* name = std::get_if<std::string>(&input)) return *name;
  return copy_of(std::get<Input<StateIndex>>(input));
}

std::optional<StateSet> states_if(const std::optional<StatesInput>& input) {
  return input ? std::optional(states_of(*input)) : std::nullopt;
}

void bind_criteria(nb::module_& module) {
  nb::class_<Discounted>(module, "Discounted")
      .def(nb::init<double>())
      .def_static(
          "by_pair",
          [](const Input<double>& factors) { return Discounted::by_pair(copy_of(factors)); })
      .def_static("at_rate", &Discounted::at_rate);

  nb::class_<Total>(module, "Total")
      .def(
          "__init__",
          [](Total* self, const std::optional<StatesInput>& until) {
            new (self) Total{states_if(until)};
          },
          "until"_a.none());

  nb::class_<Reach>(module, "Reach")
      .def(
          "__init__",
          [](Reach* self, const StatesInput& target, const std::optional<StatesInput>& avoid) {
            new (self) Reach{.target = states_of(target), .avoid = states_if(avoid)};
          },
          "target"_a, "avoid"_a.none())
      .def_rw("within", &Reach::within);

  nb::class_<Average> average(module, "Average");
  average.def(nb::init<>());
  def_array(average, "durations", &Average::durations);

  nb::class_<FiniteHorizon> finite(module, "FiniteHorizon");
  finite.def(nb::init<std::int64_t, double>())
      .def_rw("models", &FiniteHorizon::models)
      .def("append_rewards", [](FiniteHorizon& self, const Input<double>& rewards) {
        self.rewards.push_back(copy_of(rewards));
      });
  def_array(finite, "terminal_values", &FiniteHorizon::terminal_values);
}

void bind_options(nb::module_& module) {
  nb::class_<Progress>(module, "Progress", "How far a solve has come.")
      .def_ro("iterations", &Progress::iterations, "Or steps, or episodes, so far.")
      .def_ro("total_iterations", &Progress::total_iterations, "0 where it is not known.")
      .def_ro("error_bound", &Progress::error_bound,
              "The bound so far, or infinity. Total and Reach prove theirs last, so until then "
              "they give the last sweep's largest change.")
      .def_ro("target", &Progress::target, "About where the bound has to get to.")
      .def_ro("seconds", &Progress::seconds, "Since the call began.")
      .def("__repr__", [](const Progress& self) {
        return nb::str("<Progress: {:,} iterations, error {:.2g}, {:.1f} s>")
            .format(self.iterations, self.error_bound, self.seconds);
      });

  nb::class_<SolveOptions> options(module, "SolveOptions");
  def_array(options, "initial_values", &SolveOptions::initial_values);
  def_array(options, "initial_policy", &SolveOptions::initial_policy);
  options.def(nb::init<>())
      .def_rw("minimize", &SolveOptions::minimize)
      .def_rw("rtol", &SolveOptions::rtol)
      .def_rw("atol", &SolveOptions::atol)
      .def_rw("reward", &SolveOptions::reward)
      .def_rw("threads", &SolveOptions::threads)
      .def_rw("device", &SolveOptions::device)
      .def_rw("max_iterations", &SolveOptions::max_iterations)
      .def_rw("time_limit", &SolveOptions::time_limit)
      .def_rw("evaluation_sweeps", &SolveOptions::evaluation_sweeps)
      .def_rw("trace", &SolveOptions::trace)
      .def_rw("checkpoint_seconds", &SolveOptions::checkpoint_seconds)
      .def_prop_rw(
          "checkpoint", [](const SolveOptions& self) { return nb::bytes(self.checkpoint.c_str()); },
          [](SolveOptions& self, const nb::bytes& path) {
            self.checkpoint.assign(path.c_str(), path.size());
          })
      .def_prop_rw(
          "method", [](const SolveOptions& self) { return name_of(self.method); },
          [](SolveOptions& self, std::string_view name) { self.method = parse_method(name); })
      .def_prop_rw(
          "instruction_set", [](const SolveOptions& self) { return name_of(self.instruction_set); },
          [](SolveOptions& self, std::string_view name) {
            self.instruction_set = parse_instruction_set(name);
          });

  module.def(
      "available_instruction_sets",
      [] {
        std::vector<std::string_view> names;
        for (const InstructionSet set : available_instruction_sets()) names.push_back(name_of(set));
        return names;
      },
      "Those that this build has and this processor runs, fastest first.");
}

}  // namespace

void bind_solve(nb::module_& module) {
  bind_criteria(module);
  bind_options(module);

  module.def(
      "solve",
      [](const Mdp& mdp, const Criterion& criterion, const SolveOptions& options,
         const Listener& listener) {
        return run(options, listener,
                   [&](const SolveOptions& watched) { return solve(mdp, criterion, watched); });
      },
      "mdp"_a, "criterion"_a, "options"_a, "listener"_a.none());
  module.def(
      "evaluate",
      [](const Mdp& mdp, const PolicyInput& policy, const Criterion& criterion,
         const SolveOptions& options, const Listener& listener) {
        return run(options, listener, [&](const SolveOptions& watched) {
          return evaluate(mdp, policy_of(policy), criterion, watched);
        });
      },
      "mdp"_a, "policy"_a, "criterion"_a, "options"_a, "listener"_a.none());
}

}  // namespace bellmanite::python
