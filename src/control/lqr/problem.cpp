#include "control/lqr/problem.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/buffer.hpp"
#include "base/refuse.hpp"

namespace bellmanite {

control::Matrix::Matrix(std::initializer_list<std::initializer_list<double>> by_row)
    : rows(std::ssize(by_row)), columns(rows == 0 ? 0 : std::ssize(*by_row.begin())) {
  for (const auto& row : by_row) {
    if (std::ssize(row) != columns) detail::refuse("the rows of a matrix differ in length");
    entries.insert(entries.end(), row);
  }
}

namespace quadratic {
namespace {

using control::Coefficient;
using detail::refuse;
using MatrixList = std::vector<control::Matrix>;
using MatrixFunction = std::function<control::Matrix(double)>;

/// One of the user's matrices, as it is at one time.
class Given {
 public:
  Given(const char* name, const control::Matrix& matrix) : name_(name), matrix_(&matrix) {}

  Given(const char* name, const Coefficient& coefficient, const std::optional<Moment>& at)
      : name_(name), matrix_(std::get_if<control::Matrix>(&coefficient)) {
    if (matrix_ != nullptr) return;
    if (!at) refuse("{} varies with time, which needs a finite horizon", name);
    time_ = at->time;
    if (const auto* list = std::get_if<MatrixList>(&coefficient)) {
      matrix_ = &(*list)[at->step / (at->steps / std::ssize(*list))];
      return;
    }
    const auto& function = std::get<MatrixFunction>(coefficient);
    if (!function) refuse("{} is an empty function", name);
    computed_ = function(at->time);
    matrix_ = &computed_;
  }
  Given(const Given&) = delete;
  Given& operator=(const Given&) = delete;

  const control::Matrix* operator->() const { return matrix_; }

  [[nodiscard]] Matrix read(std::int64_t rows, std::int64_t columns, const char* shape) const {
    const control::Matrix& given = *matrix_;
    if (given.rows != rows || given.columns != columns) {
      refuse("{} is {} by {}; it must be {} by {}, {}", place(), given.rows, given.columns, rows,
             columns, shape);
    }
    if (std::ssize(given.entries) != rows * columns) {
      refuse("{} has {} entries, and is {} by {}", place(), given.entries.size(), rows, columns);
    }
    const auto bad =
        std::ranges::find_if(given.entries, [](double x) { return !std::isfinite(x); });
    if (bad != given.entries.end()) {
      const std::int64_t at = bad - given.entries.begin();
      refuse("{} is {} in row {}, column {}", place(), *bad, at / columns, at % columns);
    }
    return {rows, columns, given.entries.data()};
  }

  /// An asymmetry beyond rounding is more likely a mistake than a way to write the same cost.
  [[nodiscard]] Matrix read_symmetric(std::int64_t size, const char* shape) const {
    Matrix result = read(size, size, shape);
    const double allowed = 1e-7 * result.norm();
    for (std::int64_t i = 0; i < size; ++i) {
      for (std::int64_t j = 0; j < i; ++j) {
        const double gap = result(j, i) - result(i, j);
        if (std::abs(gap) > allowed) {
          refuse("{} is not symmetric: row {}, column {} is {}, and its mirror image is {}",
                 place(), i, j, result(i, j), result(j, i));
        }
        result(j, i) = result(i, j) += gap / 2;
      }
    }
    return result;
  }

  [[nodiscard]] std::string place() const {
    return time_ ? fmt::format("{} at time {}", name_, *time_) : name_;
  }

