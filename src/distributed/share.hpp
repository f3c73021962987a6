#pragma once

#include <memory>
#include <vector>

#include "backends/distributed/halo.hpp"
#include "bellmanite/distributed.hpp"
#include "solvers/checkpoint/digest.hpp"

namespace bellmanite::detail {

/// What a DistributedMdp holds.
struct Share {
  std::shared_ptr<Communicator> communicator;
  std::shared_ptr<const Halo> halo;
  /// Of the own states and the ghosts.
  Mdp local;
  ModelSummary summary;
  /// Of the own states, summing to 1 over all ranks. Empty if the model has none.
  std::vector<double> start;

  /// Blocks with an item for each own state, as blocks of the local model's.
  template <typename T>
  [[nodiscard]] std::vector<T> with_ghosts(const std::vector<T>& own, T ghost) const {
    const std::size_t states = halo->own_states();
    std::vector<T> padded(own.size() / states * halo->size(), ghost);
    for (std::size_t block = 0; block < own.size() / states; ++block) {
      std::copy_n(&own[block * states], states, &padded[block * halo->size() + halo->begin]);
    }
    return padded;
  }

  /// The reverse, in place.
  template <typename T>
  void drop_ghosts(std::vector<T>& blocks) const {
    if (halo->ghosts.empty()) return;
    auto out = blocks.begin();
    for (auto block = blocks.begin(); block != blocks.end(); block += halo->size()) {
      for (StateIndex state = halo->begin; state < halo->end; ++state) *out++ = block[state];
    }
    blocks.erase(out, blocks.end());
  }
};

/// Refuses, as "rank 2 has `difference` than rank 0", unless all ranks have the same digest.
void require_same(Digest own, const char* difference, Ranks& ranks);

/// The threads of one rank, where 0 asks for its share of the machine.
int threads_of_rank(int asked, const Communicator& communicator);

/// The states from `own` of a model that every rank has, under their own labels.
DistributedMdp share_of(const Mdp& whole, StateRange own, std::string_view reward, int threads,
                        std::shared_ptr<Communicator> communicator);

/// Solves, or evaluates a policy if there is one. Returns what to tell the user if accuracy was
/// missed.
std::optional<std::string> solve_share(const Share& share, const Policy* policy,
                                       const SolveOptions& options, DistributedSolution& solution);

}  // namespace bellmanite::detail
