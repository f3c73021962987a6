// Doubling runs 2^k steps of value iteration in k. From a terminal cost of 0 it is fastest, but
// needs R to be invertible and finds the stabilising solution only if the cost sees every unstable
// mode. From a positive one it needs neither. Its rounding errors can be large, so no result is
// taken on trust: Newton's method must confirm it, from a residual of 32 digits.

#include "control/lqr/algebraic.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "control/lqr/diagnosis.hpp"
#include "control/lqr/flow.hpp"
#include "control/lqr/spectrum.hpp"

namespace bellmanite::quadratic {
namespace {

/// A mode that takes more doublings than this to decay is on the boundary, to within rounding.
template <typename Numbers>
constexpr int kMostDoublings = std::is_same_v<Numbers, Wide> ? 54 : 44;

/// The Cayley transform s -> (s + shift) / (s - shift) turns the continuous equation into a
/// discrete one, which converges soonest if the shift is amid the poles on a logarithmic scale.
double cayley_shift(const Algebra& algebra, const Matrix& hamiltonian) {
  // Not the mean itself, which in a simple problem is an eigenvalue of A, and a pole of the map.
  constexpr double kOffCentre = 1.0905;
  dense::Lu lu(algebra);
  if (!lu.factor(hamiltonian)) return kOffCentre * hamiltonian.norm();
  double logarithm = 0;
  for (std::int64_t i = 0; i < hamiltonian.rows(); ++i) {
    logarithm += std::log(std::abs(lu.factors()(i, i)));
  }
  return kOffCentre * std::exp(logarithm / static_cast<double>(hamiltonian.rows()));
}

template <typename Numbers>
bool invert(const Algebra& algebra, Numbers& matrix) {
  dense::BasicLu<Numbers> lu(algebra);
  if (!lu.factor(matrix)) return false;
  matrix = Numbers::identity(matrix.rows());
  lu.solve(matrix);
  return true;
}

/// Replaces a continuous equation with the discrete one that has the same solutions.
template <typename Numbers>
bool make_discrete(const Algebra& algebra, Flow<Numbers>& flow, double shift) {
  const std::int64_t n = flow.a.rows();
  flow.a.add_to_diagonal(-shift);
  Numbers whole;
  whole.reshape(2 * n, 2 * n);
  whole.set_block(0, 0, flow.a);
  whole.set_block(0, n, flow.g, -1);
  whole.set_block(n, 0, flow.h);
  whole.set_block(n, n, flow.a.transposed());
  if (!invert(algebra, whole)) return false;
  whole.scale(2 * shift);
  flow = {whole.block(0, 0, n, n), whole.block(0, n, n, n), whole.block(n, 0, n, n)};
  flow.a.add_to_diagonal(1);
  flow.h.scale(-1);
  flow.g.mirror();
  flow.h.mirror();
  return true;
}

/// The cost of a closed loop for all time, by squaring it until it vanishes.
template <typename Numbers>
class LoopCost {
 public:
  /// The shift is 0 in discrete time.
  LoopCost(const Algebra& algebra, Numbers closed, double discount, double shift)
      : algebra_(algebra), loop_(std::move(closed)), shift_(shift) {
    if (discount != 1) loop_.scale(std::sqrt(discount));
    if (shift == 0) return;
    resolvent_ = loop_;
    resolvent_.add_to_diagonal(-shift);
    has_pole_at_shift_ = !invert(algebra, resolvent_);
    loop_ = resolvent_;
    loop_.scale(2 * shift);
    loop_.add_to_diagonal(1);
  }

  /// Replaces the cost of a step with that of all time. False if the loop is not stable.
  [[nodiscard]] bool sum(Numbers& cost) {
    if (has_pole_at_shift_) return false;
    if (shift_ != 0) {
      algebra_.multiply(scratch_, cost, resolvent_);
      algebra_.multiply(cost, resolvent_, scratch_, {.transpose_left = true, .symmetric = true});
      cost.scale(2 * shift_);
    }
    power_ = loop_;
    for (squarings = 0; squarings < kMostDoublings<Numbers>; ++squarings) {
      algebra_.multiply(scratch_, cost, power_);
      algebra_.multiply(cost, power_, scratch_,
                        {.add = true, .transpose_left = true, .symmetric = true});
      const double norm = power_.norm();
      peak = std::max(peak, norm);
      if (!(norm > 0.01 && norm < HUGE_VAL)) return norm <= 0.01 && std::isfinite(cost.norm());
      algebra_.multiply(scratch_, power_, power_);
      std::swap(power_, scratch_);
    }
    return false;
  }

