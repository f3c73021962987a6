#include "control/level_set/tabulation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "base/buffer.hpp"
#include "base/refuse.hpp"

namespace bellmanite::level_set {
namespace {

/// Enough to hide the cost of a call of Python, and few enough for the second-level cache.
constexpr std::int64_t kBatchSize = 8192;
constexpr std::int64_t kMostInputPairs = 16384;

/// The kernel minimises over controls, so its forms are turned for a problem that maximises.
int control_sense(const ReachProblem& problem) { return problem.minimize ? 1 : -1; }
/// A forward problem is a backward one whose velocities are reversed.
int time_sense(const ReachProblem& problem) { return problem.forward ? -1 : 1; }

}  // namespace

Batches::Batches(const ReachProblem& problem, detail::Monitor& monitor)
    : grid_(problem.grid),
      monitor_(monitor),
      keeps_(varies_in_time(problem) || std::holds_alternative<GeneralDynamics>(problem.dynamics)),
      states_(keeps_ ? (grid_.size() + kBatchSize - 1) / kBatchSize : 1) {}

template <class Real>
std::vector<std::shared_ptr<const Column<Real>>> Batches::tabulate(const Fill& fill,
                                                                   const char* name, int rows,
                                                                   double time, double factor) {
  std::vector<Column<Real>> columns(rows);
  std::vector<Real> numbers;
  for (std::int64_t begin = 0; rows > 0 && begin < grid_.size(); begin += kBatchSize) {
    const std::int64_t size = std::min(kBatchSize, grid_.size() - begin);
    std::vector<double>& states = states_[keeps_ ? begin / kBatchSize : 0];
    if (!keeps_ || states.empty()) states = grid_.states(begin, begin + size);
    fill({.size = size, .time = time, .states = states}, begin, table_);
    numbers.resize(size);
    for (int row = 0; row < rows; ++row) {
      const double* const given = &table_[row * size];
      int overflows = 0;
      for (std::int64_t i = 0; i < size; ++i) {
        numbers[i] = static_cast<Real>(factor * given[i]);
        overflows |= std::abs(numbers[i]) > std::numeric_limits<Real>::max();
      }
      if (overflows != 0) detail::refuse("{} is too large for this precision", name);
      columns[row].append(grid_, numbers);
    }
    monitor_.poll();
  }
  std::vector<std::shared_ptr<const Column<Real>>> shared;
  shared.reserve(rows);
  for (auto& column : columns) shared.push_back(std::make_shared<Column<Real>>(std::move(column)));
  return shared;
}

template <class Real>
Tabulation<Real>::Tabulation(const ReachProblem& problem, Batches& batches, double time)
    : problem_(&problem), batches_(&batches), time_(time) {
  fill(true);
}

template <class Real>
Tabulation<Real> Tabulation<Real>::at(double time) const {
  Tabulation later = *this;
  later.time_ = time;
  later.fill(false);
  return later;
}

template <class Real>
void Tabulation<Real>::fill(bool all) {
  if (const auto* affine = std::get_if<AffineDynamics>(&problem_->dynamics)) {
    fill_affine(*affine, all);
  } else {
    const auto& general = std::get<GeneralDynamics>(problem_->dynamics);
    if (!all && !general.velocity.time_varying) return;
    fill_general(general);
  }
  bound_speeds({});
}

template <class Real>
void Tabulation<Real>::start_forms(int controls, int disturbances) {
  controls_ = controls;
  disturbances_ = disturbances;
  terms_.clear();
  form_sizes_.clear();
  norms_.clear();
}

/// Adds to the last form a term for each axis, from every `stride`th column.
template <class Real>
void Tabulation<Real>::add_terms(const Columns& columns, int first, int stride, double factor) {
  for (int axis = 0; axis < problem_->grid.dimensions(); ++axis) {
    const Column<Real>& column = *columns[first + axis * stride];
    if (factor == 0 || column.is_zero()) continue;
    terms_.push_back({column.cyclic(), static_cast<Real>(factor), axis});
    ++form_sizes_.back();
  }
}

template <class Real>
void Tabulation<Real>::add_norms(const Columns& matrix, const InputSet& set, int sign) {
  const int components = set.components();
  const bool is_ball = set.shape() == InputSet::Shape::kBall;
  for (int j = 0; j < components; ++j) {
    if (j == 0 || !is_ball) norms_.push_back({is_ball ? components : 1, sign});
    form_sizes_.push_back(0);
    add_terms(matrix, j, components, set.radii()[j]);
  }
}

template <class Real>
void Tabulation<Real>::fill_affine(const AffineDynamics& dynamics, bool all) {
  const auto renew = [&](Columns& columns, const ReachFunction& function, const char* name,
                         int width) {
    if (!all && !function.time_varying) return;
    columns = batches_->tabulate<Real>(function, name, problem_->grid.dimensions() * width, time_);
  };
  const int controls = dynamics.controls.components();
  const int disturbances = dynamics.disturbances.components();
  renew(velocities_, dynamics.drift, "drift", 1);
  renew(control_matrix_, dynamics.control_matrix, "control_matrix", controls);
  renew(disturbance_matrix_, dynamics.disturbance_matrix, "disturbance_matrix", disturbances);

  const int sense = control_sense(*problem_) * time_sense(*problem_);
  start_forms(1, 1);
  form_sizes_.push_back(0);
  add_terms(velocities_, 0, 1, sense);
  for (int j = 0; j < controls; ++j) {
    add_terms(control_matrix_, j, controls, sense * dynamics.controls.center()[j]);
  }
  for (int j = 0; j < disturbances; ++j) {
    add_terms(disturbance_matrix_, j, disturbances, sense * dynamics.disturbances.center()[j]);
  }
  add_norms(control_matrix_, dynamics.controls, -control_sense(*problem_));
  add_norms(disturbance_matrix_, dynamics.disturbances, control_sense(*problem_));
}

template <class Real>
void Tabulation<Real>::fill_general(const GeneralDynamics& dynamics) {
  const Grid& grid = problem_->grid;
  const int dimensions = grid.dimensions();
  const auto controls = dynamics.controls.points(dynamics.samples);
  const auto disturbances = dynamics.disturbances.points(dynamics.samples);
  const std::int64_t pairs = std::ssize(controls) * std::ssize(disturbances);
  if (pairs > kMostInputPairs) {
    detail::refuse("there are {} pairs of a control and a disturbance to try, and the limit is {}",
                   pairs, kMostInputPairs);
  }
  start_forms(static_cast<int>(controls.size()), static_cast<int>(disturbances.size()));
  velocities_.clear();
  double bytes = 0;
  for (std::int64_t pair = 0; pair < pairs; ++pair) {
    const auto velocity = [&](ReachBatch batch, std::int64_t /*begin*/, std::vector<double>& out) {
      const std::vector<double> control = repeated(controls[pair / disturbances_], batch.size);
      const std::vector<double> disturbance =
          repeated(disturbances[pair % disturbances_], batch.size);
      batch.controls = control;
      batch.disturbances = disturbance;
      call(grid, dynamics.velocity, "velocity", batch, dimensions, out);
    };
    for (auto& column :
         batches_->tabulate<Real>(Batches::Fill(velocity), "velocity", dimensions, time_, 1)) {
      // A component that ignores one of the inputs is the same as a step of that input earlier.
      bool is_new = true;
      for (const std::int64_t back : {1, disturbances_}) {
        if (!is_new || back > pair) continue;
        const auto& earlier = velocities_[velocities_.size() - back * dimensions];
        is_new = *earlier != *column;
        if (!is_new) column = earlier;
      }
      if (is_new) bytes += static_cast<double>(column->period() + kTile) * sizeof(Real);
      velocities_.push_back(std::move(column));
    }
    detail::require_memory(bytes, "the velocities of all pairs of inputs");
    form_sizes_.push_back(0);
    add_terms(velocities_, static_cast<int>(pair * dimensions), 1,
              control_sense(*problem_) * time_sense(*problem_));
  }
}

template <class Real>
Tabulation<Real> Tabulation<Real>::optimized(const Real* gradients, std::int64_t pitch,
                                             double factor) const {
  const Grid& grid = problem_->grid;
  const int dimensions = grid.dimensions();
  const auto& dynamics = std::get<GeneralDynamics>(problem_->dynamics);
  const int controls = dynamics.controls.components();
  factor *= time_sense(*problem_);
  std::vector<double> slopes;
  std::vector<double> inputs;
  const auto velocity = [&](ReachBatch batch, std::int64_t begin, std::vector<double>& out) {
    slopes.resize(dimensions * batch.size);
    for (int axis = 0; axis < dimensions; ++axis) {
      for (std::int64_t i = 0; i < batch.size; ++i) {
        slopes[axis * batch.size + i] = factor * gradients[axis * pitch + begin + i];
      }
    }
    batch.gradients = slopes;
    call(grid, dynamics.optimizer, "optimizer", batch,
         controls + dynamics.disturbances.components(), inputs);
    batch.gradients = {};
    batch.controls = std::span(inputs).first(controls * batch.size);
    batch.disturbances = std::span(inputs).subspan(controls * batch.size);
    call(grid, dynamics.velocity, "velocity", batch, dimensions, out);
  };
  Tabulation best = *this;
  best.velocities_ =
      batches_->tabulate<Real>(Batches::Fill(velocity), "velocity", dimensions, time_, 1);
  best.start_forms(1, 1);
  best.form_sizes_.push_back(0);
  best.add_terms(best.velocities_, 0, 1, control_sense(*problem_) * time_sense(*problem_));
  best.bound_speeds(speeds_);
  return best;
}

/// Raises a tile's speeds along an axis to the most that any inputs give.
template <class Real>
void Tabulation<Real>::add_tile_speeds(int axis, std::int64_t begin, Real* speeds) const {
  const Term<Real>* term = terms_.data();
  const int* size = form_sizes_.data();
  std::array<Real, kTile> form;
  const auto next_form = [&] {
    bool has_axis = false;
    for (const Term<Real>* const end = term + *size++; term != end; ++term) {
      if (term->axis != axis) continue;
      if (!has_axis) form.fill(0);
      has_axis = true;
      const Real* const column = term->column.data + begin % term->column.period;
      for (int i = 0; i < kTile; ++i) form[i] += term->factor * column[i];
    }
    return has_axis;
  };
  for (int pair = 0; pair < controls_ * disturbances_; ++pair) {
    if (!next_form()) continue;
    for (int i = 0; i < kTile; ++i) speeds[i] = std::max(speeds[i], std::abs(form[i]));
  }
  for (const Norm& norm : norms_) {
    std::array<Real, kTile> squares{};
    bool has_axis = false;
    for (int count = 0; count < norm.forms; ++count) {
      if (!next_form()) continue;
      has_axis = true;
      for (int i = 0; i < kTile; ++i) squares[i] += form[i] * form[i];
    }
    for (int i = 0; has_axis && i < kTile; ++i) speeds[i] += std::sqrt(squares[i]);
  }
}

template <class Real>
void Tabulation<Real>::bound_speeds(const Columns& at_least) {
  const Grid& grid = problem_->grid;
  speeds_.clear();
  // Periods are strides of the grid, so the longest is a multiple of the others.
  std::int64_t longest = 1;
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    std::int64_t period = at_least.empty() ? 1 : at_least[axis]->period();
    for (const Term<Real>& term : terms_) {
      if (term.axis == axis) period = std::max(period, term.column.period);
    }
    auto column = std::make_shared<Column<Real>>();
    for (std::int64_t begin = 0; begin < period; begin += kTile) {
      std::array<Real, kTile> speeds{};
      if (!at_least.empty()) std::copy_n(at_least[axis]->from(begin), kTile, speeds.begin());
      add_tile_speeds(axis, begin, speeds.data());
      column->append(grid, std::span(speeds).first(std::min<std::int64_t>(kTile, period - begin)));
    }
    longest = std::max(longest, column->period());
    speeds_.push_back(std::move(column));
  }
  std::array<double, kTile> most{};
  for (std::int64_t begin = 0; begin < longest; begin += kTile) {
    std::array<double, kTile> cells{};
    for (int axis = 0; axis < grid.dimensions(); ++axis) {
      const Real* const speeds = speeds_[axis]->from(begin);
      const double per_spacing = 1 / grid.spacing(axis);
      for (int i = 0; i < kTile; ++i) cells[i] += per_spacing * speeds[i];
    }
    for (int i = 0; i < kTile; ++i) most[i] = std::max(most[i], cells[i]);
  }
  cells_per_time_ = std::ranges::max(most);
}

template <class Real>
Hamiltonian<Real> Tabulation<Real>::hamiltonian() const {
  Hamiltonian<Real> view{.terms = terms_.data(),
                         .form_sizes = form_sizes_.data(),
                         .controls = controls_,
                         .disturbances = disturbances_,
                         .sign = static_cast<Real>(control_sense(*problem_)),
                         .norms = norms_.data(),
                         .norm_count = static_cast<int>(norms_.size()),
                         .speeds = {}};
  for (int axis = 0; axis < std::ssize(speeds_); ++axis)
    view.speeds[axis] = speeds_[axis]->cyclic();
  return view;
}

template std::vector<std::shared_ptr<const Column<float>>> Batches::tabulate(const Fill&,
                                                                             const char*, int,
                                                                             double, double);
template std::vector<std::shared_ptr<const Column<double>>> Batches::tabulate(const Fill&,
                                                                              const char*, int,
                                                                              double, double);
template class Tabulation<float>;
template class Tabulation<double>;

}  // namespace bellmanite::level_set
