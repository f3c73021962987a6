#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "arrays.hpp"
#include "bellmanite/discount_sweep.hpp"
#include "bellmanite/occupancy.hpp"
#include "bellmanite/receipts.hpp"
#include "bellmanite/simulation.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

using namespace nb::literals;

template <class Class, class T>
void def_view(nb::class_<Class>& bound, const char* name, std::vector<T> Class::* member) {
  bound.def_prop_ro(name, [member](const Class& self) { return view_of(self.*member); });
}

void bind_simulation(nb::module_& module) {
  nb::class_<SimulationOptions> options(module, "SimulationOptions");
  def_array(options, "start", &SimulationOptions::start);
  options.def(nb::init<>())
      .def_rw("episodes", &SimulationOptions::episodes)
      .def_rw("steps", &SimulationOptions::steps)
      .def_rw("seed", &SimulationOptions::seed)
      .def_rw("confidence", &SimulationOptions::confidence)
      .def_rw("trajectories", &SimulationOptions::trajectories)
      .def_rw("reward", &SimulationOptions::reward)
      .def_rw("threads", &SimulationOptions::threads);

  nb::class_<Trajectory> trajectory(module, "Trajectory");
  def_view(trajectory, "states", &Trajectory::states);
  def_view(trajectory, "actions", &Trajectory::actions);
  def_view(trajectory, "rewards", &Trajectory::rewards);

  nb::class_<Simulation> simulation(module, "Simulation");
  def_view(simulation, "returns", &Simulation::returns);
  def_view(simulation, "lengths", &Simulation::lengths);
  simulation.def_ro("mean", &Simulation::mean)
      .def_ro("standard_error", &Simulation::standard_error)
      .def_ro("lower", &Simulation::lower)
      .def_ro("upper", &Simulation::upper)
      .def_ro("confidence", &Simulation::confidence)
      .def_ro("truncated", &Simulation::truncated)
      .def_ro("trajectories", &Simulation::trajectories);

  module.def(
      "simulate",
      [](const Mdp& mdp, const PolicyInput& policy, const Criterion& criterion,
         const SimulationOptions& settings, const Listener& listener) {
        return watch(settings, listener, [&](const SimulationOptions& watched) {
          return simulate(mdp, policy_of(policy), criterion, watched);
        });
      },
      "mdp"_a, "policy"_a, "criterion"_a, "options"_a, "listener"_a.none());
}

void bind_occupancy(nb::module_& module) {
  nb::class_<DistributionOptions> options(module, "DistributionOptions");
  def_array(options, "start", &DistributionOptions::start);
  options.def(nb::init<>())
      .def_rw("atol", &DistributionOptions::atol)
      .def_rw("pairs", &DistributionOptions::pairs)
      .def_rw("threads", &DistributionOptions::threads);

  nb::class_<Distribution> distribution(module, "Distribution");
  def_view(distribution, "probabilities", &Distribution::probabilities);
  def_view(distribution, "pair_probabilities", &Distribution::pair_probabilities);
  distribution.def_ro("error_bound", &Distribution::error_bound)
      .def_ro("recurrent_classes", &Distribution::recurrent_classes)
      .def_ro("techniques", &Distribution::techniques);

  // With why it missed its accuracy, if it did.
  using Result = std::pair<Distribution, std::optional<std::string>>;
  module.def(
      "occupancy",
      [](const Mdp& mdp, const PolicyInput& policy, const Criterion& criterion,
         const DistributionOptions& settings, const Listener& listener) {
        return watch(settings, listener, [&](const DistributionOptions& watched) -> Result {
          try {
            return {occupancy(mdp, policy_of(policy), criterion, watched), std::nullopt};
          } catch (const DistributionError& error) {
            return {error.distribution(), error.what()};
          }
        });
      },
      "mdp"_a, "policy"_a, "criterion"_a, "options"_a, "listener"_a.none());
  module.def("visited_states", [](const Mdp& mdp, const PolicyInput& policy,
                                  const Criterion& criterion, const DistributionOptions& settings) {
    return hand_over(watch(settings, std::nullopt, [&](const DistributionOptions& watched) {
      return visited_states(mdp, policy_of(policy), criterion, watched);
    }));
  });
}

void bind_sweep(nb::module_& module) {
  nb::class_<DiscountSweep> sweep(module, "DiscountSweep");
  def_view(sweep, "discounts", &DiscountSweep::discounts);
  def_view(sweep, "values", &DiscountSweep::values);
  def_view(sweep, "policies", &DiscountSweep::policies);
  def_view(sweep, "error_bounds", &DiscountSweep::error_bounds);
  // There may be millions of changes, so they go by column.
  const auto def_column = [&]<class T>(const char* name, T PolicyChange::* member) {
    sweep.def(name, [member](const DiscountSweep& self) {
      std::vector<T> column;
      column.reserve(self.changes.size());
      for (const PolicyChange& change : self.changes) column.push_back(change.*member);
      return hand_over(std::move(column));
    });
  };
  def_column("lows", &PolicyChange::low);
  def_column("highs", &PolicyChange::high);
  def_column("states", &PolicyChange::state);
  def_column("actions_below", &PolicyChange::below);
  def_column("actions_above", &PolicyChange::above);

  module.def(
      "sweep_discounts",
      [](const Mdp& mdp, const Input<double>& discounts, const SolveOptions& settings,
         std::optional<std::int64_t> extra_solves, const Listener& listener) {
        return watch(settings, listener, [&](const SolveOptions& watched) {
          return sweep_discounts(mdp, copy_of(discounts), watched, extra_solves);
        });
      },
      "mdp"_a, "discounts"_a, "options"_a, "extra_solves"_a.none(), "listener"_a.none());
}

void bind_receipts(nb::module_& module) {
  nb::class_<Receipts> bound(module, "Receipts");
  def_view(bound, "actions_in_all", &Receipts::actions_in_all);
  def_view(bound, "actions_listed", &Receipts::actions_listed);
  def_view(bound, "action", &Receipts::action);
  def_view(bound, "q", &Receipts::q);
  def_view(bound, "gap", &Receipts::gap);
  def_view(bound, "optimal", &Receipts::optimal);
  def_view(bound, "outcomes_in_all", &Receipts::outcomes_in_all);
  def_view(bound, "outcomes_listed", &Receipts::outcomes_listed);
  def_view(bound, "next_state", &Receipts::next_state);
  def_view(bound, "probability", &Receipts::probability);
  def_view(bound, "reward", &Receipts::reward);
  def_view(bound, "future", &Receipts::future);
  module.def("receipts", [](const Solution& solution, StateIndex begin, StateIndex end,
                            std::int32_t actions, std::int32_t itemised, std::int32_t outcomes) {
    return without_gil(
        [&] { return receipts(solution, begin, end, {actions, itemised, outcomes}); });
  });
}

}  // namespace

void bind_analysis(nb::module_& module) {
  bind_simulation(module);
  bind_occupancy(module);
  bind_sweep(module);
  bind_receipts(module);
}

}  // namespace bellmanite::python
