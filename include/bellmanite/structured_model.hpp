#pragma once

// Models that are too big to write down: a few variables, and a chain of small rules.
//
//     StructuredBuilder shop;
//     const Variable stock = shop.state("stock", Domain::integers(0, 20));
//     const Variable order = shop.choice("order", Domain::integers(0, 20));
//     shop.stage({.name = "delivery", .reads = {stock, order}, .writes = {stock}},
//                [=](const Point& at, Outcomes& out) {
//                  if (at[stock] + at[order] <= 20) out.add(1, -at[order], {at[stock] +
//                  at[order]});
//                });
//     shop.stage({.name = "sales", .reads = {stock}, .writes = {stock}},
//                [=](const Point& at, Outcomes& out) {
//                  for (const double demand : {0, 1, 2, 3}) {
//                    const double sold = std::min(demand, at[stock]);
//                    out.add(0.25, 3 * sold, {at[stock] - sold});
//                  }
//                });
//     const StructuredSolution best = solve(shop.build(), Discounted(0.99));

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "bellmanite/mdp.hpp"
#include "bellmanite/options.hpp"

namespace bellmanite {

namespace detail::structured {
struct Structure;
}

/// The values that a variable can take, in increasing order.
class Domain {
 public:
  /// first, first + 1, ..., last.
  static Domain integers(std::int64_t first, std::int64_t last);
  /// These values and no others.
  static Domain listed(std::vector<double> values);
  /// Points on a line. A move to a value between two of them goes to either, with the chances that
  /// keep its mean, which is linear interpolation of the value function.
  static Domain grid(std::vector<double> points);

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(values_.size()); }
  [[nodiscard]] double operator[](std::int32_t position) const { return values_[position]; }
  [[nodiscard]] std::span<const double> values() const { return values_; }
  [[nodiscard]] bool is_grid() const { return kind_ == Kind::kGrid; }
  /// Whether they are consecutive integers.
  [[nodiscard]] bool is_integers() const { return kind_ == Kind::kIntegers; }
  /// The position of a value. On a grid it may be off by a billionth of a step.
  [[nodiscard]] std::optional<std::int32_t> find(double value) const;

  friend bool operator==(const Domain&, const Domain&) = default;

 private:
  enum class Kind : std::uint8_t { kIntegers, kListed, kGrid };
  Domain(Kind kind, std::vector<double> values);

  Kind kind_;
  std::vector<double> values_;
};

/// A handle from StructuredBuilder: a position in `StructuredModel::variables()`.
struct Variable {
  std::int32_t index = -1;
};

struct VariableInfo {
  enum class Role : std::uint8_t { kState, kChoice, kTemporary };
  std::string name;
  Domain domain;
  Role role;
};

/// Many points at which a rule is asked what happens.
struct Points {
  std::int64_t size = 0;
  std::span<const VariableInfo> variables;
  /// For each variable, its position in its domain at every point; null unless the stage reads it.
  std::span<const std::int32_t* const> positions;
};

/// The variables that a stage reads, as they are when it begins. Any other is an InputError.
class Point {
 public:
  Point(const Points& points, std::int64_t index) : points_(points), index_(index) {}

  [[nodiscard]] double operator[](Variable variable) const {
    const std::int32_t at = position(variable);
    return points_.variables[variable.index].domain[at];
  }
  /// In its domain, from 0.
  [[nodiscard]] std::int32_t position(Variable variable) const {
    const auto which = static_cast<std::size_t>(variable.index);
    if (which >= points_.positions.size() || points_.positions[which] == nullptr) refuse(variable);
    return points_.positions[which][index_];
  }

 private:
  [[noreturn]] void refuse(Variable variable) const;

  const Points& points_;
  std::int64_t index_;
};

