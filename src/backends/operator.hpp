#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/monitor.hpp"
#include "base/team.hpp"
#include "kernels/kernels.hpp"
#include "model/model.hpp"

namespace bellmanite::cuda {
class Device;
}

namespace bellmanite::detail {

struct Halo;

/// All that the solvers' loops know of an equation, however its model is held. It is of the whole
/// problem, even where an operator holds only some of the states.
struct EquationFacts {
  std::int64_t states = 0;
  std::int64_t terminal_states = 0;
  std::int64_t pairs = 0;
  double sign = 1;
  double discount = 1;
  RewardFacts rewards{};
  /// A computed Q is within rounding * (|Q| + discount * E|v|) + rewards.absolute_error of the
  /// exact one, unless a product underflows.
  double rounding = 0;
  double smallest_probability = 1;

  /// Whether a product may underflow, when no nonzero value is smaller in size than `smallest`.
  [[nodiscard]] bool may_underflow(double smallest) const;
  /// The discount for linear solves and guesses. At 1 a policy that never ends would make them
  /// singular; just below, they are safe, and the next iteration corrects what that leaves.
  [[nodiscard]] double safe_discount() const {
    if (discount < 1) return discount;
    // With no end at all, the constant in each solution is the inverse of this gap, and takes
    // digits.
    return terminal_states > 0 ? 1 - 1e-9 : 1 - 1e-6;
  }
};

/// What lets the operator of one rank evaluate policies together with the others.
struct Coupling {
  // Of the whole problem, so that all ranks choose alike.
  EquationFacts facts;
  double mean_length = 0;
  /// out = P in, given this rank's rows of P.
  std::function<void(const Transitions& rows, const double* in, double* out)> multiply;
};

/// T v (s) = max_a [ sign * r(s, a) + discount * sum_s' P(s' | s, a) v(s') ], and 0 in a terminal
/// state. Minimising is maximising with a sign of -1, so nothing above this needs to know of it.
struct Equation {
  const Model& model;
  std::span<const double> rewards;
  RewardFacts facts;
  double sign;
  double discount;

  /// Only for the local part of a distributed operator.
  const Coupling* coupling = nullptr;

  // As in EquationFacts.
  [[nodiscard]] double rounding() const;
  [[nodiscard]] double safe_discount() const;
};

class Checkpoint;

/// What is known of a model whose states are the points of a grid, and then one terminal state.
/// No bound rests on it.
struct GridHints {
  /// The last axis is fastest. Empty for any other model.
  std::vector<StateIndex> shape;
  /// Values near those of a total, if any are known.
  std::span<const double> guess;
  /// While a part of a total is solved, the point of each of its states but the last.
  std::vector<StateIndex> points;
};

/// What one call of `solve` or its kin has to work with.
struct Context {
  /// Opens the device that the options name.
  explicit Context(const SolveOptions& options, Ranks* ranks = nullptr);

  /// Records that a technique ran.
  void note(std::string_view technique);

  Monitor monitor;
  Team team;
  const kernels::Kernels& kernels;
  std::vector<std::string> techniques;
  /// Null on the CPU.
  std::shared_ptr<cuda::Device> device;
  /// Null unless other ranks have the rest of the states.
  const Halo* halo = nullptr;
  /// Null unless the solve saves its state.
  Checkpoint* checkpoint = nullptr;
  GridHints grid;
};

/// `before` is values(), and `after` is backed_up().
struct Change : kernels::Extremes {
  std::int64_t policy_changes;

  void operator+=(const Change& other);
};

/// Moves x to x + relative * |x|, on the way into a backup and on the way out, and then adds
/// `absolute`. With both large enough that rounds the backup up, or with both negative, down.
struct Inflation {
  double relative = 0;
  double absolute = 0;

  [[nodiscard]] double input(double x) const { return x + relative * std::abs(x); }
  [[nodiscard]] double output(double x) const { return input(x) + absolute; }
};

struct Evaluation {
  /// The span of the residual to aim for.
  double residual = 0;
  /// Whether the values may come out off by a constant, which is the slowest part to find.
  bool up_to_constant = false;
  /// Whether it may stop at five digits of the correction, which single precision gives sooner.
  bool rough = false;
  /// If not 0, it takes plain sweeps, and at most this many.
  int sweeps = 0;
  /// By sparse elimination, whatever it costs.
  bool direct = false;
};

struct Sweeping {
  int sweeps = 1;
  /// States at either end of the order that change by no more than this drop out.
  double negligible = 0;
  Inflation inflation{};
};

/// Tells which of an operator's states are terminal.
struct Terminals {
  /// Null if none is.
  const PairIndex* first_pair = nullptr;

