// Numbers one rank's states and ghosts from 0, so that its part is an Mdp like any other.

#include <bit>
#include <deque>
#include <numeric>

#include "base/refuse.hpp"
#include "distributed/share.hpp"
#include "model/integers.hpp"
#include "model/model.hpp"

namespace bellmanite {
namespace detail {
namespace {

constexpr std::int64_t kEntriesInTask = 8 * kLightGrain;

/// A set of states that tells how many of them come before any one.
class RankedSet {
 public:
  explicit RankedSet(std::int64_t states) : words_(states / 64 + 1) {}

  void insert(std::int64_t state) { words_[state / 64] |= std::uint64_t{1} << (state % 64); }

  /// Ends the inserting.
  std::vector<StateIndex> members() {
    std::vector<StateIndex> found;
    before_.reserve(words_.size());
    for (std::size_t word = 0; word < words_.size(); ++word) {
      before_.push_back(static_cast<StateIndex>(found.size()));
      for (std::uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
        found.push_back(static_cast<StateIndex>(64 * word + std::countr_zero(bits)));
      }
    }
    return found;
  }

  [[nodiscard]] StateIndex count_before(std::int64_t state) const {
    const std::uint64_t lower = (std::uint64_t{1} << (state % 64)) - 1;
    return before_[state / 64] + std::popcount(words_[state / 64] & lower);
  }

 private:
  std::vector<std::uint64_t> words_;
  std::vector<StateIndex> before_;
};

/// Each rank's first state, and then the number of states.
std::vector<StateIndex> agree_on_bounds(StateRange own, std::int64_t num_states, Ranks& ranks) {
  struct Claim {
    StateRange range;
    std::int64_t num_states;
  };
  std::vector<StateIndex> bounds{0};
  const std::vector<Claim> claims = ranks.gather(Claim{own, num_states});
  for (const auto& [range, states] : claims) {
    const std::size_t rank = bounds.size() - 1;
    if (states != claims[0].num_states) {
      refuse("the model has {} states on rank 0, but {} on rank {}", claims[0].num_states, states,
             rank);
    }
    if (range.begin != bounds.back() || range.end <= range.begin) {
      refuse("rank {} has the states from {} to before {}; it needs at least one, from {} on", rank,
             range.begin, range.end, bounds.back());
    }
    bounds.push_back(range.end);
  }
  if (bounds.back() != num_states) {
    refuse("the ranks have {} states between them, of {}", bounds.back(), num_states);
  }
  return bounds;
}

struct SummedSummary : ModelSummary {
  void operator+=(const SummedSummary& other) {
    states += other.states;
    actions = std::max(actions, other.actions);
    pairs += other.pairs;
    transitions += other.transitions;
    terminal_states += other.terminal_states;
    largest_correction = std::max(largest_correction, other.largest_correction);
    shares_arrays = shares_arrays || other.shares_arrays;
  }
};

/// Makes the share, from PairArrays or RowArrays.
class Sharer {
 public:
  Sharer(StateRange own, const ModelOptions& options, Labels names, Team& team)
      : own_(own), options_(options), names_(std::move(names)), team_(team) {}