/// Where a rule lists what can happen. Probabilities that sum to within 1e-5 of 1 are rescaled.
/// A point with no outcome, or with a reward of -inf (a cost of +inf), is forbidden, and so is
/// every action that may lead to it.
class Outcomes {
 public:
  /// `next` has the new value of each variable that the stage writes, in that order.
  void add(double probability, double reward, std::span<const double> next) {
    double* outcome = append(1, next.size());
    outcome[0] = probability;
    outcome[1] = reward;
    for (std::size_t i = 0; i < next.size(); ++i) outcome[2 + i] = next[i];
  }
  void add(double probability, double reward, std::initializer_list<double> next = {}) {
    add(probability, reward, std::span(next.begin(), next.size()));
  }
  /// Room to write some outcomes in, each as its probability, its reward and its new values.
  double* append(std::size_t outcomes, std::size_t writes) {
    const std::size_t first = std::exchange(used, used + outcomes * (2 + writes));
    if (used > numbers.size()) numbers.resize(2 * used);
    count += static_cast<std::int64_t>(outcomes);
    return numbers.data() + first;
  }
  /// A BatchRule calls this after each point's outcomes.
  void end_point() { ends.push_back(count); }

  // For the library's own layers.
  std::vector<double> numbers;
  std::size_t used = 0;
  std::vector<std::int64_t> ends;
  std::int64_t count = 0;
};

/// A rule is called from many threads, at any time while its model lives, and for any combination
/// of what it reads. It must give the same answer each time.
using Rule = std::function<void(const Point&, Outcomes&)>;
using BatchRule = std::function<void(const Points&, Outcomes&)>;

enum class Storage : std::uint8_t {
  /// A table, unless it would take more than a gigabyte.
  kAuto,
  kTable,
  /// The rule is called again in every backup.
  kMatrixFree,
};

/// What one stage touches. It costs one sum for each value of the variables that are still needed,
/// over the distinct outcomes, so small stages are quick.
struct Stage {
  /// For messages.
  std::string name{};
  std::vector<Variable> reads{};
  std::vector<Variable> writes{};
  Storage storage = Storage::kAuto;
};

/// The choice in every state, for the values of the moment. A larger Q is always better.
class Choice {
 public:
  virtual ~Choice() = default;

  [[nodiscard]] virtual std::span<const VariableInfo> variables() const = 0;
  /// out[i] = Q(states[i], actions[i]), or -inf if that is forbidden. It calls the first stage's
  /// rule once, and may be called from many threads.
  virtual void q(std::span<const StateIndex> states, std::span<const ActionIndex> actions,
                 std::span<double> out) const = 0;
  /// If the first stage writes nothing and every choice is used after it, Q(state, a) is that
  /// stage's reward times sign(), plus continuation(state)[a], which is NaN where a later stage
  /// forbids it. Otherwise this is empty.
  [[nodiscard]] virtual std::span<const double> continuation(StateIndex state) const = 0;
  /// -1 when minimising.
  [[nodiscard]] virtual double sign() const = 0;
  /// Calls task(0) ... task(count - 1) on the solve's threads. Tasks must not call it again.
  virtual void parallel_for(std::int64_t count,
                            const std::function<void(std::int64_t)>& task) const = 0;
};

/// Quicker ways to choose than trying every action. Each is given the last policy in `actions`, or
/// at first all 0, and leaves an allowed action for every state. Either may be empty.
struct Search {
  using Function = std::function<void(const Choice&, std::span<ActionIndex> actions)>;
  /// For `Solution::techniques`.
  std::string name = "search";
  /// Stands in for the full backups until the values settle, and those then go on from there. It
  /// may be wrong, which costs only time.
  Function guess{};
  /// Replaces the full backup's look at every action, so the bounds rest on it: it must find an
  /// action whose Q is the largest, whatever the continuation values are.
  Function maximize{};
  /// A hash of all that the first stage's rule depends on. Without one, a checkpoint tells this
  /// model from others by asking that rule about every state and action.
  std::optional<std::uint64_t> fingerprint{};
};