  /// Of the last sum, with the largest norm of a power of the loop.
  int squarings = 0;
  double peak = 0;

 private:
  const Algebra& algebra_;
  Numbers loop_, resolvent_, power_, scratch_;
  double shift_;
  bool has_pole_at_shift_ = false;
};

double ratio_or_zero(double part, double whole) { return part == 0 ? 0 : part / whole; }

/// One way to the solution: doubling from one terminal cost, then Newton's method. Both work in
/// the precision of `Numbers`, except that X and its residual are always wide.
template <typename Numbers>
class Attempt {
 public:
  Attempt(const Algebra& algebra, const System<Wide>& system)
      : algebra_(algebra), system_(system), backup_(algebra) {}

  /// Counts its doublings in `found`, and fills the rest only if it succeeds.
  bool run(const Wide* terminal, Stabilising& found) {
    is_from_zero_ = terminal == nullptr;
    return double_from(terminal, found.doublings) && refine(found);
  }

 private:
  static constexpr bool kIsWide = std::is_same_v<Numbers, Wide>;

  /// Leaves the residual in `backup_.cost`.
  bool back_up(const Wide* x) {
    if (!backup_.take(system_, x)) return false;
    if (x != nullptr && system_.discrete) backup_.cost.add(*x, -1);
    return true;
  }

  /// discount curvature^-1 B', in the working precision.
  std::optional<Numbers> steering() {
    dense::BasicLu<Numbers> lu(algebra_);
    if (!lu.factor(working(backup_.curvature))) return {};
    Numbers result = working(system_.b).transposed();
    lu.solve(result);
    if (system_.discount != 1) result.scale(system_.discount);
    return result;
  }

  static void working(Wide&&) = delete;
  static const Numbers& working(const Wide& numbers) {
    if constexpr (kIsWide) {
      return numbers;
    } else {
      return numbers.high;
    }
  }

  /// What is left to add to the terminal cost solves a Riccati equation of its own.
  bool double_from(const Wide* terminal, std::int64_t& doublings) {
    if (!back_up(terminal)) return false;
    const std::optional<Numbers> steer = steering();
    if (!steer) return false;
    Flow<Numbers> flow{working(backup_.closed),
                       algebra_.product(working(system_.b), *steer, {.symmetric = true}),
                       working(backup_.cost)};
    if (system_.discount != 1) flow.a.scale(std::sqrt(system_.discount));
    if (!system_.discrete) {
      shift_ =
          cayley_shift(algebra_, hamiltonian_of(rounded(flow.a), rounded(flow.g), rounded(flow.h)));
      if (!std::isnormal(shift_) || !make_discrete(algebra_, flow, shift_)) return false;
    }
    Composer<Numbers> composer(algebra_);
    // The error that is left is about the square of this.
    constexpr double kVanished = kIsWide ? 1e-14 : 1e-7;
    for (int done = 0; done == 0 || !(flow.a.norm() <= kVanished); ++done, ++doublings) {
      if (done == kMostDoublings<Numbers> || !composer.square(flow)) return false;
    }
    x_ = Wide(std::move(flow.h));
    if (terminal != nullptr) x_.add(*terminal);
    return true;
  }