  bool operator()(std::int64_t state) const {
    return first_pair != nullptr && first_pair[state] == first_pair[state + 1];
  }
};

/// The Bellman operator of one equation, on one back end. It owns two vectors and a policy.
class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  /// Where a model's rules are called anew in each backup, these cover the backups so far.
  [[nodiscard]] virtual const EquationFacts& facts() const = 0;
  /// The length of the vectors.
  [[nodiscard]] virtual StateIndex size() const = 0;
  [[nodiscard]] virtual Terminals terminals() const = 0;
  /// "state lobby".
  [[nodiscard]] virtual std::string place(std::int64_t state) const = 0;
  /// The actions of some choices; `out` may be the same array.
  virtual void write_actions(std::span<const std::int32_t> choices,
                             std::span<ActionIndex> out) const = 0;
  /// The reverse. It refuses an action that is not available.
  [[nodiscard]] virtual std::vector<std::int32_t> choices_of(
      const DeterministicPolicy& policy) const = 0;

  // For the start and the end of a solve; a back end may have to fetch them.
  virtual std::span<double> values() = 0;
  virtual std::span<double> backed_up() = 0;
  /// The policy, as positions among each state's pairs.
  virtual std::span<const std::int32_t> choices() = 0;
  virtual void set_choices(std::span<const std::int32_t> choices) = 0;

  /// Adds `shift` to every reward from now on.
  virtual void set_shift(double shift) = 0;
  /// values += constant.
  virtual void add(double constant) = 0;
  /// values -= the value of the first state.
  virtual void anchor() { add(-values()[0]); }
  /// backed_up - values, in one state, and in those of `count` evenly spread that are not terminal.
  virtual double residual_at(StateIndex state) { return backed_up()[state] - values()[state]; }
  virtual std::vector<double> sample_residuals(int count);

  /// backed_up = T values, and the policy becomes the greedy one.
  virtual Change backup() = 0;
  /// The same, but no bound may rest on it until it is confirmed.
  virtual Change draft_backup() { return backup(); }
  /// Does the last draft again as a backup(), unless it was one. The values must be as they were.
  virtual std::optional<Change> confirm_draft() { return std::nullopt; }
  /// A backup under the policy as it is.
  virtual void policy_backup() = 0;
  /// values = backed_up, which is then undefined.
  virtual void accept() = 0;
  /// values = (values + backed_up) / 2.
  virtual void accept_half();
  /// values += (I - discount P)^-1 (backed_up - values) for the policy's P, as far as asked or as
  /// time allows. backed_up is then undefined.
  virtual void evaluate(const Evaluation& evaluation) = 0;

  /// A Gauss-Seidel sweep of values, in the order of the states.
  virtual void sweep() = 0;
  /// values = a rough guess, by Dijkstra's algorithm from the best states.
  virtual void march() = 0;
  /// Gauss-Seidel sweeps of values, outward from the best states, with self-loops solved away.
  /// Returns the share of the states, from the best on, that have stopped changing.
  virtual double sweep_outward(const Sweeping& sweeping) = 0;

  /// Frees what is kept for further steps, to make room for the results.
  virtual void trim() = 0;

  /// Throws InputError if rows that were read have been changed by the caller who shares them.
  virtual void confirm_model() = 0;
};

/// What the operators of flat models share.
class FlatOperator : public Operator {
 public:
  FlatOperator(const Equation& equation, Context& context);

  [[nodiscard]] const EquationFacts& facts() const override { return facts_; }
  [[nodiscard]] StateIndex size() const override { return model_.num_states(); }
  [[nodiscard]] Terminals terminals() const override;
  [[nodiscard]] std::string place(std::int64_t state) const override { return model_.place(state); }
  void write_actions(std::span<const std::int32_t> choices,
                     std::span<ActionIndex> out) const override;
  [[nodiscard]] std::vector<std::int32_t> choices_of(
      const DeterministicPolicy& policy) const override;

  /// Q of every pair for values, without the shift.
  virtual void q_values(std::span<double> out) = 0;

 protected:
  Equation equation_;
  const Model& model_;
  Context& context_;
  EquationFacts facts_;
};

/// On the context's back end.
std::unique_ptr<Operator> make_operator(const Equation& equation, Context& context);

/// The actions of an operator's choices.
void write_policy(const Model& model, std::span<const std::int32_t> choices,
                  std::span<ActionIndex> out, Team& team);

}  // namespace bellmanite::detail
