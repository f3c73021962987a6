#include "backends/cpu/cpu_operator.hpp"

#include <numeric>
#include <optional>

#include "backends/cpu/greedy_backup.hpp"
#include "backends/cpu/linear/policy_solver.hpp"
#include "backends/cpu/marching.hpp"
#include "backends/cpu/sweeps.hpp"
#include "kernels/q_value.hpp"
#include "model/selection.hpp"

namespace bellmanite::detail {
namespace {

class CpuOperator final : public FlatOperator {
 public:
  CpuOperator(const Equation& equation, Context& context)
      : FlatOperator(equation, context),
        terms_{model_.first_pair.data(), equation.rewards.data(), equation.sign, equation.discount,
               0},
        values_(model_.num_states()),
        backed_up_(model_.num_states()),
        choices_(model_.num_states(), 0),
        greedy_(equation, context) {}

  std::span<double> values() override { return values_; }
  std::span<double> backed_up() override { return backed_up_; }
  std::span<const std::int32_t> choices() override { return choices_; }

  void set_choices(std::span<const std::int32_t> choices) override {
    if (std::ranges::equal(choices, choices_)) return;
    std::ranges::copy(choices, choices_.begin());
    policy_rows_current_ = false;
    greedy_.forget_choices();
  }

  void set_shift(double shift) override { terms_.shift = shift; }

  void add(double constant) override {
    context_.team.split(values_.size(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t state = begin; state < end; ++state) values_[state] += constant;
    });
  }

  Change backup() override {
    const Change change = greedy_.run(terms_, values_, backed_up_, choices_, gather_policy_rows_);
    policy_rows_current_ = policy_rows_current_ && change.policy_changes == 0;
    return change;
  }

  void policy_backup() override {
    const Transitions& rows = policy_rows();
    if (policy_rewards_.empty()) {
      policy_rewards_ = Buffer<double>(values_.size());
      for (StateIndex state = 0; state < model_.num_states(); ++state) {
        const PairIndex pair = chosen_pair(state);
        policy_rewards_[state] = pair == kEmptyRow ? 0 : terms_.reward[pair];
      }
    }
    context_.team.split(values_.size(), rows.grain(), [&](std::int64_t begin, std::int64_t end) {
      context_.kernels.expect_range(rows.rows(), values_.data(), begin, end - begin,
                                    &backed_up_[begin]);
      const kernels::Choices terms = terms_;
      for (std::int64_t state = begin; state < end; ++state) {
        backed_up_[state] = q_value(terms, policy_rewards_[state], backed_up_[state]) + terms.shift;
      }
    });
  }

  void accept() override { values_.swap(backed_up_); }

  void evaluate(const Evaluation& evaluation) override {
    // With a discount the sweeps are seldom needed again, and their copy of the model is large.
    if (std::exchange(just_marched_, false) && equation_.discount < 1) outward_.reset();
    solver().correct(choices_, gather_policy_rows_, evaluation, values_, backed_up_);
  }

  void sweep() override {
    read_all_rows_ = true;
    if (!in_order_) {
      std::vector<StateIndex> order(model_.num_states());
      std::iota(order.begin(), order.end(), 0);
      in_order_.emplace(equation_, std::move(order), false, context_);
    }
    in_order_->run({}, terms_.shift, values_);
  }

  void march() override {
    solver_.reset();
    solver().expect_drift();
    just_marched_ = true;
    values_ = plan_outward_sweeps();
  }

  double sweep_outward(const Sweeping& sweeping) override {
    if (!outward_) plan_outward_sweeps();
    return outward_->run(sweeping, terms_.shift, values_);
  }

  void q_values(std::span<double> out) override {
    read_all_rows_ = true;
    const Transitions& rows = model_.transitions;
    context_.team.split(model_.num_pairs(), rows.grain(),
                        [&](std::int64_t begin, std::int64_t end) {
                          context_.kernels.expect_range(rows.rows(), values_.data(), begin,
                                                        end - begin, &out[begin]);
                          for (PairIndex pair = begin; pair < end; ++pair) {
                            out[pair] = q_value(terms_, terms_.reward[pair], out[pair]);
                          }
                        });
  }

  void trim() override {
    solver_.reset();
    in_order_.reset();
    outward_.reset();
  }

  void confirm_model() override {
    if (read_all_rows_) {
      model_.transitions.confirm(context_.team);
    } else {
      greedy_.confirm_rows_read();
    }
  }

 private:
  /// Returns the values that it guessed on the way.
  Buffer<double> plan_outward_sweeps() {
    read_all_rows_ = true;
    kernels::Choices terms = terms_;
    terms.discount = equation_.safe_discount();
    March found = detail::march(model_, terms, values_, context_);
    outward_.emplace(equation_, std::move(found.order), true, context_);
    return std::move(found.estimates);
  }

  [[nodiscard]] PairIndex chosen_pair(StateIndex state) const {
    return model_.num_pairs(state) == 0 ? kEmptyRow : model_.first_pair[state] + choices_[state];
  }

  PolicySolver& solver() {
    const bool rows_are_dear =
        !is_chain() && !model_.transitions.shaped() && !greedy_.skips_actions();
    return solver_ ? *solver_ : solver_.emplace(equation_, context_, rows_are_dear);
  }

  [[nodiscard]] bool is_chain() const {
    return model_.terminal_states == 0 && model_.num_pairs() == model_.num_states();
  }

  /// The policy's rows, one for each state.
  const Transitions& policy_rows() {
    if (is_chain()) return model_.transitions;
    if (policy_rows_current_) return policy_rows_;
    Buffer<PairIndex> chosen(model_.num_states());
    context_.team.split(chosen.size(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
      for (auto state = static_cast<StateIndex>(begin); state < end; ++state) {
        chosen[state] = chosen_pair(state);
      }
    });
    reselect_rows(model_.transitions, selected_, chosen, context_.team, policy_rows_);
    if (!policy_rows_.own_next.empty()) selected_ = std::move(chosen);
    policy_rows_current_ = true;
    policy_rewards_ = {};
    if (solver_) solver_->forget_matrix();
    return policy_rows_;
  }

  kernels::Choices terms_;
  Buffer<double> values_;
  Buffer<double> backed_up_;
  Buffer<std::int32_t> choices_;
  GreedyBackup greedy_;
  std::optional<PolicySolver> solver_;
  std::function<const Transitions&()> gather_policy_rows_ = [this]() -> auto& {
    return policy_rows();
  };
  std::optional<Sweeps> in_order_;
  std::optional<Sweeps> outward_;
  Transitions policy_rows_;
  /// The pairs in it, if they were copied.
  Buffer<PairIndex> selected_;
  Buffer<double> policy_rewards_;
  bool policy_rows_current_ = false;
  bool just_marched_ = false;
  bool read_all_rows_ = false;
};

}  // namespace

std::unique_ptr<FlatOperator> make_cpu_operator(const Equation& equation, Context& context) {
  return std::make_unique<CpuOperator>(equation, context);
}

}  // namespace bellmanite::detail
