// Constant coefficients have an exact flow, beside which Simpson's rule sums what the noise adds.
// Functions of time take the midpoint rule, extrapolated to order 8. Either way, a step is halved
// until a coarse and a fine result agree.

#include "control/lqr/differential.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "base/refuse.hpp"
#include "control/lqr/flow.hpp"

namespace bellmanite::quadratic {
namespace {

/// Times within a span are counted in ticks from its start, and steps are powers of 2 of them.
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

/// The largest gap beside the entries of X in its row and column, whatever their units, or beside
/// the terms that feed them over `duration`.
double entry_gap(const Matrix& coarse, const Matrix& fine, const System<Matrix>& system,
                 double duration) {
  const std::int64_t n = fine.rows();
  std::vector<double> sizes(n);
  for (std::int64_t k = 0; k < n; ++k) {
    const double root = std::sqrt(std::abs(fine(k, k)));
    sizes[k] += root + 0.01 * std::sqrt(duration * std::abs(system.q(k, k)));
    for (std::int64_t i = 0; i < n; ++i) sizes[i] += duration * std::abs(system.a(k, i)) * root;
  }
  double largest = 0;
  for (std::int64_t i = 0; i < n; ++i) {
    for (std::int64_t j = i; j < n; ++j) {
      const double size = std::max(sizes[i] * sizes[j], std::abs(fine(i, j)));
      const double gap = std::abs(coarse(i, j) - fine(i, j));
      if (size > 0 && gap > largest * size) largest = gap / size;
    }
  }
  return largest;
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

  /// Takes a tail from the end of an interval back to a time in it, and returns the gain there.
  Matrix go_back(Tail& tail, std::int64_t interval, double time) {
    enter(interval);
    const double end = times_[interval + 1];
    // Whole intervals share their flows, so they must not differ by rounding.
    const double duration = time == times_[interval] ? times_[1] : end - time;
    tail.transition = Matrix::identity(reader_.states());
    if (reader_.has_noise()) tail.covariance = Matrix(reader_.states(), reader_.states());
    if (!varies_ || duration == 0) {
      cross(tail, {time, end, duration});
      return gain_at(0, tail.x);
    }
    // A function is seen only where it is called. Short spans miss no pulse that lasts a thousandth
    // of the horizon, and spans in the golden ratio keep no period in step with the calls.
    constexpr double kPairsInHorizon = 50;
    constexpr double kGolden = 0.6180339887498949;
    const double pairs = std::ceil(kPairsInHorizon * (duration / times_.back()));
    double later = end;
    for (int span = 2 * static_cast<int>(pairs) - 1; span >= 0; --span) {
      const int pair = span / 2;
      const double earlier = std::lerp(time, end, (pair + span % 2 * kGolden) / pairs);
      instants_.clear();
      cross(tail, {earlier, later, later - earlier});
      later = earlier;
    }
    return gain_at(0, tail.x);
  }

  [[nodiscard]] Matrix last_gain(const Matrix& terminal) {
    enter(steps_ - 1);
    span_ = {times_.back(), times_.back(), 0};
    return gain_at(kTicks, terminal);
  }

 private:
  struct Span {
    double start = 0;
    double end = 0;
    double duration = 0;
  };

  void enter(std::int64_t interval) {
    interval_ = interval;
    if ((interval + 1) % steps_a_part_ != 0) return;
    instants_.clear();
    flows_.clear();
  }

  /// Takes a tail from the end of a span to its start.
  void cross(Tail& tail, const Span& span) {
    span_ = span;
    int shortest_steps = 0;
    for (std::int64_t tick = kTicks; tick > 0;) {
      Tail coarse = tail;
      Tail fine = tail;
      const bool is_bounded = varies_ && length_ > kShortestStep
                                  ? extrapolate(coarse, fine, tick)
                                  : sweep(coarse, tick, length_) &&
                                        sweep(fine, tick, length_ / 2) &&
                                        sweep(fine, tick - length_ / 2, length_ / 2);
      const double error = is_bounded ? error_between(coarse, fine, tick) : HUGE_VAL;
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

  [[nodiscard]] double time_of(std::int64_t tick) const {
    return std::lerp(span_.start, span_.end, static_cast<double>(tick) / kTicks);
  }
  [[nodiscard]] double duration_of(std::int64_t ticks) const {
    return span_.duration * (static_cast<double>(ticks) / kTicks);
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
  double error_between(const Tail& coarse, const Tail& fine, std::int64_t end) {
    const Instant& now = instant(end);
    // A cost-to-go far below what Q adds in a span is what is left of costs that cancel.
    const double least_x = 1e-4 * span_.duration * now.system.q.norm();
    const double constant_size =
        std::max(std::abs(fine.constant), least_x * span_.duration * now.noise.norm());
    const double constant_gap = std::abs(coarse.constant - fine.constant);
    // An entry that starts from 0 as a high power of time is never right in proportion.
    const bool is_by_entry = varies_ && length_ > kTicks >> 10;
    return std::max(
        {relative_gap(coarse.x, fine.x, least_x) / 1e-10,
         is_by_entry ? entry_gap(coarse.x, fine.x, now.system, span_.duration) / 1e-9 : 0,
         constant_gap == 0 ? 0 : constant_gap / constant_size / 1e-10,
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
  Span span_;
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
  put(solution.gain, steps, integrator.last_gain(tail.x));
  for (std::int64_t step = steps - 1; step >= 0; --step, ++call.monitor.progress.iterations) {
    put(solution.gain, step, integrator.go_back(tail, step, solution.times[step]));
    put(solution.cost_to_go, step, tail.x);
    put(solution.transitions, step, tail.transition);
    if (reader.has_noise()) put(solution.covariances, step, tail.covariance);
    solution.constant[step] = tail.constant;
  }
}

control::LqrInstant integrate_to(Call& call, const control::LqrProblem& problem,
                                 const ProblemReader& reader,
                                 const control::FiniteLqrSolution& solution, std::int64_t step,
                                 double time) {
  const std::int64_t n = solution.states;
  Tail tail;
  tail.x = {n, n, solution.cost_to_go.data() + (step + 1) * n * n};
  tail.constant = solution.constant[step + 1];
  const Matrix gain = Integrator(call, problem, reader, solution.times).go_back(tail, step, time);
  return {published(tail.x), published(gain), tail.constant};
}

}  // namespace bellmanite::quadratic
