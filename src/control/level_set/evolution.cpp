// The time steps of `reachable_set`.

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <type_traits>

#include "base/buffer.hpp"
#include "base/monitor.hpp"
#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "base/team.hpp"
#include "bellmanite/control/reachable_set.hpp"
#include "control/level_set/tabulation.hpp"
#include "kernels/dispatch.hpp"

namespace bellmanite::level_set {
namespace {

using control::ReachHistory;
using control::ReachOptions;
using detail::Buffer;

static_assert(kMostAxes == control::kMaxDimensions);

constexpr std::int64_t kStageGrain = 16 * kTile;
constexpr double kMostSteps = 1e9;

std::int64_t whole_tiles(std::int64_t points) { return (points + kTile - 1) / kTile * kTile; }

void check_options(const ReachOptions& options) {
  if (!(options.cfl > 0 && options.cfl <= 1)) {
    detail::refuse("cfl is {}; it must be above 0 and at most 1", options.cfl);
  }
  if (options.epsilon && !(*options.epsilon > 0 && std::isfinite(*options.epsilon))) {
    detail::refuse("epsilon is {}; it must be a finite number above 0", *options.epsilon);
  }
  if (options.snapshots.value_or(1) < 1) {
    detail::refuse("snapshots is {}; it must be at least 1", *options.snapshots);
  }
  detail::check_limits(
      {.max_iterations = options.max_iterations, .time_limit = options.time_limit});
}

std::int64_t snapshots_for(const Grid& grid, const ReachOptions& options) {
  constexpr std::int64_t kBudget = (256 << 20) / sizeof(double);
  return options.snapshots.value_or(std::clamp<std::int64_t>(kBudget / grid.size() - 1, 4, 32));
}

/// The largest difference between neighbours.
double largest_step(const Grid& grid, const std::vector<double>& values) {
  double largest = 0;
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    const std::int64_t stride = grid.stride(axis);
    const std::int64_t extent = stride * grid.axes()[axis].points;
    for (std::int64_t first = 0; first < grid.size(); first += extent) {
      for (std::int64_t i = first + stride; i < first + extent; ++i) {
        largest = std::max(largest, std::abs(values[i] - values[i - stride]));
      }
    }
  }
  return largest;
}

/// Values on the grid, with the margins that the kernels read.
template <class Real>
class Field {
 public:
  explicit Field(const Grid& grid)
      : margin_(whole_tiles(kWidestReach * grid.stride(0)) + 2 * kTile),
        numbers_(grid.size() + 2 * margin_, 0) {}

  Real* data() { return numbers_.data() + margin_; }

 private:
  std::int64_t margin_;
  Buffer<Real> numbers_;
};

template <class Real>
class Evolution {
 public:
  Evolution(const ReachProblem& problem, const ReachOptions& options, detail::Monitor& monitor)
      : problem_(problem),
        options_(options),
        grid_(problem.grid),
        monitor_(monitor),
        team_(options.threads, &monitor),
        batches_(problem, monitor),
        varies_(varies_in_time(problem)),
        values_(grid_),
        first_(grid_),
        second_(grid_),
        arrivals_(whole_tiles(grid_.size()), kNever),
        now_(problem, batches_, other_clock(problem, 0)) {
    const auto& table = kernels::table_for<Kernels>(options.instruction_set);
    if constexpr (std::is_same_v<Real, float>) {
      kernels_ = table.floats;
    } else {
      kernels_ = table.doubles;
    }
    const auto* general = std::get_if<GeneralDynamics>(&problem.dynamics);
    if (general != nullptr && general->optimizer.fill) {
      gradients_ = Buffer<Real>(grid_.dimensions() * whole_tiles(grid_.size()));
    }
  }

  ReachHistory run() {
    start();
    const auto intervals = static_cast<double>(snapshots_for(grid_, options_));
    const auto interval_of = [&](double duration) {
      return std::floor(duration / problem_.horizon * intervals);
    };
    while (elapsed_ < problem_.horizon && !monitor_.at_limit()) {
      take_step();
      if (interval_of(elapsed_) > interval_of(history_.durations.back())) keep_snapshot();
    }
    if (elapsed_ > history_.durations.back()) keep_snapshot();
    history_.arrivals.assign(arrivals_.begin(), arrivals_.begin() + grid_.size());
    history_.converged = elapsed_ == problem_.horizon;
    history_.iterations = monitor_.progress.iterations;
    history_.seconds = monitor_.seconds();
    return std::move(history_);
  }

 private:
  static constexpr Real kNever = std::numeric_limits<Real>::infinity();

  /// Where nothing varies in time, a tube's values can only fall, and that is imposed on their
  /// rate. Otherwise a backward tube is held below the target, and a forward one unites its fronts.
  [[nodiscard]] bool only_falls() const { return problem_.tube && !varies_; }
  [[nodiscard]] bool has_ceiling() const { return problem_.tube && varies_ && !problem_.forward; }
  [[nodiscard]] bool unites() const { return problem_.tube && varies_ && problem_.forward; }

