#include "games/induced.hpp"

#include "games/directed.hpp"
#include "model/row_writer.hpp"

namespace bellmanite::games {
namespace {

using detail::kRoundoff;

class Inducer {
 public:
  Inducer(const GameModel& game, const Strategies& strategies, int chooser)
      : game_(game), rows_(game.joint.transitions), strategies_(strategies), chooser_(chooser) {}

  /// pay(state, cells, facts) gives a row's reward.
  Mdp run(detail::Team& team,
          const std::function<double(StateIndex, std::span<const PairIndex>, detail::RewardFacts&)>&
              pay) {
    std::int64_t pairs = 0;
    std::int64_t entries = 0;
    for (StateIndex state = 0; state < game_.states(); ++state) {
      for_each_choice(state, [&](std::span<const PairIndex> cells) {
        ++pairs;
        entries += std::min<std::int64_t>(entries_of(cells), game_.states());
      });
    }
    detail::require_memory(12.0 * static_cast<double>(entries), "following the strategies");
    detail::RowWriter writer(game_.states(), pairs, entries);
    detail::Reward reward;
    reward.name = "reward";
    reward.expected = detail::Buffer<double>(pairs);
    for (StateIndex state = 0; state < game_.states(); ++state) {
      team.count_work(game_.joint.work(state));
      for_each_choice(state, [&](std::span<const PairIndex> cells) {
        reward.expected[writer.pairs()] = pay(state, cells, reward.facts);
        write_row(cells, writer);
      });
      writer.end_state();
    }
    rows_.confirm(team);

    const double roundings = game_.players() + 2.0 * static_cast<double>(most_terms_) + 2;
    auto model = std::make_shared<detail::Model>(
        std::move(writer).finish(rows_.relative_error + roundings * kRoundoff, false, team));
    model->states = game_.joint.states;
    model->start = game_.joint.start;
    model->state_sets = game_.joint.state_sets;
    model->actions = chooser_ == kNobody ? Labels::range(1) : game_.actions[chooser_];
    if (chooser_ != kNobody) {
      model->action = detail::Buffer(std::span(game_.choices[chooser_].actions));
    }
    detail::measure(reward.expected, reward.facts);
    model->rewards.push_back(std::move(reward));
    return Mdp(std::move(model));
  }

  double mean(std::span<const PairIndex> cells, int payee, Rounding rounding,
              detail::RewardFacts& facts) const {
    const detail::Reward& reward = game_.reward(payee);
    long double sum = 0;
    long double size = 0;
    long double total = 0;
    for (const Term& term : terms_) {
      const long double weight = term.weight;
      sum += weight * reward.expected[cells[term.cell]];
      size += weight * std::abs(reward.expected[cells[term.cell]]);
      total += weight;
    }
    const long double mean = game_.sign(payee) * sum / total + 0;
    // The weights' products count above and below the line, and half an ulp is for typed decimals.
    const long double relative = reward.facts.relative_error + 2 * game_.players() * kRoundoff +
                                 (2 * terms_.size() + 4) * kLongRoundoff;
    const long double error = relative * size / total + reward.facts.absolute_error;
    if (rounding == Rounding::kDown) return rounded_down(mean - error);
    if (rounding == Rounding::kUp) return rounded_up(mean + error);
    facts.relative_error = rounded_up(2 * relative + kRoundoff);
    const bool underflows = mean != 0 && std::abs(mean) < detail::kUnderflow;
    if (error > 2 * relative * std::abs(mean) || underflows) {
      facts.absolute_error = std::max(facts.absolute_error, rounded_up(error) + detail::kUnderflow);
    }
    return static_cast<double>(mean);
  }

 private:
  /// A joint action of those who follow their strategies.
  struct Term {
    std::int64_t cell;
    double weight;
  };

  /// Sets the terms, and calls visit(cells) for each of the chooser's actions, with the state's
  /// cells from that action's first.
  template <typename Visit>
  void for_each_choice(StateIndex state, const Visit& visit) {
    const std::span<const PairIndex> cells = game_.cells(state);
    if (cells.empty()) return;
    terms_.assign(1, {0, 1});
    std::int64_t stride = std::ssize(cells);
    std::int64_t own_stride = 0;
    for (int player = 0; player < game_.players(); ++player) {
      const std::int64_t count = count_in(game_.choices[player], state);
      stride /= count;
      if (player == chooser_) own_stride = stride;
      if (player == chooser_ || count == 1) continue;
      const auto strategy = part_in(game_.choices[player], state, strategies_[player]);
      longer_terms_.clear();
      for (const Term& term : terms_) {
        for (std::int64_t choice = 0; choice < count; ++choice) {
          if (strategy[choice] == 0) continue;
          longer_terms_.push_back({term.cell + choice * stride, term.weight * strategy[choice]});
        }
      }
      terms_.swap(longer_terms_);
    }
    most_terms_ = std::max(most_terms_, std::ssize(terms_));
    const std::int64_t count = chooser_ == kNobody ? 1 : count_in(game_.choices[chooser_], state);
    for (std::int64_t choice = 0; choice < count; ++choice)
      visit(cells.subspan(choice * own_stride));
  }

  [[nodiscard]] std::int64_t entries_of(std::span<const PairIndex> cells) const {
    std::int64_t entries = 0;
    for (const Term& term : terms_) entries += rows_.row(cells[term.cell]).length;
    return entries;
  }

  void write_row(std::span<const PairIndex> cells, detail::RowWriter& writer) {
    // Long rows are merged in a vector by state, which is quicker than sorting them.
    const bool is_long = terms_.size() > 1 && 8 * entries_of(cells) > game_.states();
    if (is_long) merged_.assign(game_.states(), 0);
    double total = 0;
    for (const Term& term : terms_) {
      total += term.weight;
      const auto weigh = [weight = term.weight](double probability) {
        return std::max(weight * probability, std::numeric_limits<double>::denorm_min());
      };
      if (const kernels::Row row = rows_.row(cells[term.cell]);
          is_long && row.length == game_.states()) {
        for (StateIndex next = 0; next < row.length; ++next)
          merged_[next] += weigh(row.probability[next]);
        continue;
      }
      rows_.for_each(cells[term.cell], [&](StateIndex next, double probability) {
        const double weight = weigh(probability);
        if (is_long) {
          merged_[next] += weight;
        } else {
          writer.add(next, weight);
        }
      });
    }
    for (StateIndex next = 0; is_long && next < game_.states(); ++next) {
      if (merged_[next] > 0) writer.add(next, merged_[next]);
    }
    writer.end_row(total);
  }

  const GameModel& game_;
  const detail::Transitions& rows_;
  const Strategies& strategies_;
  int chooser_;
  std::vector<Term> terms_;
  std::vector<Term> longer_terms_;
  std::vector<double> merged_;
  std::int64_t most_terms_ = 0;
};

}  // namespace

Mdp induced_mdp(const GameModel& game, const Strategies& strategies, int chooser, int payee,
                detail::Team& team, Rounding rounding) {
  Inducer inducer(game, strategies, chooser);
  return inducer.run(team, [&](StateIndex /*state*/, std::span<const PairIndex> cells,
                               detail::RewardFacts& facts) {
    return inducer.mean(cells, payee, rounding, facts);
  });
}

Mdp induced_chain(const GameModel& game, const Strategies& strategies,
                  std::span<const double> rewards, detail::Team& team) {
  return Inducer(game, strategies, kNobody)
      .run(team, [&](StateIndex state, std::span<const PairIndex> /*cells*/,
                     detail::RewardFacts& /*facts*/) { return rewards[state]; });
}

}  // namespace bellmanite::games