  bool refine(Stabilising& found) {
    constexpr int kMostSteps = 12;
    constexpr double kTolerance = 1e-10;
    double previous = HUGE_VAL;
    double previous_by_norm = HUGE_VAL;
    for (int step = 1, stalls = 0;; ++step) {
      if (!back_up(&x_)) return false;
      LoopCost<Numbers> loop(algebra_, working(backup_.closed), system_.discount, shift_);
      Numbers change = working(backup_.cost);
      const std::optional<Numbers> steer = steering();
      if (!steer || !loop.sum(change)) return false;
      Numbers gain_change = algebra_.product(*steer, change);
      if (system_.discrete) gain_change = algebra_.product(gain_change, working(backup_.closed));

      const double by_norm = std::max(ratio_or_zero(change.norm(), x_.norm() + x_floor()),
                                      gain_error(rounded(gain_change), rounded(*steer)));
      const double by_entry = std::max(by_norm, entry_error(rounded(change)));
      stalls += by_entry > previous / 2 ? 1 : 0;
      const bool is_last = step == kMostSteps || stalls == 4;
      // An entry far below the others may have no digits to give.
      const double error = is_last && kIsWide ? by_norm : by_entry;
      // Where the powers of the loop grow before they decay, one correction may be small by chance.
      const bool is_trusted = loop.peak < 1e3 || error <= 1e-13 || previous_by_norm <= kTolerance;
      previous = by_entry;
      previous_by_norm = by_norm;
      constexpr int kSlow = 10;
      const bool is_plainly_stable = !kIsWide && is_from_zero_ && loop.squarings <= kSlow;
      if (error <= kTolerance && is_trusted &&
          (is_plainly_stable || is_clear_of_boundary(loop, *steer))) {
        found.x = x_.high;
        found.x.add(rounded(change));
        found.gain = backup_.gain.high;
        found.gain.add(rounded(gain_change));
        found.error = error;
        found.is_minimum = backup_.is_minimum();
        return true;
      }
      if (is_last) return false;
      x_.add(Wide(std::move(change)));
    }
  }

  /// Below this, X is what is left of costs that cancel, and counts as 0.
  [[nodiscard]] double x_floor() const { return 1e-16 * system_.q.norm() / rate(); }
  [[nodiscard]] double rate() const { return system_.discrete ? 1 : shift_; }

  [[nodiscard]] double gain_error(const Matrix& change, const Matrix& steer) const {
    const double loop = system_.discrete ? system_.a.norm() : 1;
    const double floor = 1e-18 * steer.norm() * x_.norm() * loop;
    return ratio_or_zero(change.norm(), backup_.gain.norm() + (is_from_zero_ ? 0 : floor));
  }

  /// The largest change beside the entries of X in its row and column, whatever their units.
  [[nodiscard]] double entry_error(const Matrix& change) const {
    const Matrix& x = x_.high;
    const double floor = is_from_zero_ ? 0 : 1e-16 * x.norm() + x_floor();
    std::vector<double> sizes(x.rows());
    for (std::int64_t i = 0; i < x.rows(); ++i) sizes[i] = std::sqrt(std::abs(x(i, i)) + floor);
    double largest = 0;
    for (std::int64_t i = 0; i < x.rows(); ++i) {
      for (std::int64_t j = i; j < x.rows(); ++j) {
        const double size = std::max(sizes[i] * sizes[j], std::abs(x(i, j)));
        if (std::abs(change(i, j)) > largest * size) largest = std::abs(change(i, j)) / size;
      }
    }
    return largest;
  }

  /// With a pole on the boundary, rounding can leave a loop that is barely stable. The sign of that
  /// is that a change of Q by its rounding, or by the residual, moves X far from linearly.
  bool is_clear_of_boundary(LoopCost<Numbers>& loop, const Numbers& steer) {
    const std::int64_t n = x_.rows();
    Matrix nudge(n, n);
    for (std::int64_t i = 0; i < n; ++i) {
      nudge(i, i) = 1e-16 * std::abs(system_.q.high(i, i)) + std::abs(backup_.cost.high(i, i));
    }
    Numbers linear(std::move(nudge));
    if (!loop.sum(linear)) return false;
    const Numbers moved =
        system_.discrete ? algebra_.product(linear, working(backup_.closed)) : linear;
    Numbers quadratic = algebra_.product(
        algebra_.product(working(system_.b), moved, {.transpose_left = true}),
        algebra_.product(steer, moved), {.transpose_left = true, .symmetric = true});
    if (!loop.sum(quadratic)) return false;
    double first = 0;
    double second = 0;
    for (std::int64_t i = 0; i < n; ++i) {
      const double size = std::abs(x_.high(i, i)) + std::abs(rounded(linear)(i, i));
      first += ratio_or_zero(std::abs(rounded(linear)(i, i)), size);
      second += ratio_or_zero(std::abs(rounded(quadratic)(i, i)), size);
    }
    return second <= 0.01 * first;
  }

