#include "learn/q_table.hpp"

namespace bellmanite::learn::detail {

PairIndex QTable::checked_size(const Pairs& pairs) {
  if (pairs.num_states() == 0) {
    refuse(
        "a tabular method needs numbered states, and this environment's observations are not; use "
        "a linear method, such as linear_sarsa");
  }
  if (pairs.size() > std::numeric_limits<std::int32_t>::max()) {
    refuse("a table holds at most 2^31 - 1 state-action pairs, not {}", pairs.size());
  }
  require_memory(static_cast<double>((sizeof(QCell) + sizeof(double)) * pairs.size() +
                                     sizeof(QRow) * pairs.num_states()),
                 "a table of action values");
  return pairs.size();
}

QTable::QTable(const Pairs& pairs, std::span<const double> initial, Random& random)
    : pairs_(pairs), rows_(pairs.num_states()), cells_(pairs.size(), QCell{}) {
  for (StateIndex state = 0; state < pairs.num_states(); ++state) {
    const auto first = static_cast<std::int32_t>(pairs.first(state));
    const auto end = static_cast<std::int32_t>(pairs.first(state + 1));
    rows_[state] = {0, cells_.data() + first, 0, first, pairs.ends_in(state) ? 0 : end - first};
    if (rows_[state].count == 0) continue;
    for (PairIndex pair = first; pair < end; ++pair) cells_[pair].q = initial[pair];
    rescan(rows_[state], random);
  }
}

void QTable::shift(double by, Random& random) {
  for (QRow& each : rows_) {
    if (each.count == 0) continue;
    for (PairIndex pair = each.first; pair < each.first + each.count; ++pair) cells_[pair].q += by;
    rescan(each, random);
  }
}

std::vector<double> QTable::values() const {
  std::vector<double> found(cells_.size());
  std::ranges::transform(cells_, found.begin(), &QCell::q);
  return found;
}

void QTable::transfer(Archive& archive) {
  for (QCell& each : cells_) {
    archive.number(each.q);
    archive.number(each.visits);
    Archive::require(each.visits >= 0);
  }
  Random unused(0);
  for (QRow& each : rows_) {
    PairIndex drawn = pair_of(*each.greedy);
    archive.integer(drawn, 0, cells_.size() + 1);
    if (!archive.reading() || each.count == 0) continue;
    rescan(each, unused);
    const bool is_own = drawn >= each.first && drawn < each.first + each.count;
    if (is_own && pairs_.available(drawn) && cells_[drawn].q == each.value) {
      each.greedy = &cells_[drawn];
    }
  }
}

void QTable::transfer(Archive& archive, Choice& choice) {
  StateIndex state = archive.reading() ? 0 : state_of(*choice.row);
  PairIndex pair = archive.reading() ? 0 : pair_of(*choice.cell);
  archive.integer(state, 0, rows_.size());
  archive.integer(pair, rows_[state].first, rows_[state].first + rows_[state].count);
  choice = this->choice(state, pair);
}

}  // namespace bellmanite::learn::detail
