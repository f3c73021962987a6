// Constant coefficients have an exact flow, beside which Simpson's rule sums what the noise adds.
// Functions of time take the midpoint rule, extrapolated to order 8. Either way, a step is halved
// until a coarse and a fine result agree.

#include "control/lqr/differential.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "base/refuse.hpp"
#include "control/lqr/flow.hpp"

namespace bellmanite::quadratic {
namespace {

/// Times within an interval are counted in ticks from its start, and steps are powers of 2 of them.
constexpr std::int64_t kTicks = std::int64_t{1} << 46;
constexpr std::int64_t kShortestStep = 16;

struct Instant {
  System<Matrix> system;
  Matrix noise;
};

/// What is known at one time. The transition and covariance are from there to the interval's end.
struct Tail {
  Matrix x;
  double constant = 0;
  Matrix transition;
  Matrix covariance;

  void add(const Tail& other, double factor) {
    x.add(other.x, factor);
    constant += factor * other.constant;
    transition.add(other.transition, factor);
    covariance.add(other.covariance, factor);
  }

  /// Moves by `share` of the way to `other`.
  void approach(Tail other, double share) {
    other.add(*this, -1);
    add(other, share);
  }
};

double relative_gap(Matrix left, const Matrix& right, double least_size = 0) {
  left.add(right, -1);
  return left.norm() == 0 ? 0 : left.norm() / std::max(right.norm(), least_size);
}

class Integrator {
 public:
  Integrator(Call& call, const control::LqrProblem& problem, const ProblemReader& reader,
             const std::vector<double>& times)
      : algebra_(call.algebra),
        reader_(reader),
        times_(times),
        steps_(std::ssize(times) - 1),
        steps_a_part_(steps_ / std::max<std::int64_t>(1, list_length(problem))),
        varies_(has_function(problem)),
        rate_(problem.discount_rate),
        composer_(algebra_),
        backup_(algebra_) {}

  void enter(std::int64_t interval) {
    interval_ = interval;
    if (varies_ || (interval + 1) % steps_a_part_ == 0) {
      instants_.clear();
      flows_.clear();
    }
  }

  /// Takes a tail from the end of the interval to its start.
  void cross(Tail& tail) {
    tail.transition = Matrix::identity(reader_.states());
    if (reader_.has_noise()) tail.covariance = Matrix(reader_.states(), reader_.states());
    int shortest_steps = 0;
    for (std::int64_t tick = kTicks; tick > 0;) {
      Tail coarse = tail;
      Tail fine = tail;
      const bool is_bounded = varies_ && length_ > kShortestStep
                                  ? extrapolate(coarse, fine, tick)
                                  : sweep(coarse, tick, length_) &&
                                        sweep(fine, tick, length_ / 2) &&
                                        sweep(fine, tick - length_ / 2, length_ / 2);
      const double error = is_bounded ? error_between(coarse, fine) : HUGE_VAL;
      if (!(error <= 1) && length_ > kShortestStep) {
        length_ /= 2;
        continue;
      }
      if (!is_bounded) refuse_escape(tail, tick);
      // A jump in a function fails the test at any length. The shortest step crosses it, by a flow.
      constexpr int kMostShortestSteps = 10'000;
      if (length_ == kShortestStep && ++shortest_steps > kMostShortestSteps) {
        detail::refuse("the coefficients change too abruptly to integrate near time {:.9g}",
                       time_of(tick));
      }
      tail = std::move(fine);
      tick -= length_;
      if (varies_) instants_.erase(instants_.upper_bound(tick), instants_.end());
      const double growth = varies_ ? 128 : 32;
      if ((growth * error < 1 || length_ == kShortestStep) && length_ < kTicks &&
          tick % (2 * length_) == 0)
        length_ *= 2;
    }
  }

  [[nodiscard]] Matrix gain_at(std::int64_t tick, const Matrix& x) {
    back_up(tick, &x);
    return backup_.gain;
  }

 private:
  [[nodiscard]] double time_of(std::int64_t tick) const {
    return std::lerp(times_[interval_], times_[interval_ + 1], static_cast<double>(tick) / kTicks);
  }
  [[nodiscard]] double duration_of(std::int64_t ticks) const {
    return times_[1] * (static_cast<double>(ticks) / kTicks);
  }

  const Instant& instant(std::int64_t tick) {
    const auto [place, is_new] = instants_.try_emplace(varies_ ? tick : 0);
    Instant& now = place->second;
    if (!is_new) return now;
    const Moment moment{time_of(tick), interval_, steps_};
    now.system = reader_.system<Matrix>(moment);
    if (reader_.has_noise()) now.noise = reader_.noise(moment);
    check_control_cost(now.system.r, moment);
    return now;
  }

  void back_up(std::int64_t tick, const Matrix* x) {
    if (!backup_.take(instant(tick).system, x)) refuse_range(tick);
  }

  /// How fast a tail changes, going back in time.
  const Tail& slope_of(const Tail& tail, std::int64_t tick) {
    back_up(tick, &tail.x);
    slope_.x = backup_.cost;
    backup_.closed.add_to_diagonal(rate_ / 2);
    algebra_.multiply(slope_.transition, tail.transition, backup_.closed);
    slope_.constant = -rate_ * tail.constant;
    slope_.covariance = Matrix(tail.covariance.rows(), tail.covariance.rows());
    add_noise(tail, tick, 1, slope_);
    return slope_;
  }

