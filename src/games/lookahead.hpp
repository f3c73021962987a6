#pragma once

#include <vector>

namespace bellmanite::games {

/// How many steps ahead strategy iteration trusts its strategies. Far from the solution they do not
/// last, so the lookahead follows how well each step foresaw the residual that it left.
class Lookahead {
 public:
  explicit Lookahead(double horizon) : horizon_(horizon), steps_(horizon) {}

  [[nodiscard]] bool is_full() const { return steps_ == horizon_; }
  /// The discount that looks that far.
  [[nodiscard]] double discount() const { return 1 - 1 / steps_; }

  /// Notes the step taken at a residual, and the residual that it should leave.
  void expect(const std::vector<double>& residual, const std::vector<double>& step,
              std::vector<double> foreseen);
  /// Compares that with the residual that it did leave.
  void adapt(const std::vector<double>& residual);
  void lengthen();
  /// For when the values have been moved in another way.
  void forget() { foreseen_.clear(); }

 private:
  double horizon_;
  double steps_;
  std::vector<double> foreseen_;
  double last_residual_ = 0;
  double last_step_ = 0;
};

}  // namespace bellmanite::games
