#pragma once

#include <numeric>
#include <vector>

#include "learn/q_table.hpp"

namespace bellmanite::learn::detail {

/// Picks exploring actions that lead to what has been tried least, however far off that is. Random
/// actions take exponentially long to get through a chain that works against them.
///
/// It is Q-learning of its own, undiscounted and from 0, in which each step costs 1. So
/// whatever is tried sinks, and the rest draws it on. It knows no ends: after an
/// episode comes the start of the next.
class Explorer {
 public:
  Explorer(const Pairs& pairs, std::size_t copies, Random& random)
      : table_(pairs, std::vector<double>(QTable::checked_size(pairs)), random), last_(copies) {}

  /// To be called in each state that a copy acts in. Replaces the choice in `values` with the
  /// chance `epsilon`.
  [[gnu::always_inline]] void steer(std::size_t copy, QTable& values, Choice& choice,
                                    Context& context) {
    const StateIndex state = values.state_of(*choice.row);
    QRow& row = table_.row(state);
    Choice& last = last_[copy];
    if (last.cell != nullptr) {
      table_.set(last, std::midpoint(last.cell->q, row.value - 1), context.random);
    }
    const double draw = context.random.uniform();
    last = {};
    if (draw >= context.epsilon) return;
    // Some are at random, so that a way that only seems to lead on cannot starve the others.
    constexpr double kRandomShare = 0.25;
    last = {&row, draw < kRandomShare * context.epsilon ? table_.any_of(row, context.random)
                                                        : row.greedy};
    choice.cell = &values.cell(table_.pair_of(*last.cell));
  }

  void remask(StateIndex state, Random& random) { table_.rescan(table_.row(state), random); }

  void transfer(Archive& archive) {
    table_.transfer(archive);
    bool explored = last_[0].cell != nullptr;
    archive.flag(explored);
    if (explored) table_.transfer(archive, last_[0]);
  }

 private:
  QTable table_;
  /// Each copy's last step, if it explored.
  std::vector<Choice> last_;
};

}  // namespace bellmanite::learn::detail
