#include "bellmanite/bellman.hpp"

#include <cmath>

#include "backends/cpu/cpu_operator.hpp"
#include "base/refuse.hpp"
#include "model/policy_model.hpp"
#include "solvers/checks.hpp"

namespace bellmanite {
namespace {

using detail::Model;
using detail::refuse;

/// An operator that is loaded with V, for one call.
class OneStep {
 public:
  OneStep(const Mdp& mdp, std::span<const double> v, double discount, const BackupOptions& options)
      : settings_{.threads = options.threads, .instruction_set = options.instruction_set},
        context_(settings_),
        equation_(detail::equation_for(mdp.model(), options.reward, options.minimize, discount)),
        op_(detail::make_cpu_operator(equation_, context_)) {
    detail::check_discount(discount);
    detail::check_values(mdp.num_states(), detail::places_in(mdp.model()), v, "value");
    std::ranges::transform(v, op_->values().begin(), [&](double x) { return equation_.sign * x; });
  }

  std::vector<double> q() {
    std::vector<double> found = detail::result_vector<double>(equation_.model.num_pairs());
    op_->q_values(found);
    op_->confirm_model();
    return in_users_terms(std::move(found));
  }

  std::vector<double> best_values() {
    back_up();
    return in_users_terms({op_->backed_up().begin(), op_->backed_up().end()});
  }

  DeterministicPolicy best_actions() {
    back_up();
    DeterministicPolicy policy(equation_.model.num_states());
    detail::write_policy(equation_.model, op_->choices(), policy, context_.team);
    return policy;
  }

 private:
  void back_up() {
    detail::check_finite(op_->backup(), *op_);
    op_->confirm_model();
  }

  [[nodiscard]] std::vector<double> in_users_terms(std::vector<double> values) const {
    if (equation_.sign > 0) return values;
    for (double& value : values) value = 0 - value;
    return values;
  }

  SolveOptions settings_;
  detail::Context context_;
  detail::Equation equation_;
  std::unique_ptr<detail::FlatOperator> op_;
};

void check_q(const Model& model, std::span<const double> q) {
  if (std::ssize(q) != model.num_pairs()) {
    refuse("there are {} values of Q for {} state-action pairs", q.size(), model.num_pairs());
  }
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    for (std::int64_t choice = 0; choice < model.num_pairs(state); ++choice) {
      if (!std::isnan(q[model.first_pair[state] + choice])) continue;
      refuse("{}: Q is NaN", model.place(state, model.action_at(state, choice)));
    }
  }
}

/// The best of each state's Q: a backup whose rewards are Q, with no future.
std::pair<std::vector<double>, DeterministicPolicy> best_of(const Model& model,
                                                            std::span<const double> q,
                                                            const BackupOptions& options) {
  check_q(model, q);
  const double sign = options.minimize ? -1 : 1;
  std::vector<double> values(model.num_states());
  DeterministicPolicy policy(model.num_states());
  kernels::kernels_for(options.instruction_set)
      .best_of_constant({model.first_pair.data(), q.data(), sign, 0, 0}, 0, 0, model.num_states(),
                        {values.data(), policy.data()});
  for (double& value : values) value = sign * value + 0.0;
  detail::Team team(options.threads);
  detail::write_policy(model, policy, policy, team);
  return {std::move(values), std::move(policy)};
}

}  // namespace

std::vector<double> q_from_v(const Mdp& mdp, std::span<const double> v, double discount,
                             const BackupOptions& options) {
  return OneStep(mdp, v, discount, options).q();
}

std::vector<double> v_from_q(const Mdp& mdp, std::span<const double> q,
                             const BackupOptions& options) {
  return best_of(mdp.model(), q, options).first;
}

std::vector<double> v_from_q(const Mdp& mdp, std::span<const double> q, const Policy& policy) {
  check_q(mdp.model(), q);
  const auto view = detail::PolicyView::whole(mdp.model(), policy);
  std::vector<double> values(mdp.num_states());
  for (StateIndex state = 0; state < mdp.num_states(); ++state) {
    double total = 0;
    const double mass =
        view.for_each(state, [&](PairIndex pair, double weight) { total += weight * q[pair]; });
    values[state] = total / mass;
  }
  return values;
}

std::vector<double> optimality_backup(const Mdp& mdp, std::span<const double> v, double discount,
                                      const BackupOptions& options) {
  return OneStep(mdp, v, discount, options).best_values();
}

std::vector<double> optimality_backup_q(const Mdp& mdp, std::span<const double> q, double discount,
                                        const BackupOptions& options) {
  return q_from_v(mdp, v_from_q(mdp, q, options), discount, options);
}

std::vector<double> expectation_backup(const Mdp& mdp, const Policy& policy,
                                       std::span<const double> v, double discount,
                                       const BackupOptions& options) {
  return v_from_q(mdp, q_from_v(mdp, v, discount, options), policy);
}

std::vector<double> expectation_backup_q(const Mdp& mdp, const Policy& policy,
                                         std::span<const double> q, double discount,
                                         const BackupOptions& options) {
  return q_from_v(mdp, v_from_q(mdp, q, policy), discount, options);
}

std::vector<double> bellman_residual(const Mdp& mdp, std::span<const double> v, double discount,
                                     const BackupOptions& options) {
  std::vector<double> residual = optimality_backup(mdp, v, discount, options);
  for (std::size_t state = 0; state < v.size(); ++state) residual[state] -= v[state];
  return residual;
}

DeterministicPolicy greedy_policy(const Mdp& mdp, std::span<const double> v, double discount,
                                  const BackupOptions& options) {
  return OneStep(mdp, v, discount, options).best_actions();
}

DeterministicPolicy greedy_policy_q(const Mdp& mdp, std::span<const double> q,
                                    const BackupOptions& options) {
  return best_of(mdp.model(), q, options).second;
}

StochasticPolicy uniform_policy(const Mdp& mdp) {
  StochasticPolicy policy;
  policy.pair_probabilities.reserve(mdp.num_pairs());
  for (StateIndex state = 0; state < mdp.num_states(); ++state) {
    const std::int64_t count = mdp.model().num_pairs(state);
    if (count == 0) continue;
    policy.pair_probabilities.insert(policy.pair_probabilities.end(), count,
                                     1 / static_cast<double>(count));
  }
  return policy;
}

}  // namespace bellmanite
