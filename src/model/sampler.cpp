#include "model/sampler.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/refuse.hpp"

namespace bellmanite {
namespace detail {
namespace {

/// Vose's construction, with its working memory.
class AliasWriter {
 public:
  void write(std::span<const Branch> branches, AliasColumn* columns) {
    double sum = 0;
    for (const Branch& branch : branches) sum += branch.probability;
    const double scale = static_cast<double>(branches.size()) / sum;
    heights_.clear();
    low_.clear();
    high_.clear();
    for (std::size_t i = 0; i < branches.size(); ++i) {
      const Branch& own = branches[i];
      columns[i] = {0, {own.next_state, own.next_state}, {own.reward, own.reward}};
      heights_.push_back(own.probability * scale);
      (heights_[i] < 1 ? low_ : high_).push_back(i);
    }
    // A column that is left over is full but for rounding, and keeps its own outcome on both sides.
    while (!low_.empty() && !high_.empty()) {
      const std::size_t taker = low_.back();
      const std::size_t giver = high_.back();
      low_.pop_back();
      columns[taker].threshold =
          static_cast<std::uint64_t>(std::max(heights_[taker], 0.0) * 0x1p64);
      columns[taker].next_state[1] = branches[giver].next_state;
      columns[taker].reward[1] = branches[giver].reward;
      heights_[giver] = (heights_[giver] - 1) + heights_[taker];
      if (heights_[giver] < 1) {
        high_.pop_back();
        low_.push_back(giver);
      }
    }
  }

 private:
  std::vector<double> heights_;
  std::vector<std::size_t> low_;
  std::vector<std::size_t> high_;
};

std::vector<Branch> start_branches(const Model& model, std::span<const double> start) {
  const bool all_terminal = model.num_pairs() == 0;
  std::vector<Branch> branches;
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    const bool can_act = all_terminal || model.num_pairs(state) > 0;
    const double weight = start.empty() ? static_cast<double>(can_act) : start[state];
    if (weight > 0) branches.push_back({state, weight, 0});
  }
  return branches;
}

}  // namespace

AliasTables::AliasTables(const Model& model, const Reward& reward, Team& team,
                         std::span<const double> start, bool even)
    : starts_(model.num_pairs() + 1) {
  const Transitions& transitions = model.transitions;
  const PairIndex pairs = model.num_pairs();
  if (even && 2 * transitions.longest_row * pairs <= 3 * transitions.num_entries) {
    width_ = transitions.longest_row;
  }
  starts_[0] = 0;
  for (PairIndex pair = 0; pair < pairs; ++pair) {
    starts_[pair + 1] = starts_[pair] + (width_ > 0 ? width_ : transitions.row(pair).length);
  }
  const std::vector<Branch> first = start_branches(model, start.empty() ? model.start : start);
  const std::int64_t count = starts_[pairs] + std::ssize(first);
  require_memory(static_cast<double>(count) * sizeof(AliasColumn), "sampling the model");
  columns_ = Buffer<AliasColumn>(count);

  team.split(pairs, transitions.grain(), [&](PairIndex begin, PairIndex end) {
    AliasWriter writer;
    std::vector<Branch> branches;
    for (PairIndex pair = begin; pair < end; ++pair) {
      branches.clear();
      transitions.for_each(pair, [&](StateIndex next, double probability) {
        const double paid =
            reward.by_branch.empty()
                ? reward.expected[pair]
                : reward.by_branch[model.branch_starts[pair] + std::ssize(branches)];
        branches.push_back({next, probability, paid});
      });
      while (std::ssize(branches) < width_) {
        branches.push_back({branches[0].next_state, 0, branches[0].reward});
      }
      writer.write(branches, columns_.data() + starts_[pair]);
    }
  });
  transitions.confirm(team);
  AliasWriter().write(first, columns_.data() + starts_[pairs]);
}

}  // namespace detail

Sampler::Sampler(Mdp mdp, std::string_view reward) : mdp_(std::move(mdp)) {
  detail::Team team(0);
  tables_ = std::make_shared<detail::AliasTables>(mdp_.model(), mdp_.model().reward(reward), team);
}

StateIndex Sampler::start(std::uint64_t bits) const { return tables_->start(bits); }

Sample Sampler::step(StateIndex state, ActionIndex action, std::uint64_t bits) const {
  const auto pair = mdp_.find_pair(state, action);
  if (!pair) detail::refuse("{}: the state has no such action", mdp_.model().place(state, action));
  return tables_->outcome(*pair, bits);
}

}  // namespace bellmanite
