#include "backends/cpu/cpu_operator.hpp"

#include <optional>

#include "backends/cpu/greedy_backup.hpp"
#include "backends/cpu/linear/policy_solver.hpp"
#include "backends/cpu/sweeps.hpp"
#include "kernels/q_value.hpp"

namespace bellmanite::detail {
namespace {

class CpuOperator final : public Operator {
 public:
  CpuOperator(const Equation& equation, Context& context)
      : model_(equation.model),
        context_(context),
        terms_{model_.first_pair.data(), equation.rewards.data(), equation.sign, equation.discount,
               0},
        values_(model_.num_states()),
        backed_up_(model_.num_states()),
        choices_(model_.num_states(), 0),
        greedy_(equation, context),
        solver_(equation.discount, context) {}

  std::span<double> values() override { return values_; }
  std::span<double> backed_up() override { return backed_up_; }
  std::span<std::int32_t> choices() override {
    policy_rows_current_ = false;
    return choices_;
  }

  void set_shift(double shift) override { terms_.shift = shift; }

  void add(double constant) override {
    context_.team.split(values_.size(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t state = begin; state < end; ++state) values_[state] += constant;
    });
  }

  Change backup() override {
    const Change change = greedy_.run(terms_, values_, backed_up_, choices_);
    policy_rows_current_ = policy_rows_current_ && change.policy_changes == 0;
    return change;
  }

  void policy_backup() override {
    const Transitions& rows = policy_rows();
    if (policy_rewards_.empty()) {
      policy_rewards_ = Buffer<double>(values_.size());
      for (StateIndex state = 0; state < model_.num_states(); ++state) {
        const PairIndex pair = chosen_pair(state);
        policy_rewards_[state] = pair == Transitions::kEmptyRow ? 0 : terms_.reward[pair];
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
    solver_.correct(policy_rows(), evaluation, values_, backed_up_);
  }

  void sweep() override {
    read_all_rows_ = true;
    sweep_in_order(model_, terms_, context_, values_);
  }

  void sweep_outward(int sweeps, Inflation inflation) override {
    read_all_rows_ = true;
    if (!outward_) outward_.emplace(model_, context_);
    outward_->run(terms_, sweeps, inflation, values_);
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

  void confirm_model() override {
    if (read_all_rows_) {
      model_.transitions.confirm(context_.team);
    } else {
      greedy_.confirm_rows_read();
    }
  }

 private:
  [[nodiscard]] PairIndex chosen_pair(StateIndex state) const {
    return model_.num_pairs(state) == 0 ? Transitions::kEmptyRow
                                        : model_.first_pair[state] + choices_[state];
  }

  /// The policy's rows, one for each state.
  const Transitions& policy_rows() {
    if (model_.terminal_states == 0 && model_.num_pairs() == model_.num_states()) {
      return model_.transitions;
    }
    if (policy_rows_current_) return policy_rows_;
    Buffer<PairIndex> chosen(model_.num_states());
    context_.team.split(chosen.size(), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
      for (auto state = static_cast<StateIndex>(begin); state < end; ++state) {
        chosen[state] = chosen_pair(state);
      }
    });
    model_.transitions.select(chosen, context_.team, policy_rows_);
    policy_rows_current_ = true;
    policy_rewards_ = {};
    solver_.forget_matrix();
    return policy_rows_;
  }

  const Model& model_;
  Context& context_;
  kernels::Choices terms_;
  Buffer<double> values_;
  Buffer<double> backed_up_;
  Buffer<std::int32_t> choices_;
  GreedyBackup greedy_;
  PolicySolver solver_;
  std::optional<OutwardSweeps> outward_;
  Transitions policy_rows_;
  Buffer<double> policy_rewards_;
  bool policy_rows_current_ = false;
  bool read_all_rows_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_cpu_operator(const Equation& equation, Context& context) {
  return std::make_unique<CpuOperator>(equation, context);
}

}  // namespace bellmanite::detail
