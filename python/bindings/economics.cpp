#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>

#include "arrays.hpp"
#include "bellmanite/continuous.hpp"
#include "bellmanite/errors.hpp"
#include "bellmanite/search.hpp"
#include "bellmanite/soft.hpp"
#include "bellmanite/solution.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

using namespace nb::literals;
using namespace economics;

/// The function gets copies, since it may keep or change them.
template <class... Columns>
void ask(const nb::callable& function, std::span<double> out, Columns... columns) {
  const nb::gil_scoped_acquire gil;
  const auto answer =
      nb::cast<Input<double>>(function(hand_over(std::vector(columns.begin(), columns.end()))...));
  if (answer.size() != out.size()) throw InputError("a rule must give one number for each point");
  std::ranges::copy(span_of(answer), out.begin());
}

/// The function must outlive the rule.
StateRule rule_of(const nb::callable& function) {
  return [&function](auto state, auto shock, auto out) { ask(function, out, state, shock); };
}

SavingsProblem savings_of(const StateSpace& domain, double discount, const nb::callable& resources,
                          const nb::callable& marginal_return, double risk_aversion) {
  return {domain, discount, rule_of(resources), rule_of(marginal_return), risk_aversion};
}

void bind_chains(nb::module_& module) {
  nb::class_<MarkovChain> chain(module, "MarkovChain");
  chain.def(nb::init<>());
  def_array(chain, "values", &MarkovChain::values);
  def_array(chain, "transitions", &MarkovChain::transitions);

  nb::class_<Autoregression>(module, "Autoregression")
      .def(nb::init<>())
      .def_rw("persistence", &Autoregression::persistence)
      .def_rw("volatility", &Autoregression::volatility)
      .def_rw("mean", &Autoregression::mean);
  module.def("tauchen", &tauchen, nb::call_guard<nb::gil_scoped_release>());
  module.def("rouwenhorst", &rouwenhorst, nb::call_guard<nb::gil_scoped_release>());
}

void bind_searches(nb::module_& module) {
  nb::class_<Beliefs>(module, "Beliefs")
      .def(nb::init<>())
      .def_rw("rising_in", &Beliefs::rising_in)
      .def_rw("falling_in", &Beliefs::falling_in)
      .def_rw("concave", &Beliefs::concave);
  module.def("believing", &believing);

  nb::class_<Budget> budget(module, "Budget");
  budget.def(nb::init<>())
      .def_rw("risk_aversion", &Budget::risk_aversion)
      .def_rw("weight", &Budget::weight);
  def_array(budget, "resources", &Budget::resources);
  def_array(budget, "spending", &Budget::spending);
  module.def("add_budget", &add_budget);
}

void bind_soft(nb::module_& module) {
  nb::class_<SoftOptions> options(module, "SoftOptions");
  def_array(options, "initial_values", &SoftOptions::initial_values);
  options.def(nb::init<>())
      .def_rw("temperature", &SoftOptions::temperature)
      .def_rw("minimize", &SoftOptions::minimize)
      .def_rw("rtol", &SoftOptions::rtol)
      .def_rw("atol", &SoftOptions::atol)
      .def_rw("reward", &SoftOptions::reward)
      .def_rw("threads", &SoftOptions::threads)
      .def_rw("max_iterations", &SoftOptions::max_iterations)
      .def_rw("time_limit", &SoftOptions::time_limit);

  nb::class_<SoftSolution> solution(module, "SoftSolution");
  def_array(solution, "values", &SoftSolution::values);
  def_array(solution, "lower", &SoftSolution::lower);
  def_array(solution, "upper", &SoftSolution::upper);
  def_array(solution, "q", &SoftSolution::q);
  def_array(solution, "log_probabilities", &SoftSolution::log_probabilities);
  solution
      .def_prop_ro("probabilities",
                   [](const SoftSolution& self) { return view_of(self.policy.pair_probabilities); })
      .def_ro("error_bound", &SoftSolution::error_bound)
      .def_ro("converged", &SoftSolution::converged)
      .def_ro("iterations", &SoftSolution::iterations)
      .def_ro("seconds", &SoftSolution::seconds);

  // Python raises a missed accuracy itself, with labels.
  using Result = std::variant<SoftSolution, std::pair<Solution, std::string>>;
  module.def(
      "solve_soft",
      [](const Mdp& mdp, double discount, const SoftOptions& settings, const Listener& listener) {
        return watch(settings, listener, [&](const SoftOptions& watched) -> Result {
          try {
            return solve_soft(mdp, discount, watched);
          } catch (const AccuracyError& error) {
            return std::pair(error.solution(), std::string(error.what()));
          }
        });
      },
      "mdp"_a, "discount"_a, "options"_a, "listener"_a.none());
}