 private:
  const char* name_;
  const control::Matrix* matrix_;
  control::Matrix computed_;
  std::optional<double> time_;
};

constexpr const char* kByStates = "states by states";

bool is_left_out(const control::Matrix& matrix) { return matrix.rows == 0 && matrix.columns == 0; }

bool is_left_out(const Coefficient& coefficient) {
  const auto* matrix = std::get_if<control::Matrix>(&coefficient);
  return matrix != nullptr && is_left_out(*matrix);
}

std::array<std::pair<const char*, const Coefficient*>, 6> coefficients_of(
    const control::LqrProblem& problem) {
  return {{{"A", &problem.A},
           {"B", &problem.B},
           {"Q", &problem.Q},
           {"R", &problem.R},
           {"cross", &problem.cross},
           {"noise", &problem.noise}}};
}

}  // namespace

ProblemReader::ProblemReader(const control::LqrProblem& problem, const std::optional<Moment>& first)
    : problem_(problem),
      states_(Given("A", problem.A, first)->rows),
      controls_(Given("B", problem.B, first)->columns) {
  if (!problem.discrete) refuse("set discrete, to say which kind of time the problem has");
  if (states_ < 1) refuse("A is empty; there must be at least one state");
  if (controls_ < 1) refuse("B is empty; there must be at least one control");
  if (*problem.discrete && problem.discount_rate != 0) {
    refuse("discount_rate is for continuous time; in discrete time, give discount");
  }
  if (!*problem.discrete && problem.discount != 1) {
    refuse("discount is for discrete time; in continuous time, give discount_rate");
  }
  if (!(problem.discount > 0 && problem.discount <= 1)) {
    refuse("discount is {}; it must be above 0 and at most 1", problem.discount);
  }
  if (!(problem.discount_rate >= 0 && std::isfinite(problem.discount_rate))) {
    refuse("discount_rate is {}; it must be finite, and 0 or more", problem.discount_rate);
  }
  constexpr double kMatricesHeld = 40;
  const double size = static_cast<double>(std::max(states_, controls_));
  detail::require_memory(kMatricesHeld * sizeof(double) * size * size, "the Riccati equation");
}

bool ProblemReader::has_noise() const { return !is_left_out(problem_.noise); }

template <typename Numbers>
System<Numbers> ProblemReader::system(const std::optional<Moment>& at) const {
  constexpr const char* kByControls = "states by controls";
  System<Numbers> result{
      *problem_.discrete,
      problem_.discount,
      Numbers(Given("A", problem_.A, at).read(states_, states_, kByStates)),
      Numbers(Given("B", problem_.B, at).read(states_, controls_, kByControls)),
      Numbers(Given("Q", problem_.Q, at).read_symmetric(states_, kByStates)),
      Numbers(Given("R", problem_.R, at).read_symmetric(controls_, "controls by controls")),
      is_left_out(problem_.cross) ? Numbers(controls_, states_)
                                  : Numbers(Given("cross", problem_.cross, at)
                                                .read(states_, controls_, kByControls)
                                                .transposed())};
  if (problem_.discount_rate != 0) result.a.add_to_diagonal(-problem_.discount_rate / 2);
  return result;
}

template System<Matrix> ProblemReader::system(const std::optional<Moment>&) const;
template System<Wide> ProblemReader::system(const std::optional<Moment>&) const;

Matrix ProblemReader::noise(const std::optional<Moment>& at) const {
  if (!has_noise()) return {states_, states_};
  const Given given("noise", problem_.noise, at);
  Matrix covariance = given.read_symmetric(states_, kByStates);
  if (!is_semidefinite(covariance)) {
    refuse("{} is not a covariance: it has a negative eigenvalue", given.place());
  }
  return covariance;
}

Matrix ProblemReader::cost_matrix(const char* name, const control::Matrix& given) const {
  if (is_left_out(given)) return {states_, states_};
  return Given(name, given).read_symmetric(states_, kByStates);
}

std::int64_t list_length(const control::LqrProblem& problem) {
  std::int64_t length = 0;
  for (const auto& [name, coefficient] : coefficients_of(problem)) {
    const auto* list = std::get_if<MatrixList>(coefficient);
    if (list == nullptr) continue;
    if (list->empty()) refuse("{} is an empty list of matrices", name);
    if (length != 0 && std::ssize(*list) != length) {
      refuse("{} lists {} matrices, and an earlier list has {}", name, list->size(), length);
    }
    length = std::ssize(*list);
  }
  return length;
}

bool has_function(const control::LqrProblem& problem) {
  return std::ranges::any_of(coefficients_of(problem), [](const auto& named) {
    return std::holds_alternative<MatrixFunction>(*named.second);
  });
}

void check_control_cost(const Matrix& r, const std::optional<Moment>& at) {
  if (is_positive_definite(r, 1e-14)) return;
  refuse(
      "R{} is {}, so no gain is best: in continuous time, a control that {} can be made as large "
      "as one likes",
      at ? fmt::format(" at time {}", at->time) : "",
      is_semidefinite(r) ? "singular" : "not positive definite",
      is_semidefinite(r) ? "costs nothing" : "has a negative cost");
}

Matrix closed_loop_of(const Algebra& algebra, const control::LqrSolution& solution) {
  const ProblemReader reader(solution.problem);
  System<Wide> system = reader.system<Wide>();
  const Wide gain(
      Given("gain", solution.gain).read(reader.controls(), reader.states(), "controls by states"));
  system.a.add_to_diagonal(solution.problem.discount_rate / 2);
  algebra.multiply(system.a, system.b, gain, {.factor = -1, .add = true});
  return std::move(system.a.high);
}

void check_tables(const control::FiniteLqrSolution& solution) {
  const std::int64_t n = solution.states;
  const std::int64_t m = solution.controls;
  const std::int64_t steps = std::ssize(solution.times) - 1;
  const auto holds = [](const std::vector<double>& table, std::int64_t size) {
    return std::ssize(table) == size;
  };
  if (n < 1 || m < 1 || steps < 1 || !holds(solution.constant, steps + 1) ||
      !holds(solution.cost_to_go, (steps + 1) * n * n) ||
      !holds(solution.transitions, steps * n * n) ||
      !(holds(solution.gain, steps * m * n) || holds(solution.gain, (steps + 1) * m * n)) ||
      !(solution.covariances.empty() || holds(solution.covariances, steps * n * n))) {
    refuse("the tables of the solution do not fit its sizes");
  }
}

control::Matrix published(const Matrix& matrix) {
  control::Matrix result;
  result.rows = matrix.rows();
  result.columns = matrix.columns();
  result.entries.resize(matrix.rows() * matrix.columns());
  matrix.copy_to(result.entries.data());
  return result;
}

}  // namespace quadratic
}  // namespace bellmanite
