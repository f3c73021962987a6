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
  nb::class_<Solution> solution(module, "Solution");
  def_array(solution, "values", &Solution::values);
  def_array(solution, "lower", &Solution::lower);
  def_array(solution, "upper", &Solution::upper);
  def_array(solution, "policy", &Solution::policy);
  def_array(solution, "values_by_step", &Solution::values_by_step);
  def_array(solution, "errors_by_step", &Solution::errors_by_step);
  def_array(solution, "bias", &Solution::bias);
  solution.def(nb::init<Mdp, Criterion>())
      .def_rw("minimize", &Solution::minimize)
      .def_rw("reward", &Solution::reward)
      .def_rw("error_bound", &Solution::error_bound)
      .def_rw("converged", &Solution::converged)
      .def_rw("techniques", &Solution::techniques)
      .def_rw("threads", &Solution::threads)
      .def_rw("iterations", &Solution::iterations)
      .def_rw("seconds", &Solution::seconds)
      .def_rw("trace", &Solution::trace)
      .def_prop_rw(
          "method", [](const Solution& self) { return name_of(self.method); },
          [](Solution& self, std::string_view name) { self.method = parse_method(name); })
      .def_prop_rw(
          "instruction_set", [](const Solution& self) { return name_of(self.instruction_set); },
          [](Solution& self, std::string_view name) {
            self.instruction_set = parse_instruction_set(name);
          })
      .def("initial_value", &Solution::initial_value)
      .def("q",
           [](const Solution& self, std::int64_t step) {
             return hand_over(without_gil([&] { return self.q(step); }));
           })
      .def("explain_at", &Solution::explain_at);

  module.def("loss", [](const Solution& evaluation, const Solution& optimum) {
    Loss lost = loss(evaluation, optimum);
    return std::tuple(hand_over(std::move(lost.values)), hand_over(std::move(lost.lower)),
                      hand_over(std::move(lost.upper)));
  });
}

}  // namespace bellmanite::python