void bind_continuous(nb::module_& module) {
  nb::class_<StateSpace> bound_domain(module, "StateSpace");
  bound_domain.def(nb::init<>()).def_rw("shocks", &StateSpace::shocks);
  def_array(bound_domain, "grid", &StateSpace::grid);

  nb::class_<GridOptions>(module, "GridOptions")
      .def(nb::init<>())
      .def_rw("tolerance", &GridOptions::tolerance)
      .def_rw("time_limit", &GridOptions::time_limit)
      .def_rw("max_iterations", &GridOptions::max_iterations)
      .def_rw("samples", &GridOptions::samples)
      .def_rw("threads", &GridOptions::threads);

  nb::class_<GridSolution> solution(module, "GridSolution");
  def_array(solution, "next", &GridSolution::next);
  def_array(solution, "rewards", &GridSolution::rewards);
  def_array(solution, "values", &GridSolution::values);
  def_array(solution, "consumption", &GridSolution::consumption);
  solution.def_ro("residual", &GridSolution::residual)
      .def_ro("converged", &GridSolution::converged)
      .def_ro("iterations", &GridSolution::iterations)
      .def_ro("seconds", &GridSolution::seconds);

  module.def(
      "solve_continuous",
      [](const StateSpace& domain, double discount, const nb::callable& reward,
         const nb::callable& lowest, const nb::callable& highest, const GridOptions& options,
         const Listener& listener) {
        const ContinuousProblem problem{domain, discount,
                                        [&](auto state, auto shock, auto next, auto out) {
                                          ask(reward, out, state, shock, next);
                                        },
                                        rule_of(lowest), rule_of(highest)};
        return watch(options, listener, [&](const GridOptions& watched) {
          return solve_continuous(problem, watched);
        });
      },
      "domain"_a, "discount"_a, "reward"_a, "lowest"_a, "highest"_a, "options"_a,
      "listener"_a.none());
  module.def(
      "solve_savings",
      [](const StateSpace& domain, double discount, const nb::callable& resources,
         const nb::callable& marginal_return, double risk_aversion, bool by_search,
         const GridOptions& options, const Listener& listener) {
        const auto problem =
            savings_of(domain, discount, resources, marginal_return, risk_aversion);
        return watch(options, listener, [&](const GridOptions& watched) {
          return by_search ? solve_continuous(problem, watched) : endogenous_grid(problem, watched);
        });
      },
      "domain"_a, "discount"_a, "resources"_a, "marginal_return"_a, "risk_aversion"_a,
      "by_search"_a, "options"_a, "listener"_a.none());
  module.def("euler_errors", [](const StateSpace& domain, double discount,
                                const nb::callable& resources, const nb::callable& marginal_return,
                                double risk_aversion, const Input<double>& next,
                                const Input<double>& points) {
    const auto problem = savings_of(domain, discount, resources, marginal_return, risk_aversion);
    return hand_over(
        without_gil([&] { return euler_errors(problem, span_of(next), span_of(points)); }));
  });
  module.def("lottery_chain", [](const StateSpace& domain, const Input<double>& next,
                                 const Input<double>& rewards) {
    return without_gil([&] { return lottery_chain(domain, span_of(next), span_of(rewards)); });
  });
}

}  // namespace

void bind_economics(nb::module_& module) {
  bind_chains(module);
  bind_searches(module);
  bind_soft(module);
  bind_continuous(module);
}

}  // namespace bellmanite::python
