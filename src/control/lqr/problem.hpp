#pragma once

// From the user's problem to checked matrices.

#include <optional>

#include "bellmanite/control/lqr.hpp"
#include "control/lqr/system.hpp"

namespace bellmanite::quadratic {

/// A time within a finite horizon, and which of its `steps` steps that belongs to.
struct Moment {
  double time;
  std::int64_t step;
  std::int64_t steps;
};

/// Reads a problem that outlives it. Whatever is wrong is refused with its name and time.
class ProblemReader {
 public:
  /// Without a moment, the problem must not vary.
  explicit ProblemReader(const control::LqrProblem& problem,
                         const std::optional<Moment>& first = {});

  [[nodiscard]] std::int64_t states() const { return states_; }
  [[nodiscard]] std::int64_t controls() const { return controls_; }
  [[nodiscard]] bool has_noise() const;

  template <typename Numbers>
  [[nodiscard]] System<Numbers> system(const std::optional<Moment>& at = {}) const;
  [[nodiscard]] Matrix noise(const std::optional<Moment>& at = {}) const;
  /// A symmetric matrix of states by states, where empty means 0.
  [[nodiscard]] Matrix cost_matrix(const char* name, const control::Matrix& given) const;

 private:
  const control::LqrProblem& problem_;
  std::int64_t states_;
  std::int64_t controls_;
};

/// The length of the problem's lists, or 0 if it has none.
std::int64_t list_length(const control::LqrProblem& problem);
bool has_function(const control::LqrProblem& problem);

/// In continuous time, refuses an R that is not positive definite.
void check_control_cost(const Matrix& r, const std::optional<Moment>& at = {});

/// A - B gain, without the discount.
Matrix closed_loop_of(const Algebra& algebra, const control::LqrSolution& solution);

/// Refuses a solution whose tables do not fit its sizes.
void check_tables(const control::FiniteLqrSolution& solution);

control::Matrix published(const Matrix& matrix);

}  // namespace bellmanite::quadratic
