#include "bellmanite/structured.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "bellmanite/perishable.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

using namespace nb::literals;

/// Points, by outcomes, by the probability, the reward and the new values.
using OutcomeArray = nb::ndarray<const double, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

/// `rule(count, positions of each read)` returns an OutcomeArray, and whether each point is
/// allowed.
BatchRule rule_from(nb::object rule, std::vector<Variable> reads) {
  // The model may be copied and destroyed on threads that do not hold the GIL.
  const std::shared_ptr<nb::object> held(new nb::object(std::move(rule)), [](nb::object* object) {
    const nb::gil_scoped_acquire gil;
    delete object;
  });
  return [held, reads = std::move(reads)](const Points& points, Outcomes& out) {
    const nb::gil_scoped_acquire gil;
    nb::list positions;
    for (const Variable read : reads) {
      const std::int32_t* column = points.positions[read.index];
      positions.append(hand_over(std::vector(column, column + points.size)));
    }
    const auto [numbers, allowed] =
        nb::cast<std::pair<OutcomeArray, Input<bool>>>((*held)(points.size, positions));
    const std::size_t size = numbers.shape(1) * numbers.shape(2);
    for (std::size_t point = 0; point < std::min(numbers.shape(0), allowed.size()); ++point) {
      if (allowed.data()[point]) {
        std::copy_n(numbers.data() + point * size, size,
                    out.append(numbers.shape(1), numbers.shape(2) - 2));
      }
      out.end_point();
    }
  };
}

void bind_variables(nb::module_& module) {
  nb::class_<Domain>(module, "VariableDomain")
      .def_static("listed",
                  [](const Input<double>& values) { return Domain::listed(copy_of(values)); })
      .def_static("grid", [](const Input<double>& points) { return Domain::grid(copy_of(points)); })
      .def_prop_ro("values", [](const Domain& self) { return view_of(self.values()); })
      .def_prop_ro("is_grid", &Domain::is_grid);
  nb::class_<Variable>(module, "Variable").def_ro("index", &Variable::index);
  nb::enum_<VariableInfo::Role>(module, "Role")
      .value("STATE", VariableInfo::Role::kState)
      .value("CHOICE", VariableInfo::Role::kChoice)
      .value("TEMPORARY", VariableInfo::Role::kTemporary);
  nb::class_<VariableInfo>(module, "VariableInfo")
      .def_ro("name", &VariableInfo::name)
      .def_ro("domain", &VariableInfo::domain)
      .def_ro("role", &VariableInfo::role);
}

void bind_builder(nb::module_& module) {
  using Builder = StructuredBuilder;
  nb::enum_<Storage>(module, "Storage")
      .value("AUTO", Storage::kAuto)
      .value("TABLE", Storage::kTable)
      .value("MATRIX_FREE", Storage::kMatrixFree);
  const nb::class_<Search> search(module, "Search");
  nb::class_<Builder>(module, "StructuredBuilder")
      .def(nb::init<>())
      .def("state", &Builder::state)
      .def("choice", &Builder::choice)
      .def("temporary", &Builder::temporary)
      .def("stage",
           [](Builder& self, const std::string& name, const std::vector<Variable>& reads,
              const std::vector<Variable>& writes, Storage storage, nb::object rule) {
             self.batch_stage({name, reads, writes, storage}, rule_from(std::move(rule), reads));
           })
      .def("markov", [](Builder& self, Variable variable,
                        const Input<double>& matrix) { self.markov(variable, copy_of(matrix)); })
      .def("assign",
           [](Builder& self, const std::vector<std::pair<Variable, Variable>>& to_from) {
             self.assign(to_from);
           })
      .def("start", [](Builder& self, std::vector<double> state) { self.start(std::move(state)); })
      .def("search", [](Builder& self, const Search& given) { self.search(given); })
      .def("build", &Builder::build);
}

void bind_structured_model(nb::module_& module) {
  nb::class_<MemoryEstimate>(module, "MemoryEstimate")
      .def_ro("tables", &MemoryEstimate::tables)
      .def_ro("workspace", &MemoryEstimate::workspace)
      .def_ro("vectors", &MemoryEstimate::vectors)
      .def_ro("flat", &MemoryEstimate::flat);
  nb::class_<StructuredModel>(module, "StructuredModel")
      .def_prop_ro("variables",
                   [](const StructuredModel& self) {
                     return std::vector(self.variables().begin(), self.variables().end());
                   })
      .def_prop_ro("stage_names", &StructuredModel::stage_names)
      .def_prop_ro("num_states", &StructuredModel::num_states)
      .def_prop_ro("num_actions", &StructuredModel::num_actions)
      .def_prop_ro("start", &StructuredModel::start)
      .def("memory_estimate", &StructuredModel::memory_estimate,
           nb::call_guard<nb::gil_scoped_release>())
      .def("expand", [](const StructuredModel& self, const Input<ActionIndex>& policy,
                        const SolveOptions& options) {
        return watch(options, {}, [&](const SolveOptions& watched) {
          return self.expand(copy_of(policy), watched);
        });
      });
}