  void start() {
    const double time = other_clock(problem_, 0);
    std::vector<double> first = detail::result_vector<double>(grid_.size());
    const auto raise_to = [&](const ReachFunction& function, const char* name, double sign) {
      const auto column = batches_.tabulate<double>(function, name, 1, time, sign)[0];
      for (std::int64_t begin = 0; begin < grid_.size(); begin += kTile) {
        const double* const given = column->from(begin);
        for (std::int64_t i = begin; i < std::min(grid_.size(), begin + kTile); ++i) {
          first[i] = sign > 0 ? given[i - begin] : std::max(first[i], given[i - begin]);
        }
      }
    };
    raise_to(problem_.target, "target", 1);
    if (problem_.obstacle.fill) raise_to(problem_.obstacle, "obstacle", -1);
    choose_scale(largest_step(grid_, first));
    for (std::int64_t i = 0; i < grid_.size(); ++i) {
      values_.data()[i] = static_cast<Real>(scale_ * first[i]);
      if (first[i] <= 0) arrivals_[i] = 0;
    }
    if (unites()) {
      united_ = first;
      history_.fronts.push_back(first);
    }
    history_.durations.push_back(0);
    history_.snapshots.push_back(std::move(first));
  }

  /// WENO's weights are eighth powers of differences. Values are held times a power of 2 that keeps
  /// those within the range of single precision, whatever the user's units.
  void choose_scale(double step) {
    if (!std::isnormal(step)) step = 1;
    scale_ = std::ldexp(1.0, -2 - std::ilogb(step));
    stencils_.dimensions = grid_.dimensions();
    stencils_.order = static_cast<int>(options_.scheme);
    for (int axis = 0; axis < grid_.dimensions(); ++axis) {
      constexpr double kSmooth = 1e-3;
      const double spacing = grid_.spacing(axis);
      const double smooth =
          scale_ * (options_.epsilon ? std::sqrt(*options_.epsilon) * spacing : kSmooth * step);
      // So that its fourth power neither vanishes nor overflows.
      const double least = 10 * std::pow(std::numeric_limits<Real>::min(), 0.25) / 4;
      stencils_.axes[axis] = {
          .stride = grid_.stride(axis),
          .extent = grid_.stride(axis) * grid_.axes()[axis].points,
          .periodic = grid_.axes()[axis].periodic,
          .per_spacing = static_cast<Real>(1 / spacing),
          .epsilon = static_cast<Real>(std::clamp(smooth * smooth, least, 1e6))};
    }
  }

  /// The longest step that the speeds allow.
  [[nodiscard]] double step_for(double cells_per_time) const {
    const double steps = problem_.horizon * cells_per_time / options_.cfl;
    if (!(steps <= kMostSteps)) {
      detail::refuse(
          "at time {:g} a state crosses {:.3g} cells in a unit of time, so the horizon would take "
          "more than {:g} steps",
          other_clock(problem_, elapsed_), cells_per_time, kMostSteps);
    }
    // Speeds say nothing of how fast a function of time changes.
    double fewest = 1;
    for (const control::Axis& axis : grid_.axes()) {
      if (varies_) fewest = std::max({fewest, 32.0, static_cast<double>(axis.points)});
    }
    return problem_.horizon / std::max(steps, fewest);
  }

  void take_step() {
    const int order = std::min(stencils_.order, 3);
    const double left = problem_.horizon - elapsed_;
    step_ = step_for(now_.cells_per_time());
    monitor_.progress.total_iterations =
        monitor_.progress.iterations + static_cast<std::int64_t>(std::ceil(left / step_));
    // Rounding must not leave a sliver of a step.
    if (left <= step_ * (1 + 1e-9)) step_ = left;
    const auto end = [&] { return step_ == left ? problem_.horizon : elapsed_ + step_; };

    std::optional<Tabulation<Real>> at_end;
    std::optional<Tabulation<Real>> halfway;
    while (dynamics_vary(problem_)) {
      at_end = now_.at(other_clock(problem_, end()));
      double fastest = at_end->cells_per_time();
      if (order == 3) {
        halfway = now_.at(other_clock(problem_, elapsed_ + step_ / 2));
        fastest = std::max(fastest, halfway->cells_per_time());
      }
      if (step_ * fastest <= std::min(1.0, 1.25 * options_.cfl) * (1 + 1e-9)) break;
      step_ = 0.95 * std::min(step_, step_for(fastest));
    }
    move_limits(other_clock(problem_, end()));

    const Tabulation<Real>& last = at_end ? *at_end : now_;
    run_stage(now_, values_, first_, 1, order == 1);
    if (order == 1) {
      std::swap(values_, first_);
    } else if (order == 2) {
      run_stage(last, first_, values_, 1.0 / 2, true);
    } else {
      run_stage(last, first_, second_, 1.0 / 4, false);
      run_stage(halfway ? *halfway : now_, second_, values_, 2.0 / 3, true);
    }
    for (std::int64_t i = 0; i < std::ssize(united_); ++i) {
      united_[i] = std::min(united_[i], values_.data()[i] / scale_);
    }
    if (at_end) now_ = std::move(*at_end);
    elapsed_ = end();
    ++monitor_.progress.iterations;
  }

