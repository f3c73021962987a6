#pragma once

// Models that are spread over several processes, called ranks, each with a range of the states.
//
// All ranks make every call here together, with the same criterion and options. If it fails on one
// it throws on all, with that rank's message.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "bellmanite/communicator.hpp"
#include "bellmanite/criteria.hpp"
#include "bellmanite/mdp.hpp"
#include "bellmanite/options.hpp"
#include "bellmanite/solution.hpp"

namespace bellmanite {

namespace detail {
struct Share;
}

/// The states `begin` up to, and without, `end`.
struct StateRange {
  StateIndex begin = 0;
  StateIndex end = 0;

  [[nodiscard]] StateIndex size() const { return end - begin; }
};

/// This rank's states, when all have about as many.
StateRange even_share(std::int64_t num_states, const Communicator& communicator);

/// One rank's part of a model whose states are numbered from 0. It follows the rules of Mdp.
///
/// The ranks' ranges must follow one another, and none may be empty. A rank gives the actions of
/// its own states only, with states and next states by their numbers in the whole model. Whatever
/// else is given by state or by pair, here and to a solve, is for its own states or pairs alone.
///
/// Of the ModelOptions, `state_labels`, `state_sets` and `rates` are refused. By default the ranks
/// on one machine divide its cores among them.
class DistributedMdp {
 public:
  /// One thing that can happen in a state.
  struct Move {
    ActionIndex action = 0;
    StateIndex next_state = 0;
    double probability = 1;
    double reward = 0;
  };

  /// The rows must be sparse.
  static DistributedMdp from_pairs(std::shared_ptr<Communicator> communicator, StateRange own,
                                   const PairArrays& pairs, const ModelOptions& options = {});
  static DistributedMdp from_rows(std::shared_ptr<Communicator> communicator, StateRange own,
                                  const RowArrays& rows, const ModelOptions& options = {});
  /// Calls `moves` for each state of an even share, to add to an empty list.
  static DistributedMdp from_function(
      std::shared_ptr<Communicator> communicator, std::int64_t num_states,
      const std::function<void(StateIndex state, std::vector<Move>& out)>& moves,
      const ModelOptions& options = {});

  [[nodiscard]] StateRange own_states() const;
  /// Of the whole model.
  [[nodiscard]] const ModelSummary& summary() const;
  /// The values that this rank receives in each sweep.
  [[nodiscard]] std::int64_t num_ghosts() const;
  /// This rank's.
  [[nodiscard]] const Labels& actions() const;
  [[nodiscard]] PairIndex num_own_pairs() const;

  /// For the library's own layers.
  explicit DistributedMdp(std::shared_ptr<const detail::Share> share) : share_(std::move(share)) {}
  [[nodiscard]] const detail::Share& share() const { return *share_; }

 private:
  std::shared_ptr<const detail::Share> share_;
};

/// The arrays are of this rank's states. `error_bound` and `converged` are of the whole model.
struct DistributedSolution : SolutionBase {
  StateRange states;
  /// The expected value under the model's start distribution, if it has one.
  std::optional<double> initial_value;
};

/// For Discounted, FiniteHorizon and Average, with the bounds that one process gives. An average
/// must be the same from every state. Other criteria, and Method::kDirect, are refused.
///
/// Throws AccuracyErrorOf<DistributedSolution> if the tolerance cannot be proven.
DistributedSolution solve(const DistributedMdp& mdp, const Criterion& criterion,
                          const SolveOptions& options = {});
DistributedSolution evaluate(const DistributedMdp& mdp, const Policy& policy,
                             const Criterion& criterion, const SolveOptions& options = {});

/// The same for a model that every rank has in full, which shares the work but saves no memory.
/// Every rank gives whole arrays, and gets the whole solution.
Solution solve(const Mdp& mdp, const Criterion& criterion, const SolveOptions& options,
               const std::shared_ptr<Communicator>& communicator);
Solution evaluate(const Mdp& mdp, const Policy& policy, const Criterion& criterion,
                  const SolveOptions& options, const std::shared_ptr<Communicator>& communicator);

}  // namespace bellmanite