  template <typename Arrays>
  std::shared_ptr<Share> run(Arrays arrays, std::shared_ptr<Communicator> communicator) {
    if (options_.rates) refuse("a model in continuous time cannot be solved across ranks");
    if (options_.state_labels.size() > 0 || !options_.state_sets.empty()) {
      refuse("a distributed model's states are numbers, and it has no state labels or sets");
    }
    const std::vector<StateIndex> bounds = agree_on_bounds(own_, arrays.num_states, team_.ranks());
    // The first reward is the default, so their order matters too.
    Digest rewards;
    for (const RewardArray& reward : arrays.rewards) rewards.add(reward.name.size(), reward.name);
    require_same(rewards, "other rewards, or another order of them,", team_.ranks());
    check_own(arrays.states, "has actions");
    check_own(options_.terminal, "is made terminal");
    RankedSet ghosts = find_ghosts(arrays);
    halo_ = std::make_shared<Halo>(bounds, ghosts.members(), team_.ranks());

    const Buffer<StateIndex> states = renumbered(arrays.states, ghosts);
    const auto next = std::make_shared<Buffer<StateIndex>>(renumbered(arrays.next_states, ghosts));
    arrays.num_states = halo_->size();
    arrays.states = std::span<const StateIndex>(states);
    arrays.next_states = std::span<const StateIndex>(*next);
    std::deque<std::vector<double>> padded;
    for (RewardArray& reward : arrays.rewards) {
      if (reward.on != RewardOn::kState) continue;
      check_size(reward.values, reward.name);
      std::ranges::copy(reward.values, &padded.emplace_back(halo_->size())[halo_->begin]);
      reward.values = padded.back();
    }
    const Mdp local = build(arrays, next);

    SummedSummary summary{local.summary()};
    summary.states -= std::ssize(halo_->ghosts);
    summary.terminal_states -= std::ssize(halo_->ghosts);
    return std::make_shared<Share>(Share{std::move(communicator), halo_, local,
                                         static_cast<ModelSummary>(team_.ranks().sum(summary)),
                                         start()});
  }

 private:
  void check_own(const Integers& given, const char* what) const {
    const IntegerView states(given);
    for (std::int64_t i = 0; i < states.size(); ++i) {
      if (states[i] >= own_.begin && states[i] < own_.end) continue;
      refuse("state {} {} on the rank whose states are {} to {}", states[i], what, own_.begin,
             own_.end - 1);
    }
  }

  void check_size(std::span<const double> values, std::string_view what) const {
    if (std::ssize(values) == own_.size()) return;
    refuse("{} has {} values for this rank's {} states", what, values.size(), own_.size());
  }

  /// The position in `states` and `actions` that an entry belongs to.
  static std::int64_t source_of(const RowArrays& /*rows*/, std::int64_t entry) { return entry; }
  static std::int64_t source_of(const PairArrays& pairs, std::int64_t entry) {
    const IntegerView starts(pairs.row_starts);
    std::int64_t pair = 0;
    while (pair + 1 < starts.size() && starts[pair + 1] <= entry) ++pair;
    return pair;
  }

  template <typename Arrays>
  RankedSet find_ghosts(const Arrays& arrays) const {
    RankedSet ghosts(arrays.num_states);
    const IntegerView next(arrays.next_states);
    for (std::int64_t entry = 0; entry < next.size(); ++entry) {
      const std::int64_t state = next[entry];
      if (state >= own_.begin && state < own_.end) continue;
      if (state >= 0 && state < arrays.num_states) {
        ghosts.insert(state);
        continue;
      }
      const std::int64_t source = source_of(arrays, entry);
      const IntegerView states(arrays.states);
      const IntegerView actions(arrays.actions);
      Model labelled;
      labelled.states = Labels::range(static_cast<StateIndex>(arrays.num_states));
      labelled.actions = options_.action_labels;
      refuse("{}: next state {} is not among the {} states",
             source < std::min(states.size(), actions.size())
                 ? labelled.place(states[source], actions[source])
                 : fmt::format("entry {}", entry),
             state, arrays.num_states);
    }
    return ghosts;
  }

  Buffer<StateIndex> renumbered(const Integers& given, const RankedSet& ghosts) const {
    const IntegerView numbers(given);
    Buffer<StateIndex> local(numbers.size());
    team_.split(local.size(), kEntriesInTask, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const std::int64_t state = numbers[i];
        local[i] = state >= own_.begin && state < own_.end
                       ? static_cast<StateIndex>(state - own_.begin + halo_->begin)
                       : halo_->ghost_at(ghosts.count_before(state));
      }
    });
    return local;
  }

  [[nodiscard]] ModelOptions local_options() const {
    ModelOptions local{.action_labels = options_.action_labels,
                       .normalize = options_.normalize,
                       .threads = team_.size()};
    local.state_labels =
        Labels::computed(halo_->size(), [halo = halo_, names = names_](StateIndex state) {
          return names.size() > 0 ? names[halo->global(state)] : Label(halo->global(state));
        });
    for (const StateIndex state : options_.terminal) {
      local.terminal.push_back(state - own_.begin + halo_->begin);
    }
    return local;
  }