  /// Gragg's method, whose error has only even powers of its step, from 2 to 16 steps.
  bool extrapolate(Tail& coarse, Tail& fine, std::int64_t end) {
    const Tail first_slope = slope_of(fine, end);
    std::array<Tail, 4> table;
    for (int level = 0; level < std::ssize(table); ++level) {
      const std::int64_t stride = length_ >> (level + 1);
      const double duration = duration_of(stride);
      Tail before = fine;
      Tail now = fine;
      now.add(first_slope, duration);
      for (std::int64_t tick = end - stride; tick > end - length_; tick -= stride) {
        before.add(slope_of(now, tick), 2 * duration);
        std::swap(before, now);
      }
      before.add(slope_of(now, end - length_), duration);
      now.approach(std::move(before), 0.5);
      table[level] = std::move(now);
      for (int k = level - 1; k >= 0; --k) {
        table[k].approach(table[k + 1], 1 / (1 - std::ldexp(1, 2 * (k - level))));
      }
    }
    fine = std::move(table[0]);
    coarse = std::move(table[1]);
    return std::isfinite(fine.x.norm() + fine.transition.norm() + fine.covariance.norm());
  }

  /// With the coefficients held as they are at `end`.
  const std::optional<Flow<Matrix>>& flow_over(std::int64_t end, std::int64_t length) {
    if (!varies_ && flows_.contains(length)) return flows_[length];
    back_up(end, nullptr);
    const Matrix& b = instant(end).system.b;
    Matrix steering = b.transposed();
    backup_.factors.solve(steering);
    Matrix hamiltonian = hamiltonian_of(
        backup_.closed, algebra_.product(b, steering, {.symmetric = true}), backup_.cost);
    hamiltonian.scale(duration_of(length));
    return flows_[length] = flow_of(algebra_, std::move(hamiltonian));
  }

  bool step(Tail& tail, std::int64_t end, std::int64_t length) {
    const std::optional<Flow<Matrix>>& flow = flow_over(end, length);
    const double before = tail.x.norm();
    if (!flow || !composer_.apply(*flow, tail.x) || !stayed_bounded(composer_, before))
      return false;
    // The flows are of the discounted state.
    const double decay = rate_ * duration_of(length);
    tail.transition =
        algebra_.product(tail.transition, composer_.transition(), {.factor = std::exp(decay / 2)});
    tail.constant *= std::exp(-decay);
    return std::isfinite(tail.x.norm() + tail.transition.norm());
  }

  void add_noise(const Tail& tail, std::int64_t tick, double weight, Tail& sum) {
    if (!reader_.has_noise()) return;
    const Matrix& noise = instant(tick).noise;
    sum.constant += weight * trace_of_product(noise, tail.x);
    algebra_.multiply(sum.covariance, algebra_.product(tail.transition, noise),
                      tail.transition.transposed(),
                      {.factor = weight, .add = true, .symmetric = true});
  }

  bool sweep(Tail& tail, std::int64_t end, std::int64_t length) {
    const double weight = duration_of(length) / 6;
    add_noise(tail, end, weight, tail);
    if (!step(tail, end, length / 2)) return false;
    add_noise(tail, end - length / 2, 4 * weight, tail);
    if (!step(tail, end - length / 2, length / 2)) return false;
    add_noise(tail, end - length, weight, tail);
    return true;
  }

  /// At most 1 where they agree. What serves only simulation needs fewer digits.
  static double error_between(const Tail& coarse, const Tail& fine) {
    const double constant_gap = std::abs(coarse.constant - fine.constant);
    return std::max({relative_gap(coarse.x, fine.x) / 1e-10,
                     constant_gap == 0 ? 0 : constant_gap / std::abs(fine.constant) / 1e-10,
                     relative_gap(coarse.transition, fine.transition, 1) / 1e-8,
                     relative_gap(coarse.covariance, fine.covariance) / 1e-6});
  }

  [[noreturn]] void refuse_range(std::int64_t tick) const {
    detail::refuse("the cost-to-go is beyond the range of doubles at time {:.9g}", time_of(tick));
  }

  [[noreturn]] void refuse_escape(const Tail& tail, std::int64_t tick) const {
    if (is_semidefinite(tail.x)) refuse_range(tick);
    detail::refuse(
        "the cost has no minimum: it is indefinite, and the cost-to-go falls to minus infinity at "
        "time {:.9g}",
        time_of(tick));
  }

  const Algebra& algebra_;
  const ProblemReader& reader_;
  const std::vector<double>& times_;
  std::int64_t steps_;
  std::int64_t steps_a_part_;
  bool varies_;
  double rate_;
  Composer<Matrix> composer_;
  Backup<Matrix> backup_;
  Tail slope_;
  std::int64_t interval_ = 0;
  std::int64_t length_ = kTicks;
  /// By tick, and by length.
  std::map<std::int64_t, Instant> instants_;
  std::map<std::int64_t, std::optional<Flow<Matrix>>> flows_;
};

}  // namespace

void integrate_backward(Call& call, const control::LqrProblem& problem, const ProblemReader& reader,
                        Matrix terminal, control::FiniteLqrSolution& solution) {
  const std::int64_t steps = std::ssize(solution.times) - 1;
  Integrator integrator(call, problem, reader, solution.times);
  Tail tail;
  tail.x = std::move(terminal);
  for (std::int64_t step = steps - 1; step >= 0; --step, ++call.monitor.progress.iterations) {
    integrator.enter(step);
    if (step == steps - 1) put(solution.gain, steps, integrator.gain_at(kTicks, tail.x));
    integrator.cross(tail);
    put(solution.cost_to_go, step, tail.x);
    put(solution.gain, step, integrator.gain_at(0, tail.x));
    put(solution.transitions, step, tail.transition);
    if (reader.has_noise()) put(solution.covariances, step, tail.covariance);
    solution.constant[step] = tail.constant;
  }
}

}  // namespace bellmanite::quadratic
