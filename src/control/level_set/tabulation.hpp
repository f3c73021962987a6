#pragma once

// The user's functions on the grid, in the form that the kernels take.

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/monitor.hpp"
#include "control/level_set/calls.hpp"
#include "control/level_set/column.hpp"
#include "control/level_set/kernels.hpp"

namespace bellmanite::level_set {

/// The grid's points in batches, which are kept if the problem will ask for them often.
class Batches {
 public:
  /// Sets a table for the batch whose first point is `begin`.
  using Fill = std::function<void(ReachBatch batch, std::int64_t begin, std::vector<double>& out)>;

  Batches(const ReachProblem& problem, detail::Monitor& monitor);

  /// A column for each of `rows` rows, times `factor`.
  template <class Real>
  std::vector<std::shared_ptr<const Column<Real>>> tabulate(const Fill& fill, const char* name,
                                                            int rows, double time, double factor);
  template <class Real>
  std::vector<std::shared_ptr<const Column<Real>>> tabulate(const ReachFunction& function,
                                                            const char* name, int rows, double time,
                                                            double factor = 1) {
    const auto fill = [&](ReachBatch batch, std::int64_t /*begin*/, std::vector<double>& out) {
      call(grid_, function, name, batch, rows, out);
    };
    return tabulate<Real>(Fill(fill), name, rows, time, factor);
  }

 private:
  const Grid& grid_;
  detail::Monitor& monitor_;
  bool keeps_;
  std::vector<std::vector<double>> states_;
  std::vector<double> table_;
};

/// The Hamiltonian at one time. Copies share their columns.
template <class Real>
class Tabulation {
 public:
  Tabulation(const ReachProblem& problem, Batches& batches, double time);

  /// The same at another time. Only what varies is called again.
  [[nodiscard]] Tabulation at(double time) const;
  /// With the inputs that the user's optimizer picks for these gradients, times `factor`.
  [[nodiscard]] Tabulation optimized(const Real* gradients, std::int64_t pitch,
                                     double factor) const;

  [[nodiscard]] Hamiltonian<Real> hamiltonian() const;
  /// The most cells that a state crosses in a unit of time, all axes added up.
  [[nodiscard]] double cells_per_time() const { return cells_per_time_; }

 private:
  using Columns = std::vector<std::shared_ptr<const Column<Real>>>;

  void fill(bool all);
  void fill_affine(const AffineDynamics& dynamics, bool all);
  void fill_general(const GeneralDynamics& dynamics);
  void add_terms(const Columns& columns, int first, int stride, double factor);
  void add_norms(const Columns& matrix, const InputSet& set, int sign);
  void start_forms(int controls, int disturbances);
  void bound_speeds(const Columns& at_least);
  void add_tile_speeds(int axis, std::int64_t begin, Real* speeds) const;

  const ReachProblem* problem_;
  Batches* batches_;
  double time_;
  /// The drift, or the velocities of all pairs of inputs.
  Columns velocities_;
  Columns control_matrix_;
  Columns disturbance_matrix_;
  Columns speeds_;
  std::vector<Term<Real>> terms_;
  std::vector<int> form_sizes_;
  std::vector<Norm> norms_;
  int controls_ = 1;
  int disturbances_ = 1;
  double cells_per_time_ = 0;
};

}  // namespace bellmanite::level_set
