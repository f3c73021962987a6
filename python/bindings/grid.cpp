#include "grid.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <tuple>
#include <vector>

#include "arrays.hpp"
#include "bellmanite/control/grid.hpp"
#include "bellmanite/control/trajectory.hpp"

namespace bellmanite::python {
namespace {

using GridAxes = std::vector<std::tuple<double, double, std::int64_t, bool, std::string>>;

}  // namespace

void bind_grid(nb::module_& module) {
  using control::Grid;
  nb::class_<Grid>(module, "ControlGrid")
      .def("__init__",
           [](Grid* self, const GridAxes& given) {
             std::vector<control::Axis> axes;
             for (const auto& [low, high, points, periodic, name] : given) {
               axes.push_back({low, high, points, periodic, name});
             }
             new (self) Grid(std::move(axes));
           })
      .def("spacing", &Grid::spacing)
      .def("coordinates", [](const Grid& self,
                             int axis) { return hand_over(Grid({self.axes().at(axis)}).states()); })
      .def("states", [](const Grid& self) { return hand_over(self.states()); })
      .def("interpolate",
           [](const Grid& self, const Input<double>& values, const Input<double>& states) {
             return for_each_state(self, states, 1, [&](auto state, auto out) {
               out[0] = self.interpolate(span_of(values), state);
             });
           })
      .def("gradient",
           [](const Grid& self, const Input<double>& values, const Input<double>& states) {
             return for_each_state(self, states, self.dimensions(), [&](auto state, auto out) {
               self.gradient(span_of(values), state, out);
             });
           });

  using Run = control::Trajectory;
  nb::class_<Run> run(module, "ClosedLoopTrajectory");
  def_array(run, "times", &Run::times);
  def_array(run, "states", &Run::states);
  def_array(run, "controls", &Run::controls);
  def_array(run, "disturbances", &Run::disturbances);
  def_array(run, "regimes", &Run::regimes);
  run.def_ro("total", &Run::total).def_ro("ended", &Run::ended);
}

}  // namespace bellmanite::python