  [[nodiscard]] Mdp build(const RowArrays& rows, const std::shared_ptr<const void>&) const {
    return Mdp::from_rows(rows, local_options());
  }
  [[nodiscard]] Mdp build(PairArrays pairs, const std::shared_ptr<const void>& next) const {
    if (IntegerView(pairs.row_starts).size() == 0) refuse("a distributed model needs sparse rows");
    if (pairs.owner)
      pairs.owner =
          std::make_shared<std::array<decltype(pairs.owner), 2>>(std::array{pairs.owner, next});
    return Mdp::from_pairs(pairs, local_options());
  }

  std::vector<double> start() const {
    std::vector<double> start = options_.start;
    if (!team_.ranks().any(!start.empty())) return start;
    if (start.empty()) start.resize(own_.size());
    check_size(start, "start");
    for (std::size_t i = 0; i < start.size(); ++i) {
      if (!(start[i] >= 0)) refuse("state {}: start probability is {}", own_.begin + i, start[i]);
    }
    const double sum = team_.ranks().sum(std::reduce(start.begin(), start.end()));
    if (options_.normalize ? !(sum > 0 && std::isfinite(sum)) : std::abs(sum - 1) > kSumTolerance) {
      refuse("start probabilities sum to {:.12g}, not 1", sum);
    }
    for (double& probability : start) probability /= sum;
    return start;
  }

  StateRange own_;
  const ModelOptions& options_;
  /// Of the whole model's states, if it has any.
  Labels names_;
  Team& team_;
  std::shared_ptr<const Halo> halo_;
};

/// make(team) on all ranks together.
DistributedMdp made_together(Communicator& communicator, int threads,
                             const std::function<std::shared_ptr<Share>(Team&)>& make) {
  std::shared_ptr<Share> share;
  Ranks ranks;
  ranks.together(communicator, [&] {
    Team team(threads_of_rank(threads, communicator), nullptr, &ranks);
    share = make(team);
  });
  return DistributedMdp(std::move(share));
}

/// Rows as they are made, in the form of pairs.
struct Collected {
  void begin_pair(StateIndex state, ActionIndex action) {
    states.push_back(state);
    actions.push_back(action);
    starts.push_back(std::ssize(next));
  }

  PairArrays finish(std::int64_t num_states, RewardOn on, std::string name) {
    starts.push_back(std::ssize(next));
    return {.num_states = num_states,
            .states = std::span<const StateIndex>(states),
            .actions = std::span<const ActionIndex>(actions),
            .rewards = {{rewards, on, std::move(name)}},
            .row_starts = std::span<const std::int64_t>(starts),
            .next_states = std::span<const StateIndex>(next),
            .probabilities = probabilities};
  }

  std::vector<StateIndex> states;
  std::vector<ActionIndex> actions;
  std::vector<std::int64_t> starts;
  std::vector<StateIndex> next;
  std::vector<double> probabilities;
  std::vector<double> rewards;
};

}  // namespace

void require_same(Digest own, const char* difference, Ranks& ranks) {
  const std::vector<Digest> all = ranks.gather(own);
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank].value != all[0].value) refuse("rank {} has {} than rank 0", rank, difference);
  }
}

int threads_of_rank(int asked, const Communicator& communicator) {
  if (asked != 0) return asked;
  // A launcher that binds ranks to cores has divided them already.
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(cores / communicator.ranks_on_machine(), 1, Team(0).size());
}