/// What a solve will need, in bytes, judged from a sample of each rule.
struct MemoryEstimate {
  double tables = 0;
  /// The values between stages.
  double workspace = 0;
  /// The solver's vectors and the solution. A finite horizon adds 12 bytes a state for each step.
  double vectors = 0;
  /// About what the same model would take as a flat table.
  double flat = 0;

  [[nodiscard]] double total() const { return tables + workspace + vectors; }
};

/// A state is a value for each state variable, and an action one for each choice variable. Both are
/// numbered with the last variable fastest. A step of the process is the choice and then each stage
/// in turn; the state variables as these leave them are the next state, and their rewards add up.
///
/// Immutable, cheap to copy, and safe to use from many threads. The stages' tables are made by the
/// first solve, and kept. Limits: 2^31 - 1 states, as many actions, 64 variables, 1,000 stages.
class StructuredModel {
 public:
  [[nodiscard]] std::span<const VariableInfo> variables() const;
  [[nodiscard]] std::vector<std::string> stage_names() const;
  [[nodiscard]] StateIndex num_states() const;
  [[nodiscard]] ActionIndex num_actions() const;
  [[nodiscard]] std::optional<StateIndex> start() const;

  /// From the values of the state variables, or of the choice variables, in their order; and back.
  [[nodiscard]] StateIndex state_index(const std::vector<double>& values) const;
  [[nodiscard]] ActionIndex action_index(const std::vector<double>& values) const;
  [[nodiscard]] std::vector<double> state_at(StateIndex state) const;
  [[nodiscard]] std::vector<double> action_at(ActionIndex action) const;

  /// It allocates nothing large.
  [[nodiscard]] MemoryEstimate memory_estimate() const;

  /// The same model as a flat table, with the same numbers for states and actions. With a policy,
  /// it has only that action in each state. Of the options, `threads` and `progress` count.
  [[nodiscard]] Mdp expand(const DeterministicPolicy& policy = {},
                           const SolveOptions& options = {}) const;

  /// For the library's own layers.
  explicit StructuredModel(std::shared_ptr<const detail::structured::Structure> structure)
      : structure_(std::move(structure)) {}
  [[nodiscard]] const detail::structured::Structure& structure() const { return *structure_; }

 private:
  std::shared_ptr<const detail::structured::Structure> structure_;
};

class StructuredBuilder {
 public:
  Variable state(std::string name, Domain domain);
  /// Choices are made knowing the state alone, so they come before the first stage.
  Variable choice(std::string name, Domain domain);
  /// Carries something from one stage to a later one.
  Variable temporary(std::string name, Domain domain);

  /// A chance move, a certain move, or just a reward.
  StructuredBuilder& stage(Stage stage, Rule rule);
  StructuredBuilder& batch_stage(Stage stage, BatchRule rule);
  /// Moves one variable by a square matrix of probabilities, given row after row.
  StructuredBuilder& markov(Variable variable, std::vector<double> matrix);
  /// Each first variable takes the value that its second has, all at once. Between equal domains
  /// that costs nothing.
  StructuredBuilder& assign(const std::vector<std::pair<Variable, Variable>>& to_from);

  StructuredBuilder& start(std::vector<double> state);
  StructuredBuilder& search(Search search);

  [[nodiscard]] std::span<const VariableInfo> variables() const { return variables_; }
  /// With the assignments.
  [[nodiscard]] std::size_t num_stages() const { return links_.size(); }

  [[nodiscard]] StructuredModel build() const;

 private:
  friend struct detail::structured::Structure;
  /// A stage, or without a rule an assignment of its reads to its writes.
  struct Link {
    Stage stage;
    BatchRule rule;
  };

  Variable declare(std::string name, Domain domain, VariableInfo::Role role);
  void link(Stage stage, BatchRule rule);
  [[nodiscard]] const VariableInfo& info(Variable variable) const;

  std::vector<VariableInfo> variables_;
  std::vector<Link> links_;
  std::optional<std::vector<double>> start_;
  Search search_;
};

}  // namespace bellmanite
