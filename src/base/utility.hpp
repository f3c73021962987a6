#pragma once

#include <cmath>

#include "base/refuse.hpp"

namespace bellmanite::detail {

/// Utility with constant relative risk aversion. The usual aversions, 1 and 2, need no power.
class Utility {
 public:
  explicit Utility(double risk_aversion) : aversion_(risk_aversion) {
    if (!(aversion_ > 0 && std::isfinite(aversion_))) {
      refuse("risk_aversion is {}; it must be a finite number above 0", aversion_);
    }
  }

  /// -inf unless the consumption is positive.
  [[nodiscard]] double operator()(double consumption) const {
    if (!(consumption > 0)) return -HUGE_VAL;
    if (aversion_ == 1) return std::log(consumption);
    if (aversion_ == 2) return -1 / consumption;
    return std::pow(consumption, 1 - aversion_) / (1 - aversion_);
  }

  [[nodiscard]] double marginal(double consumption) const {
    if (aversion_ == 1) return 1 / consumption;
    if (aversion_ == 2) return 1 / (consumption * consumption);
    return std::pow(consumption, -aversion_);
  }

  /// The inverse of `marginal`.
  [[nodiscard]] double consumption_at(double marginal_utility) const {
    if (aversion_ == 1) return 1 / marginal_utility;
    if (aversion_ == 2) return 1 / std::sqrt(marginal_utility);
    return std::pow(marginal_utility, -1 / aversion_);
  }

 private:
  double aversion_;
};

}  // namespace bellmanite::detail
