#include "bellmanite/solution.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "arrays.hpp"
#include "bellmanite/solve.hpp"
#include "topics.hpp"

namespace bellmanite::python {
namespace {

void bind_explanation(nb::module_& module) {
  nb::class_<Explanation::Outcome>(module, "ExplainedOutcome")
      .def_ro("next_state", &Explanation::Outcome::next_state)
      .def_ro("probability", &Explanation::Outcome::probability)
      .def_ro("reward", &Explanation::Outcome::reward)
      .def_ro("future", &Explanation::Outcome::future)
      .def_ro("contribution", &Explanation::Outcome::contribution);
  nb::class_<Explanation::Action>(module, "ExplainedAction")
      .def_ro("action", &Explanation::Action::action)
      .def_ro("q", &Explanation::Action::q)
      .def_ro("gap", &Explanation::Action::gap)
      .def_ro("optimal", &Explanation::Action::optimal)
      .def_ro("outcomes", &Explanation::Action::outcomes);
  nb::class_<Explanation>(module, "Explanation")
      .def_ro("value", &Explanation::value)
      .def_ro("actions", &Explanation::actions);
}

void bind_iterate(nb::module_& module) {
  nb::class_<Iterate> iterate(module, "Iterate");
  iterate.def(nb::init<>())
      .def_rw("policy_changes", &Iterate::policy_changes)
      .def_rw("error_bound", &Iterate::error_bound);
  def_array(iterate, "values", &Iterate::values);
  def_array(iterate, "policy", &Iterate::policy);
}

}  // namespace

void bind_solution(nb::module_& module) {
  bind_explanation(module);
  bind_iterate(module);

  // The fields can be written so that a pickle can restore them.
  nb::class_<SolutionBase> solution(module, "SolutionBase");
  def_array(solution, "values", &SolutionBase::values);
  def_array(solution, "lower", &SolutionBase::lower);
  def_array(solution, "upper", &SolutionBase::upper);
  def_array(solution, "policy", &SolutionBase::policy);
  def_array(solution, "values_by_step", &SolutionBase::values_by_step);
  def_array(solution, "errors_by_step", &SolutionBase::errors_by_step);
  def_array(solution, "bias", &SolutionBase::bias);
  solution.def_rw("minimize", &SolutionBase::minimize)
      .def_rw("reward", &SolutionBase::reward)
      .def_rw("error_bound", &SolutionBase::error_bound)
      .def_rw("converged", &SolutionBase::converged)
      .def_rw("techniques", &SolutionBase::techniques)
      .def_rw("threads", &SolutionBase::threads)
      .def_rw("iterations", &SolutionBase::iterations)
      .def_rw("seconds", &SolutionBase::seconds)
      .def_rw("trace", &SolutionBase::trace)
      .def_prop_rw(
          "method", [](const SolutionBase& self) { return name_of(self.method); },
          [](SolutionBase& self, std::string_view name) { self.method = parse_method(name); })
      .def_prop_rw(
          "instruction_set", [](const SolutionBase& self) { return name_of(self.instruction_set); },
          [](SolutionBase& self, std::string_view name) {
            self.instruction_set = parse_instruction_set(name);
          });

  nb::class_<Solution, SolutionBase>(module, "Solution")
      .def(nb::init<Mdp, Criterion>())
      .def("initial_value", &Solution::initial_value)
      .def("q",
           [](const Solution& self, std::int64_t step) {
             return hand_over(without_gil([&] { return self.q(step); }));
           })
      .def("explain_at", &Solution::explain_at);

  module.def("loss", [](const SolutionBase& evaluation, const SolutionBase& optimum) {
    Loss lost = loss(evaluation, optimum);
    return std::tuple(hand_over(std::move(lost.values)), hand_over(std::move(lost.lower)),
                      hand_over(std::move(lost.upper)));
  });
}

}  // namespace bellmanite::python
