#include "control/lqr/diagnosis.hpp"

#include <cmath>
#include <string>

#include "base/refuse.hpp"
#include "control/lqr/spectrum.hpp"

namespace bellmanite::quadratic {
namespace {

using Mode = std::complex<double>;

/// How closely a defect must hold, and the words that say so.
struct Closeness {
  double coupling;
  double growth;
  const char* hedge;
};

class Examination {
 public:
  Examination(const Algebra& algebra, const System<Wide>& system, double discount_rate)
      : algebra_(algebra), system_(system), rate_(discount_rate), free_(algebra) {
    has_free_ = free_.take(system, nullptr);
  }

  void refuse_idle_control() const {
    Wide gram = algebra_.product(system_.b, system_.b, {.transpose_left = true});
    if (is_positive_definite(algebra_, gram, 1e-28) || !is_r_singular()) return;
    Wide priced = algebra_.product(system_.r, system_.r);
    // Each part is brought to the same size, so that neither hides the other.
    for (Wide* part : {&gram, &priced}) {
      if (std::isnormal(part->norm())) part->scale(1 / part->norm());
    }
    gram.add(priced);
    if (is_positive_definite(algebra_, gram, 1e-28)) return;
    detail::refuse(
        "the gain is not unique: some combination of the controls moves nothing and costs "
        "nothing, since B and R have a null vector in common");
  }

  void refuse_hidden_modes(const Closeness& within) const {
    const Matrix& a = system_.a.high;
    for (const Mode mode : unreached_modes(algebra_, a, system_.b.high, within.coupling)) {
      if (growth_of(mode, a) < -within.growth) continue;
      detail::refuse(
          "there is no stabilising solution: (A, B) is not stabilisable, since the mode with "
          "eigenvalue {} does not decay{}, and the controls do not reach it{}",
          name_of(mode), is_discounted() ? " after discounting" : "", within.hedge);
    }
    if (!has_free_) return;
    const Matrix& closed = free_.closed.high;
    for (const Mode mode :
         unreached_modes(algebra_, closed.transposed(), net_cost(), within.coupling)) {
      if (std::abs(growth_of(mode, closed)) > within.growth) continue;
      detail::refuse(
          "there is no stabilising solution: the mode with eigenvalue {} is on the {}{}, and the "
          "cost does not see it{}, so no gain that makes it decay is best; give it a weight in Q",
          name_of(mode), boundary(), is_discounted() ? " after discounting" : "", within.hedge);
    }
  }

  [[noreturn]] void refuse_by_kind() const {
    if (is_r_singular()) {
      detail::refuse("there is no stabilising solution: R is singular, and {}",
                     system_.discrete
                         ? "either R + B'XB is singular too, so that the gain is not unique, or "
                           "the system has a zero on the unit circle"
                         : "the continuous equation needs its inverse");
    }
    if (!is_semidefinite(system_.r.high) || !is_semidefinite(net_cost())) {
      detail::refuse(
          "there is no stabilising solution: the cost is indefinite, and as far as 32 digits can "
          "tell the equation has eigenvalues on the {}, so that some oscillation of the controls "
          "costs nothing or less",
          boundary());
    }
    detail::refuse(
        "no stabilising solution could be found with 32 digits: the controls barely reach the "
        "modes that do not decay, or the cost barely sees one on the {}",
        boundary());
  }

 private:
  [[nodiscard]] bool is_r_singular() const {
    return !has_free_ ||
           (is_semidefinite(system_.r.high) && !is_positive_definite(system_.r.high, 1e-14));
  }
  [[nodiscard]] bool is_discounted() const { return system_.discount != 1 || rate_ != 0; }
  [[nodiscard]] const char* boundary() const {
    return system_.discrete ? "unit circle" : "imaginary axis";
  }

  /// Q - N R^-1 N', without what is only the rounding of Q.
  [[nodiscard]] Matrix net_cost() const {
    Matrix cost = free_.cost.high;
    for (std::int64_t i = 0; i < cost.rows(); ++i) {
      for (std::int64_t j = 0; j < cost.rows(); ++j) {
        if (std::abs(cost(i, j)) < 1e-15 * std::abs(system_.q.high(i, j))) cost(i, j) = 0;
      }
    }
    return cost;
  }

  /// Positive beyond the boundary of stability, relative to the size of the matrix.
  [[nodiscard]] double growth_of(Mode mode, const Matrix& of) const {
    if (system_.discrete) return std::abs(mode) * std::sqrt(system_.discount) - 1;
    return mode.real() == 0 ? 0 : mode.real() / of.norm();
  }

  [[nodiscard]] std::string name_of(Mode mode) const {
    const auto shown = [&](double part) {
      return std::abs(part) < 1e-14 * system_.a.norm() ? 0 : part;
    };
    const double real = shown(mode.real() + rate_ / 2);
    if (shown(mode.imag()) == 0) return fmt::format("{:.6g}", real);
    return fmt::format("{:.6g}{:+.6g}i", real, mode.imag());
  }

  const Algebra& algebra_;
  const System<Wide>& system_;
  double rate_;
  /// The best control against no cost-to-go, which removes the cross term.
  Backup<Wide> free_;
  bool has_free_;
};

}  // namespace

void check_structure(const Algebra& algebra, const System<Wide>& system, double discount_rate) {
  const Examination examination(algebra, system, discount_rate);
  examination.refuse_idle_control();
  examination.refuse_hidden_modes({1e-14, 1e-15, " (to within rounding)"});
}

void explain_failure(const Algebra& algebra, const System<Wide>& system, double discount_rate) {
  const Examination examination(algebra, system, discount_rate);
  examination.refuse_hidden_modes({1e-14, 1e-7, " (to within rounding)"});
  // Rounding spreads the eigenvalues of a Jordan block far apart.
  examination.refuse_hidden_modes({1e-9, 1e-4, " (or barely)"});
  examination.refuse_by_kind();
}

}  // namespace bellmanite::quadratic
