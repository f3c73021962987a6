// A model that every rank has in full: each solves its share, and all gather the results.

#include "base/refuse.hpp"
#include "distributed/share.hpp"
#include "model/model.hpp"

namespace bellmanite {
namespace detail {
namespace {

/// Cuts `begin`..`end` out of each block of `size` items.
template <typename T>
void keep_own(std::vector<T>& blocks, std::int64_t size, std::int64_t begin, std::int64_t end,
              const char* what) {
  if (blocks.empty()) return;
  if (size == 0 || blocks.size() % size != 0) {
    refuse("there are {} {}, where the model needs {}", blocks.size(), what, size);
  }
  std::vector<T> own;
  for (auto block = blocks.begin(); block != blocks.end(); block += size) {
    own.insert(own.end(), block + begin, block + end);
  }
  blocks = std::move(own);
}

/// Makes blocks of one rank's even share into blocks of all states.
template <typename T>
void gather_all(std::vector<T>& blocks, std::int64_t own, std::int64_t states, Ranks& ranks) {
  if (ranks.alone()) return;
  // Within what MPI counts in an int.
  constexpr std::int64_t kItemsAtATime = 1 << 16;
  const std::int64_t size = ranks.communicator().size();
  const std::int64_t count = std::ssize(blocks) / own;
  std::vector<T> whole(count * states);
  std::vector<T> piece(std::min(kItemsAtATime, states / size + 1));
  std::vector<T> pieces(piece.size() * size);
  ranks.gather('g');
  for (std::int64_t block = 0; block < count; ++block) {
    for (std::int64_t done = 0; done <= states / size; done += std::ssize(piece)) {
      const auto left = [&](std::int64_t of) {
        return std::clamp<std::int64_t>(of - done, 0, std::ssize(piece));
      };
      std::copy_n(blocks.data() + block * own + std::min(done, own), left(own), piece.data());
      ranks.communicator().all_gather(std::as_bytes(std::span(piece)),
                                      std::as_writable_bytes(std::span(pieces)));
      for (std::int64_t rank = 0; rank < size; ++rank) {
        const std::int64_t first = rank * states / size;
        const std::int64_t items = left((rank + 1) * states / size - first);
        if (items > 0) {
          std::copy_n(&pieces[rank * piece.size()], items, &whole[block * states + first + done]);
        }
      }
    }
  }
  blocks = std::move(whole);
}

Solution solve_replicated(const Mdp& mdp, std::optional<Policy> policy, const Criterion& criterion,
                          SolveOptions options, const std::shared_ptr<Communicator>& communicator) {
  const Model& model = mdp.model();
  const StateIndex states = model.num_states();
  DistributedSolution part{SolutionBase(criterion), {}, {}};
  Ranks before;
  before.together(*communicator, [&] {
    Team team(1);
    require_same(digest_of(criterion, policy ? &*policy : nullptr, options, team),
                 "another criterion or policy", before);
    const StateRange own = part.states = even_share(states, *communicator);
    const auto by_state = [&](auto& blocks, const char* what) {
      keep_own(blocks, states, own.begin, own.end, what);
    };
    const auto by_pair = [&](auto& blocks, const char* what) {
      keep_own(blocks, model.num_pairs(), model.first_pair[own.begin], model.first_pair[own.end],
               what);
    };
    by_state(options.initial_values, "initial values");
    by_state(options.initial_policy, "initial actions");
    if (auto* finite = std::get_if<FiniteHorizon>(&part.criterion)) {
      by_state(finite->terminal_values, "terminal values");
      for (std::vector<double>& rewards : finite->rewards) by_pair(rewards, "rewards");
    }
    if (!policy) return;
    if (auto* actions = std::get_if<DeterministicPolicy>(&*policy)) {
      by_state(*actions, "actions in the policy");
    } else {
      by_pair(std::get<StochasticPolicy>(*policy).pair_probabilities, "action probabilities");
    }
  });

  const DistributedMdp own =
      share_of(mdp, part.states, options.reward, options.threads, communicator);
  const auto complaint = solve_share(own.share(), policy ? &*policy : nullptr, options, part);

  Ranks ranks;
  ranks.together(*communicator, [&] {
    const auto gather = [&](auto& blocks) {
      gather_all(blocks, part.states.size(), states, ranks);
    };
    // There is one error for each step, or one for each value. Own sizes cannot tell which.
    if (ranks.least(part.errors_by_step.size() == part.values_by_step.size()) > 0) {
      gather(part.errors_by_step);
    }
    for (auto* blocks :
         {&part.values, &part.lower, &part.upper, &part.values_by_step, &part.bias}) {
      gather(*blocks);
    }
    gather(part.policy);
    for (Iterate& iterate : part.trace) {
      gather(iterate.values);
      gather(iterate.policy);
    }
  });
  Solution solution(mdp, criterion);
  part.criterion = criterion;
  static_cast<SolutionBase&>(solution) = std::move(static_cast<SolutionBase&>(part));
  if (complaint) throw AccuracyError(*complaint, std::move(solution));
  return solution;
}

}  // namespace
}  // namespace detail

Solution solve(const Mdp& mdp, const Criterion& criterion, const SolveOptions& options,
               const std::shared_ptr<Communicator>& communicator) {
  return detail::solve_replicated(mdp, std::nullopt, criterion, options, communicator);
}

Solution evaluate(const Mdp& mdp, const Policy& policy, const Criterion& criterion,
                  const SolveOptions& options, const std::shared_ptr<Communicator>& communicator) {
  return detail::solve_replicated(mdp, policy, criterion, options, communicator);
}

}  // namespace bellmanite