  void move_limits(double time) {
    if (has_ceiling() && (!ceiling_ || problem_.target.time_varying)) {
      ceiling_ = batches_.tabulate<Real>(problem_.target, "target", 1, time, scale_)[0];
    }
    if (problem_.obstacle.fill && (!floor_ || problem_.obstacle.time_varying)) {
      floor_ = batches_.tabulate<Real>(problem_.obstacle, "obstacle", 1, time, -scale_)[0];
    }
  }

  Tabulation<Real> optimized(const Tabulation<Real>& sampled, const Real* values) {
    const std::int64_t pitch = whole_tiles(grid_.size());
    team_.split(grid_.size(), kStageGrain, [&](std::int64_t begin, std::int64_t end) {
      kernels_.gradients(stencils_, values, gradients_.data(), pitch, begin, end);
    });
    Tabulation<Real> best = sampled.optimized(gradients_.data(), pitch, 1 / scale_);
    if (step_ * best.cells_per_time() > 1.001) {
      detail::refuse(
          "the optimizer's inputs move a state faster than the samples of their sets allow for; "
          "keep them within the sets, and raise samples or lower cfl");
    }
    return best;
  }

  void run_stage(const Tabulation<Real>& given, Field<Real>& from, Field<Real>& to, double share,
                 bool is_last) {
    std::optional<Tabulation<Real>> best;
    if (!gradients_.empty()) best = optimized(given, from.data());
    const Hamiltonian<Real> hamiltonian = (best ? *best : given).hamiltonian();
    const Stage<Real> stage{.from = from.data(),
                            .base = values_.data(),
                            .to = to.data(),
                            .step = static_cast<Real>(step_),
                            .share = static_cast<Real>(share),
                            .fastest_rise = only_falls() ? 0 : kNever,
                            .ceiling = is_last && ceiling_ ? ceiling_->cyclic() : Cyclic<Real>{},
                            .floor = is_last && floor_ ? floor_->cyclic() : Cyclic<Real>{},
                            .arrivals = is_last ? arrivals_.data() : nullptr,
                            .elapsed = static_cast<Real>(elapsed_)};
    team_.split(grid_.size(), kStageGrain, [&](std::int64_t begin, std::int64_t end) {
      kernels_.advance(stencils_, hamiltonian, stage, begin, end);
    });
  }

  void keep_snapshot() {
    detail::require_memory(
        8.0 * grid_.size() * (history_.snapshots.size() + history_.fronts.size() + 6), "snapshots");
    std::vector<double> snapshot = detail::result_vector<double>(grid_.size(), &team_);
    const Real* const values = values_.data();
    const double unscale = 1 / scale_;
    team_.split(grid_.size(), detail::kLightGrain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        snapshot[i] = unscale * values[i];
        if (std::isfinite(snapshot[i])) continue;
        detail::refuse("the value overflows this precision at state {}, by time {:g}",
                       grid_.describe(grid_.states(i, i + 1)), other_clock(problem_, elapsed_));
      }
    });
    history_.durations.push_back(elapsed_);
    if (unites()) history_.snapshots.push_back(united_);
    (unites() ? history_.fronts : history_.snapshots).push_back(std::move(snapshot));
  }

  const ReachProblem& problem_;
  const ReachOptions& options_;
  const Grid& grid_;
  detail::Monitor& monitor_;
  detail::Team team_;
  Batches batches_;
  bool varies_;
  KernelsOf<Real> kernels_{};
  Stencils<Real> stencils_{};
  double scale_ = 1;

  Field<Real> values_;
  Field<Real> first_;
  Field<Real> second_;
  Buffer<Real> arrivals_;
  /// For the user's optimizer, if there is one.
  Buffer<Real> gradients_;
  std::vector<double> united_;
  std::shared_ptr<const Column<Real>> ceiling_;
  std::shared_ptr<const Column<Real>> floor_;
  Tabulation<Real> now_;
  double elapsed_ = 0;
  double step_ = 0;
  ReachHistory history_;
};

}  // namespace
}  // namespace bellmanite::level_set

namespace bellmanite::control {

ReachableSet reachable_set(ReachProblem problem, const ReachOptions& options) {
  level_set::check(problem);
  level_set::check_options(options);
  // The working arrays, the speeds and velocities, and the snapshots that any solve keeps.
  const Grid& grid = problem.grid;
  const double arrays = (4 + 2 * grid.dimensions()) * (options.single_precision ? 0.5 : 1) + 2 +
                        std::min<double>(level_set::snapshots_for(grid, options), 32);
  detail::require_memory(8 * arrays * grid.size(), "a reachable set on this grid");

  SolveOptions limits;
  limits.max_iterations = options.max_iterations;
  limits.time_limit = options.time_limit;
  limits.progress = options.progress;
  detail::Monitor monitor(limits);
  auto history = std::make_shared<ReachHistory>(
      options.single_precision ? level_set::Evolution<float>(problem, options, monitor).run()
                               : level_set::Evolution<double>(problem, options, monitor).run());
  return {std::move(problem), std::move(history)};
}

}  // namespace bellmanite::control
