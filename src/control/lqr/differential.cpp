// Constant coefficients have an exact flow. Varying ones take two exact flows a step, of weighted
// averages of the Hamiltonian (a commutator-free Magnus method of order 4), and what the noise adds
// is integrated by Simpson's rule. Steps are halved until two half steps agree with a whole one.

#include "control/lqr/differential.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/refuse.hpp"
#include "control/lqr/flow.hpp"

namespace bellmanite::quadratic {
namespace {

/// Times within an interval are counted in ticks from its start, and steps are powers of 2 of them.
constexpr std::int64_t kTicks = std::int64_t{1} << 46;
constexpr std::int64_t kShortestStep = 8;

struct Instant {
  System<Matrix> system;
  Matrix hamiltonian;
  Matrix noise;
};

/// What is known at one time. The transition and covariance are from there to the interval's end.
struct Tail {
  Matrix x;
  double constant = 0;
  Matrix transition;
  Matrix covariance;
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
        composer_(algebra_) {}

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
    tail.covariance = Matrix(reader_.states(), reader_.states());
    int jumps = 0;
    for (std::int64_t tick = kTicks; tick > 0;) {
      Tail coarse = tail;
      Tail fine = tail;
      const bool is_bounded = sweep(coarse, tick, length_) && sweep(fine, tick, length_ / 2) &&
                              sweep(fine, tick - length_ / 2, length_ / 2);
      const double error = is_bounded ? error_between(coarse, fine) : HUGE_VAL;
      if (!(error <= 1) && length_ > kShortestStep) {
        length_ /= 2;
        continue;
      }
      if (!is_bounded) refuse_escape(tail, tick);
      // A jump in a coefficient fails the test at any length, and is crossed with the shortest.
      constexpr int kMostJumps = 10'000;
      if (error > 1 && ++jumps > kMostJumps) {
        detail::refuse("the coefficients change too abruptly to integrate near time {:.9g}",
                       time_of(tick));
      }
      tail = std::move(fine);
      tick -= length_;
      if (varies_) instants_.erase(instants_.upper_bound(tick), instants_.end());
      if (error < 1.0 / 40 && length_ < kTicks && tick % (2 * length_) == 0) length_ *= 2;
    }
  }

  [[nodiscard]] Matrix gain_at(std::int64_t tick, const Matrix& x) {
    Backup<Matrix> backup(algebra_);
    if (!backup.take(instant(tick).system, &x)) refuse_range(tick);
    return std::move(backup.gain);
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
    now.noise = reader_.noise(moment);
    check_control_cost(now.system.r, moment);
    Backup<Matrix> backup(algebra_);
    if (!backup.take(now.system, nullptr)) refuse_range(tick);
    Matrix steering = now.system.b.transposed();
    backup.factors.solve(steering);
    now.hamiltonian = hamiltonian_of(
        backup.closed, algebra_.product(now.system.b, steering, {.symmetric = true}), backup.cost);
    return now;
  }

  bool apply(const std::optional<Flow<Matrix>>& flow, Tail& tail) {
    const double before = tail.x.norm();
    if (!flow || !composer_.apply(*flow, tail.x) || !stayed_bounded(composer_, before))
      return false;
    tail.transition = algebra_.product(tail.transition, composer_.transition());
    return std::isfinite(tail.x.norm());
  }

  bool step(Tail& tail, std::int64_t end, std::int64_t length) {
    const double duration = duration_of(length);
    const auto flow_of_mixture = [&](double at_end, double midway, double at_start) {
      Matrix mixture = instant(end).hamiltonian;
      mixture.scale(duration * at_end);
      mixture.add(instant(end - length / 2).hamiltonian, duration * midway);
      mixture.add(instant(end - length).hamiltonian, duration * at_start);
      return flow_of(algebra_, std::move(mixture));
    };
    if (varies_) {
      if (!apply(flow_of_mixture(3.0 / 12, 4.0 / 12, -1.0 / 12), tail) ||
          !apply(flow_of_mixture(-1.0 / 12, 4.0 / 12, 3.0 / 12), tail)) {
        return false;
      }
    } else {
      if (!flows_.contains(length)) flows_[length] = flow_of_mixture(1, 0, 0);
      if (!apply(flows_[length], tail)) return false;
    }
    // The flows are of the discounted state.
    if (rate_ != 0) tail.transition.scale(std::exp(rate_ * duration / 2));
    tail.constant *= std::exp(-rate_ * duration);
    return true;
  }

  void add_noise(Tail& tail, std::int64_t tick, double weight) {
    if (!reader_.has_noise()) return;
    const Matrix& noise = instant(tick).noise;
    tail.constant += weight * trace_of_product(noise, tail.x);
    algebra_.multiply(tail.covariance, algebra_.product(tail.transition, noise),
                      tail.transition.transposed(),
                      {.factor = weight, .add = true, .symmetric = true});
  }

  bool sweep(Tail& tail, std::int64_t end, std::int64_t length) {
    const double weight = duration_of(length) / 6;
    add_noise(tail, end, weight);
    if (!step(tail, end, length / 2)) return false;
    add_noise(tail, end - length / 2, 4 * weight);
    if (!step(tail, end - length / 2, length / 2)) return false;
    add_noise(tail, end - length, weight);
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