void bind_questions(nb::module_& module) {
  nb::class_<StructuredSolution, SolutionBase>(module, "StructuredSolution")
      .def("initial_value", &StructuredSolution::initial_value)
      .def("explain_at", &StructuredSolution::explain_at, nb::call_guard<nb::gil_scoped_release>());

  // With why it missed its accuracy, if it did. With a policy, it evaluates that.
  using Result = std::pair<StructuredSolution, std::optional<std::string>>;
  module.def(
      "solve_structured",
      [](const StructuredModel& model, const std::optional<Input<ActionIndex>>& policy,
         const Criterion& criterion, const SolveOptions& options, const Listener& listener) {
        return watch(options, listener, [&](const SolveOptions& watched) -> Result {
          try {
            return {policy ? evaluate(model, copy_of(*policy), criterion, watched)
                           : solve(model, criterion, watched),
                    std::nullopt};
          } catch (const StructuredAccuracyError& error) {
            return {error.solution(), error.what()};
          }
        });
      },
      "model"_a, "policy"_a.none(), "criterion"_a, "options"_a, "listener"_a.none());

  nb::class_<Edges>(module, "Edges")
      .def_ro("at_lowest", &Edges::at_lowest)
      .def_ro("at_highest", &Edges::at_highest)
      .def_ro("steps", &Edges::steps);
  const auto def_run = [&]<class Found>(
                           const char* name,
                           Found (*run)(const StructuredModel&, const DeterministicPolicy&,
                                        const Criterion&, const SimulationOptions&)) {
    module.def(
        name,
        [run](const StructuredModel& model, const Input<ActionIndex>& policy,
              const Criterion& criterion, const SimulationOptions& options,
              const Listener& listener) {
          return watch(options, listener, [&](const SimulationOptions& watched) {
            return run(model, copy_of(policy), criterion, watched);
          });
        },
        "model"_a, "policy"_a, "criterion"_a, "options"_a, "listener"_a.none());
  };
  def_run.operator()<Simulation>("simulate_structured", &simulate);
  def_run("edges", &edges);
}

void bind_perishable(nb::module_& module) {
  using namespace problems;
  nb::class_<DeMoorOptions>(module, "DeMoor")
      .def(nb::init<>())
      .def("build", &de_moor)
      .def_rw("shelf_life", &DeMoorOptions::shelf_life)
      .def_rw("lead_time", &DeMoorOptions::lead_time)
      .def_rw("max_order", &DeMoorOptions::max_order)
      .def_rw("mean_demand", &DeMoorOptions::mean_demand)
      .def_rw("demand_variation", &DeMoorOptions::demand_variation)
      .def_rw("max_demand", &DeMoorOptions::max_demand)
      .def_rw("order_cost", &DeMoorOptions::order_cost)
      .def_rw("shortage_cost", &DeMoorOptions::shortage_cost)
      .def_rw("waste_cost", &DeMoorOptions::waste_cost)
      .def_rw("holding_cost", &DeMoorOptions::holding_cost)
      .def_rw("oldest_first", &DeMoorOptions::oldest_first);
  nb::class_<HendrixOptions>(module, "Hendrix")
      .def(nb::init<>())
      .def("build", &hendrix)
      .def_rw("shelf_life", &HendrixOptions::shelf_life)
      .def_rw("mean_demand", &HendrixOptions::mean_demand)
      .def_rw("max_order", &HendrixOptions::max_order)
      .def_rw("price", &HendrixOptions::price)
      .def_rw("order_cost", &HendrixOptions::order_cost)
      .def_rw("substitution", &HendrixOptions::substitution);
  nb::class_<MirjaliliOptions>(module, "Mirjalili")
      .def(nb::init<>())
      .def("build", &mirjalili)
      .def_rw("logits", &MirjaliliOptions::logits)
      .def_rw("logit_slopes", &MirjaliliOptions::logit_slopes)
      .def_rw("max_order", &MirjaliliOptions::max_order)
      .def_rw("mean_demand", &MirjaliliOptions::mean_demand)
      .def_rw("demand_size", &MirjaliliOptions::demand_size)
      .def_rw("max_demand", &MirjaliliOptions::max_demand)
      .def_rw("fixed_order_cost", &MirjaliliOptions::fixed_order_cost)
      .def_rw("shortage_cost", &MirjaliliOptions::shortage_cost)
      .def_rw("waste_cost", &MirjaliliOptions::waste_cost)
      .def_rw("holding_cost", &MirjaliliOptions::holding_cost);
}

}  // namespace

void bind_structured(nb::module_& module) {
  bind_variables(module);
  bind_structured_model(module);
  bind_builder(module);
  bind_questions(module);
  bind_perishable(module);
}

}  // namespace bellmanite::python