  const Algebra& algebra_;
  const System<Wide>& system_;
  Backup<Wide> backup_;
  Wide x_;
  double shift_ = 0;
  bool is_from_zero_ = false;
};

/// Multiplies entry (i, j) by units[i]^by_row * units[j]^by_column, for powers of -1, 0 or 1.
void change_units(Matrix& matrix, const std::vector<double>& units, int by_row, int by_column) {
  const auto factor = [&](std::int64_t index, int power) {
    return power == 0 ? 1 : power > 0 ? units[index] : 1 / units[index];
  };
  for (std::int64_t i = 0; i < matrix.rows(); ++i) {
    for (std::int64_t j = 0; j < matrix.columns(); ++j) {
      matrix(i, j) = matrix(i, j) * factor(i, by_row) * factor(j, by_column);
    }
  }
}

/// The problem in units of the states, powers of 2, that make its matrices alike in size.
struct Balanced {
  Balanced(const Algebra& algebra, System<Wide> given) : system(std::move(given)) {
    const std::int64_t n = system.a.rows();
    Matrix hamiltonian = hamiltonian_of(system.a.high, rough_reach(algebra), system.q.high);
    const std::vector<double> scales = balance(hamiltonian);
    for (std::int64_t i = 0; i < n; ++i) {
      units.push_back(std::ldexp(1, (std::ilogb(scales[i]) - std::ilogb(scales[n + i])) / 2));
    }
    // Only the diagonal of A, which is not changed, has a low part.
    change_units(system.a.high, units, -1, 1);
    change_units(system.b.high, units, -1, 0);
    change_units(system.q.high, units, 1, 1);
    change_units(system.s.high, units, 0, 1);

    // About the solution of the scalar equation with these norms.
    const double a = system.a.norm();
    const double g = rough_reach(algebra).norm();
    const double q = system.q.norm();
    size = system.discrete ? q + 1 / g : (a + std::sqrt(a * a + g * q)) / g;
    if (!std::isnormal(size)) size = 1;
  }

  /// B R^-1 B' in size, even if R is singular.
  [[nodiscard]] Matrix rough_reach(const Algebra& algebra) const {
    Matrix b = system.b.high;
    for (std::int64_t j = 0; j < b.columns(); ++j) {
      double price = std::abs(system.r.high(j, j));
      for (std::int64_t i = 0; i < b.rows() && system.discrete; ++i) {
        price += b(i, j) * b(i, j) * std::abs(system.q.high(i, i));
      }
      for (std::int64_t i = 0; i < b.rows(); ++i) b(i, j) *= price > 0 ? 1 / std::sqrt(price) : 0;
    }
    return algebra.product(b, b.transposed(), {.symmetric = true});
  }

  [[nodiscard]] Wide terminal(double factor) const {
    Wide result(system.a.rows(), system.a.rows());
    result.add_to_diagonal(factor * size);
    return result;
  }

  System<Wide> system;
  std::vector<double> units;
  double size;
};

}  // namespace

Stabilising solve_algebraic(const Algebra& algebra, const System<Wide>& system,
                            double discount_rate) {
  Stabilising found;
  if (Attempt<Matrix>(algebra, system).run(nullptr, found)) return found;

  const Balanced balanced(algebra, system);
  // An odd factor keeps the terminal cost off the equation's other solutions.
  const Wide modest = balanced.terminal(1.37);
  if (!Attempt<Matrix>(algebra, balanced.system).run(&modest, found)) {
    check_structure(algebra, balanced.system, discount_rate);
    const Wide large = balanced.terminal(1.37e8);
    const auto succeeds_from = [&](const Wide* terminal) {
      return Attempt<Wide>(algebra, balanced.system).run(terminal, found);
    };
    if (!succeeds_from(&modest) && !succeeds_from(nullptr) && !succeeds_from(&large)) {
      explain_failure(algebra, balanced.system, discount_rate);
    }
  }
  change_units(found.x, balanced.units, -1, -1);
  change_units(found.gain, balanced.units, 0, -1);
  return found;
}

}  // namespace bellmanite::quadratic
