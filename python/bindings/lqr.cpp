#include "bellmanite/control/lqr.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <string>

#include "arrays.hpp"
#include "bellmanite/control/ilqr.hpp"
#include "bellmanite/errors.hpp"
#include "bellmanite/solution.hpp"
#include "interruptible.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

using MatrixView = nb::ndarray<nb::numpy, const double, nb::ndim<2>>;

MatrixView matrix_view(const control::Matrix& matrix) {
  return {matrix.entries.data(),
          {static_cast<std::size_t>(matrix.rows), static_cast<std::size_t>(matrix.columns)}};
}

/// A number is 1 by 1, and a vector is a column. Of three axes, the first chooses the matrix.
control::Matrix matrix_of(const Input<double>& array, std::size_t index = 0) {
  const std::size_t axes = array.ndim();
  control::Matrix matrix;
  matrix.rows = axes == 0 ? 1 : array.shape(axes == 1 ? 0 : axes - 2);
  matrix.columns = axes < 2 ? 1 : array.shape(axes - 1);
  const double* const first = array.data() + index * matrix.rows * matrix.columns;
  matrix.entries.assign(first, first + matrix.rows * matrix.columns);
  return matrix;
}

/// From None, an array, or a function that returns one and outlives the result.
control::Coefficient coefficient_of(nb::handle given) {
  if (given.is_none()) return {};
  if (nb::isinstance<nb::callable>(given)) {
    return [given](double time) {
      const nb::gil_scoped_acquire gil;
      return matrix_of(nb::cast<Input<double>>(given(time)));
    };
  }
  const auto array = nb::cast<Input<double>>(given);
  if (array.ndim() < 3) return matrix_of(array);
  std::vector<control::Matrix> list(array.shape(0));
  for (std::size_t index = 0; index < list.size(); ++index) list[index] = matrix_of(array, index);
  return list;
}

/// A, B, Q, R, cross, noise, discrete, discount and discount_rate.
control::LqrProblem lqr_problem_of(const nb::tuple& parts) {
  return {coefficient_of(parts[0]), coefficient_of(parts[1]),   coefficient_of(parts[2]),
          coefficient_of(parts[3]), nb::cast<bool>(parts[6]),   coefficient_of(parts[4]),
          coefficient_of(parts[5]), nb::cast<double>(parts[7]), nb::cast<double>(parts[8])};
}

nb::tuple parts_of_lqr(const control::LqrProblem& problem) {
  const auto copy = [](const control::Coefficient& coefficient) {
    return matrix_view(std::get<control::Matrix>(coefficient)).cast(nb::rv_policy::copy);
  };
  return nb::make_tuple(copy(problem.A), copy(problem.B), copy(problem.Q), copy(problem.R),
                        copy(problem.cross), copy(problem.noise), *problem.discrete,
                        problem.discount, problem.discount_rate);
}

void bind_infinite_lqr(nb::module_& module) {
  using control::LqrSolution;
  nb::class_<LqrSolution>(module, "LqrSolution")
      .def_prop_ro("cost_to_go",
                   [](const LqrSolution& self) { return matrix_view(self.cost_to_go); })
      .def_prop_ro("gain", [](const LqrSolution& self) { return matrix_view(self.gain); })
      .def_prop_ro("discrete", [](const LqrSolution& self) { return *self.problem.discrete; })
      .def_ro("constant", &LqrSolution::constant)
      .def_ro("average_cost", &LqrSolution::average_cost)
      .def_ro("error_estimate", &LqrSolution::error_estimate)
      .def_ro("iterations", &LqrSolution::iterations)
      .def("poles", &LqrSolution::poles, nb::call_guard<Interruptible>())
      .def("residual", &LqrSolution::residual, nb::call_guard<Interruptible>())
      .def("simulate",
           [](const LqrSolution& self, const Input<double>& start, std::int64_t steps, double step,
              bool noise, std::uint64_t seed) {
             return watch(control::LqrRunOptions{noise, seed}, {}, [&](const auto& options) {
               return simulate(self, span_of(start), steps, step, options);
             });
           })
      .def("__getstate__",
           [](const LqrSolution& self) {
             return nb::make_tuple<nb::rv_policy::copy>(
                 parts_of_lqr(self.problem), matrix_view(self.cost_to_go), matrix_view(self.gain),
                 self.constant, self.average_cost, self.error_estimate, self.iterations);
           })
      .def("__setstate__", [](LqrSolution& self, const nb::tuple& state) {
        new (&self) LqrSolution{lqr_problem_of(nb::cast<nb::tuple>(state[0])),
                                matrix_of(nb::cast<Input<double>>(state[1])),
                                matrix_of(nb::cast<Input<double>>(state[2])),
                                nb::cast<double>(state[3]),
                                nb::cast<double>(state[4]),
                                nb::cast<double>(state[5]),
                                nb::cast<std::int64_t>(state[6])};
      });

  module.def(
      "lqr",
      [](const nb::tuple& parts, bool must_minimise, int threads, const Listener& listener) {
        control::LqrProblem problem = lqr_problem_of(parts);
        return watch(control::LqrOptions{.threads = threads}, listener, [&](const auto& options) {
          return (must_minimise ? control::lqr : control::riccati)(std::move(problem), options);
        });
      },
      nb::arg("parts"), nb::arg("must_minimise"), nb::arg("threads"), nb::arg("listener").none());
}