DistributedMdp share_of(const Mdp& whole, StateRange own, std::string_view reward, int threads,
                        std::shared_ptr<Communicator> communicator) {
  return made_together(*communicator, threads, [&](Team& team) {
    const Model& model = whole.model();
    const Reward& paid = model.reward(reward);
    require_same(digest_of(whole, reward, team), "another model", team.ranks());
    Collected rows;
    for (StateIndex state = own.begin; state < own.end; ++state) {
      for (PairIndex pair = model.first_pair[state]; pair < model.first_pair[state + 1]; ++pair) {
        rows.begin_pair(state, model.action_at(state, pair - model.first_pair[state]));
        rows.rewards.push_back(std::isinf(paid.expected[pair]) ? 0 : paid.expected[pair]);
        model.transitions.for_each(pair, [&](StateIndex next, double probability) {
          rows.next.push_back(next);
          rows.probabilities.push_back(probability);
        });
      }
    }
    model.transitions.confirm(team);
    const ModelOptions options{.action_labels = model.actions, .rates = !model.durations.empty()};
    auto share =
        Sharer(own, options, model.states, team)
            .run(rows.finish(model.num_states(), RewardOn::kPair, paid.name), communicator);
    // The share is new and nobody else's yet. Its pairs are to be the whole model's, unavailable
    // ones included, and its numbers have been through that model's rounding.
    auto& local = const_cast<Model&>(share->local.model());
    local.transitions.relative_error += 2 * model.transitions.relative_error;
    Reward& own_paid = local.rewards[0];
    std::copy_n(paid.expected.data() + model.first_pair[own.begin], local.num_pairs(),
                own_paid.expected.data());
    own_paid.facts = paid.facts;
    own_paid.place_of_minus_infinity = paid.place_of_minus_infinity;
    own_paid.place_of_plus_infinity = paid.place_of_plus_infinity;
    return share;
  });
}

}  // namespace detail

StateRange even_share(std::int64_t num_states, const Communicator& communicator) {
  if (num_states > INT32_MAX) {
    detail::refuse("the model has {} states; the limit is 2^31 - 1", num_states);
  }
  if (num_states < communicator.size()) {
    detail::refuse("the model has {} states, too few for {} ranks", num_states,
                   communicator.size());
  }
  const auto first_of = [&](std::int64_t rank) {
    return static_cast<StateIndex>(rank * num_states / communicator.size());
  };
  return {first_of(communicator.rank()), first_of(communicator.rank() + 1)};
}

DistributedMdp DistributedMdp::from_pairs(std::shared_ptr<Communicator> communicator,
                                          StateRange own, const PairArrays& pairs,
                                          const ModelOptions& options) {
  return detail::made_together(*communicator, options.threads, [&](detail::Team& team) {
    return detail::Sharer(own, options, {}, team).run(pairs, communicator);
  });
}

DistributedMdp DistributedMdp::from_rows(std::shared_ptr<Communicator> communicator, StateRange own,
                                         const RowArrays& rows, const ModelOptions& options) {
  return detail::made_together(*communicator, options.threads, [&](detail::Team& team) {
    return detail::Sharer(own, options, {}, team).run(rows, communicator);
  });
}

DistributedMdp DistributedMdp::from_function(
    std::shared_ptr<Communicator> communicator, std::int64_t num_states,
    const std::function<void(StateIndex, std::vector<Move>&)>& moves, const ModelOptions& options) {
  return detail::made_together(*communicator, options.threads, [&](detail::Team& team) {
    const StateRange own = even_share(num_states, *communicator);
    detail::Collected rows;
    std::vector<Move> listed;
    for (StateIndex state = own.begin; state < own.end; ++state) {
      listed.clear();
      moves(state, listed);
      std::ranges::stable_sort(listed, {}, &Move::action);
      for (std::size_t i = 0; i < listed.size(); ++i) {
        const Move& move = listed[i];
        if (i == 0 || move.action != listed[i - 1].action) rows.begin_pair(state, move.action);
        rows.next.push_back(move.next_state);
        rows.probabilities.push_back(move.probability);
        rows.rewards.push_back(move.reward);
      }
    }
    return detail::Sharer(own, options, {}, team)
        .run(rows.finish(num_states, RewardOn::kTransition, "reward"), communicator);
  });
}

StateRange DistributedMdp::own_states() const {
  return {share_->halo->first_own, share_->halo->first_own + share_->halo->own_states()};
}

const ModelSummary& DistributedMdp::summary() const { return share_->summary; }
std::int64_t DistributedMdp::num_ghosts() const { return std::ssize(share_->halo->ghosts); }
const Labels& DistributedMdp::actions() const { return share_->local.actions(); }
PairIndex DistributedMdp::num_own_pairs() const { return share_->local.num_pairs(); }

}  // namespace bellmanite
