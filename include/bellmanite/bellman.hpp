#pragma once

// The Bellman equations, a step at a time. V has one number for each state and Q one for each
// state-action pair; 0 <= discount <= 1. Each call is at most one pass over the transitions.

#include <span>
#include <string>
#include <vector>

#include "bellmanite/mdp.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/policy.hpp"

namespace bellmanite {

struct BackupOptions {
  bool minimize = false;
  /// Which of the model's rewards; empty means the first.
  std::string reward{};
  int threads = 0;
  InstructionSet instruction_set = InstructionSet::kAuto;
};

/// Q(s, a) = r(s, a) + discount * sum_s' P(s' | s, a) V(s').
std::vector<double> q_from_v(const Mdp& mdp, std::span<const double> v, double discount,
                             const BackupOptions& options = {});

/// V(s) = max_a Q(s, a), and 0 for a terminal state.
std::vector<double> v_from_q(const Mdp& mdp, std::span<const double> q,
                             const BackupOptions& options = {});
/// V(s) = sum_a policy(a | s) Q(s, a).
std::vector<double> v_from_q(const Mdp& mdp, std::span<const double> q, const Policy& policy);

/// The optimality operator on V: v_from_q(q_from_v(V)).
std::vector<double> optimality_backup(const Mdp& mdp, std::span<const double> v, double discount,
                                      const BackupOptions& options = {});
/// The optimality operator on Q: q_from_v(v_from_q(Q)).
std::vector<double> optimality_backup_q(const Mdp& mdp, std::span<const double> q, double discount,
                                        const BackupOptions& options = {});

/// The expectation operator on V: v_from_q(q_from_v(V), policy).
std::vector<double> expectation_backup(const Mdp& mdp, const Policy& policy,
                                       std::span<const double> v, double discount,
                                       const BackupOptions& options = {});
/// The expectation operator on Q: q_from_v(v_from_q(Q, policy)).
std::vector<double> expectation_backup_q(const Mdp& mdp, const Policy& policy,
                                         std::span<const double> q, double discount,
                                         const BackupOptions& options = {});

/// optimality_backup(V) - V. No value is further from the optimum than the largest residual
/// divided by 1 - discount.
std::vector<double> bellman_residual(const Mdp& mdp, std::span<const double> v, double discount,
                                     const BackupOptions& options = {});

/// The first action of each state that attains the best Q.
DeterministicPolicy greedy_policy(const Mdp& mdp, std::span<const double> v, double discount,
                                  const BackupOptions& options = {});
DeterministicPolicy greedy_policy_q(const Mdp& mdp, std::span<const double> q,
                                    const BackupOptions& options = {});

/// The policy that takes each of a state's actions equally often.
StochasticPolicy uniform_policy(const Mdp& mdp);

}  // namespace bellmanite