void bind_finite_lqr(nb::module_& module) {
  // The functions among the parts must outlive it.
  nb::class_<control::LqrProblem>(module, "LqrProblem")
      .def("__init__", [](control::LqrProblem* self, const nb::tuple& parts) {
        new (self) control::LqrProblem(lqr_problem_of(parts));
      });

  using Finite = control::FiniteLqrSolution;
  nb::class_<Finite> bound(module, "FiniteLqrSolution");
  def_array(bound, "times", &Finite::times);
  def_array(bound, "cost_to_go", &Finite::cost_to_go);
  def_array(bound, "constant", &Finite::constant);
  def_array(bound, "gain", &Finite::gain);
  def_array(bound, "transitions", &Finite::transitions);
  def_array(bound, "covariances", &Finite::covariances);
  bound.def(nb::init<>())
      .def_rw("states", &Finite::states)
      .def_rw("controls", &Finite::controls)
      .def_rw("step_discount", &Finite::step_discount)
      .def("at",
           [](const Finite& self, const control::LqrProblem& problem, double time) {
             const control::LqrInstant now = watch(
                 control::LqrOptions{}, {},
                 [&](const auto& options) { return solution_at(problem, self, time, options); });
             return nb::make_tuple<nb::rv_policy::copy>(matrix_view(now.gain),
                                                        matrix_view(now.cost_to_go), now.constant);
           })
      .def("simulate",
           [](const Finite& self, const Input<double>& start, bool noise, std::uint64_t seed) {
             return watch(control::LqrRunOptions{noise, seed}, {}, [&](const auto& options) {
               return simulate(self, span_of(start), options);
             });
           });

  module.def(
      "finite_lqr",
      [](const nb::tuple& parts, double length, const Input<double>& terminal,
         std::optional<std::int64_t> steps, int threads, const Listener& listener) {
        const control::LqrProblem problem = lqr_problem_of(parts);
        const control::LqrHorizon horizon{length, matrix_of(terminal), steps};
        return watch(control::LqrOptions{.threads = threads}, listener,
                     [&](const auto& options) { return finite_lqr(problem, horizon, options); });
      },
      nb::arg("parts"), nb::arg("length"), nb::arg("terminal"), nb::arg("steps").none(),
      nb::arg("threads"), nb::arg("listener").none());
}

/// Calls a function of the state and control, as one new array, and the step. It returns all its
/// results as one array.
struct PointFunction {
  nb::handle function;

  void operator()(std::span<const double> state, std::span<const double> control, std::int64_t step,
                  std::span<double> first, std::span<double> second = {}) const {
    std::vector<double> point(state.begin(), state.end());
    point.insert(point.end(), control.begin(), control.end());
    const auto result = nb::cast<Input<double>>(function(hand_over(std::move(point)), step));
    if (result.size() != first.size() + second.size())
      throw InputError("a result has another size");
    std::copy_n(result.data(), first.size(), first.begin());
    std::copy_n(result.data() + first.size(), second.size(), second.begin());
  }

  double operator()(std::span<const double> state, std::span<const double> control = {},
                    std::int64_t step = 0) const {
    double number = 0;
    (*this)(state, control, step, {&number, 1});
    return number;
  }
};

/// The eight functions, in the order of IlqrProblem, must outlive the result. They need the GIL.
control::IlqrProblem with_functions(control::IlqrProblem problem, const nb::tuple& functions) {
  const auto assign = [&](auto& to, int index) {
    if (!functions[index].is_none()) to = PointFunction{functions[index]};
  };
  assign(problem.dynamics, 0);
  assign(problem.cost, 1);
  assign(problem.terminal_cost, 2);
  assign(problem.dynamics_derivatives, 3);
  assign(problem.cost_derivatives, 4);
  if (!functions[5].is_none()) {
    problem.terminal_derivatives = [call = PointFunction{functions[5]}](auto state, auto gradient,
                                                                        auto hessian) {
      call(state, {}, 0, gradient, hessian);
    };
  }
  for (const auto& [to, index] :
       {std::pair(&problem.batch_dynamics, 6), {&problem.batch_cost, 7}}) {
    if (functions[index].is_none()) continue;
    *to = [call = PointFunction{functions[index]}](auto points, auto results) {
      call(points, {}, 0, results);
    };
  }
  return problem;
}

void bind_iterative_lqr(nb::module_& module) {
  using control::IlqrOptions;
  using control::IlqrProblem;
  using control::IlqrSolution;
  nb::class_<IlqrProblem> problem_class(module, "IlqrProblem");
  problem_class.def(nb::init<>())
      .def_rw("num_controls", &IlqrProblem::num_controls)
      .def_rw("horizon", &IlqrProblem::horizon);
  def_array(problem_class, "start", &IlqrProblem::start);
  def_array(problem_class, "low", &IlqrProblem::low);
  def_array(problem_class, "high", &IlqrProblem::high);

  nb::class_<IlqrOptions> options_class(module, "IlqrOptions");
  options_class.def(nb::init<>())
      .def_rw("rtol", &IlqrOptions::rtol)
      .def_rw("atol", &IlqrOptions::atol)
      .def_rw("max_iterations", &IlqrOptions::max_iterations)
      .def_rw("time_limit", &IlqrOptions::time_limit);
  def_array(options_class, "initial_controls", &IlqrOptions::initial_controls);

  nb::class_<IlqrSolution> plan_class(module, "IlqrSolution");
  plan_class.def(nb::init<>())
      .def_ro("cost", &IlqrSolution::cost)
      .def_ro("converged", &IlqrSolution::converged)
      .def_ro("iterations", &IlqrSolution::iterations)
      .def("simulate",
           [](const IlqrSolution& self, const IlqrProblem& problem, const nb::tuple& functions) {
             return simulate(with_functions(problem, functions), self);
           });
  def_array(plan_class, "states", &IlqrSolution::states);
  def_array(plan_class, "controls", &IlqrSolution::controls);
  def_array(plan_class, "gain", &IlqrSolution::gain);
  def_array(plan_class, "history", &IlqrSolution::history);

  // Nearly all the time goes to the user's functions, so the GIL is kept, and they share it.
  module.def(
      "ilqr",
      [](const IlqrProblem& problem, const nb::tuple& functions, IlqrOptions options,
         const Listener& listener) {
        options.progress = [&](const Progress& progress) {
          check_signals();
          if (listener) (*listener)(Progress(progress));
        };
        using Result = std::pair<IlqrSolution, std::optional<std::string>>;
        try {
          return Result(ilqr(with_functions(problem, functions), options), std::nullopt);
        } catch (const AccuracyErrorOf<IlqrSolution>& error) {
          return Result(error.solution(), error.what());
        }
      },
      nb::arg("problem"), nb::arg("functions"), nb::arg("options"), nb::arg("listener").none());
}

}  // namespace

void bind_lqr(nb::module_& module) {
  bind_infinite_lqr(module);
  bind_finite_lqr(module);
  bind_iterative_lqr(module);
}

}  // namespace bellmanite::python
