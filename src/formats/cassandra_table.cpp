#include "formats/cassandra_table.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace bellmanite::detail {
namespace {

using Statement = CassandraTable::Statement;

std::pair<std::int32_t, std::int32_t> place_in_row(const Statement& statement) {
  return {statement.cell[2], statement.cell[3]};
}

const Statement* later(const Statement* a, const Statement* b) {
  return a == nullptr || (b != nullptr && b->order > a->order) ? b : a;
}

}  // namespace

void CassandraTable::add(Statement statement) {
  statement.order = std::ssize(statements_);
  statement.first_listed = std::ssize(listed);
  for (int axis = 0; axis < 4; ++axis) {
    varies_[axis] = varies_[axis] || statement.cell[axis] != kAll ||
                    (statement.fill == Fill::kListed && axis >= statement.named && sizes[axis] > 1);
  }
  if (statements_.size() == statements_.capacity()) {
    std::vector<Statement> larger;
    larger.reserve(2 * statements_.size());
    prefer_huge_pages(larger.data(), larger.capacity() * sizeof(Statement));
    larger.assign(statements_.begin(), statements_.end());
    statements_.swap(larger);
  }
  statements_.push_back(statement);
}

void CassandraTable::finish(std::span<const double> start) {
  for (std::int32_t state = 0; state < std::ssize(start); ++state) {
    if (start[state] != 0) start_.push_back({state, 0, start[state]});
  }
  // Of statements for the same cells, the last comes first, and is the only one kept.
  const auto rank = [&](const Statement& statement) {
    return std::tuple(key(statement.cell[0], statement.cell[1]), place_in_row(statement),
                      -statement.order);
  };
  if (!std::ranges::is_sorted(statements_, {}, rank)) std::ranges::sort(statements_, {}, rank);
  const auto repeated = std::ranges::unique(statements_, {}, &Statement::cell);
  statements_.erase(repeated.begin(), repeated.end());
  first_of_key_ = result_vector<std::int64_t>(key(kAll, sizes[1]) + 1);
  for (const Statement& statement : statements_) {
    ++first_of_key_[key(statement.cell[0], statement.cell[1]) + 1];
  }
  std::partial_sum(first_of_key_.begin(), first_of_key_.end(), first_of_key_.begin());
}

std::array<CassandraTable::Group, 4> CassandraTable::groups(std::int32_t action,
                                                            std::int32_t row) const {
  const auto group = [&](std::int64_t of_key) {
    return Group(statements_.data() + first_of_key_[of_key],
                 statements_.data() + first_of_key_[of_key + 1]);
  };
  return {group(key(action, row)), group(key(action, kAll)), group(key(kAll, row)),
          group(key(kAll, kAll))};
}

const Statement* CassandraTable::last_for_whole_row(const std::array<Group, 4>& groups) {
  const Statement* last = nullptr;
  for (const Group group : groups) {
    if (!group.empty() && group[0].cell[2] == kAll) last = later(last, group.data());
  }
  return last;
}

double CassandraTable::value(const Statement& statement, const Cell& cell) const {
  if (statement.fill != Fill::kListed) return statement.constant;
  std::int64_t at = 0;
  for (int axis = statement.named; axis < 4; ++axis) at = at * sizes[axis] + cell[axis];
  return listed[statement.first_listed + at];
}

std::int64_t CassandraTable::work(std::int32_t action, std::int32_t row) const {
  const std::array<Group, 4> near = groups(action, row);
  std::int64_t count = 0;
  for (const Group group : near) count += std::ssize(group);
  const Statement* whole = last_for_whole_row(near);
  if (whole == nullptr) return count;
  if (whole->fill == Fill::kStart) return count + std::ssize(start_);
  return count + (whole->fill == Fill::kListed || whole->constant != 0 ? sizes[2] : 0);
}

void CassandraTable::row(std::int32_t action, std::int32_t row, std::vector<Entry>& entries) const {
  entries.clear();
  const std::array<Group, 4> near = groups(action, row);
  const Statement* whole = last_for_whole_row(near);
  if (whole != nullptr && whole->fill == Fill::kStart) {
    entries = start_;
  } else if (whole != nullptr && whole->fill == Fill::kIdentity) {
    entries.push_back({row, 0, 1});
  } else if (whole != nullptr && (whole->fill == Fill::kListed || whole->constant != 0)) {
    for (std::int32_t column = 0; column < sizes[2]; ++column) {
      const double number = value(*whole, {action, row, column, 0});
      if (number != 0) entries.push_back({column, 0, number});
    }
  }
  for (const Group group : near) {
    for (const Statement& statement : group) {
      if (statement.cell[2] != kAll && later(whole, &statement) != whole) {
        entries.push_back({statement.cell[2], statement.order, statement.constant});
      }
    }
  }
  const auto rank = [](const Entry& entry) { return std::pair(entry.column, -entry.order); };
  if (!std::ranges::is_sorted(entries, {}, rank)) std::ranges::sort(entries, {}, rank);
  const auto repeated = std::ranges::unique(entries, {}, &Entry::column);
  entries.erase(repeated.begin(), repeated.end());
  std::erase_if(entries, [](const Entry& entry) { return entry.value == 0; });
}

double CassandraTable::at(const Cell& cell) const {
  const Statement* last = nullptr;
  for (const Group group : groups(cell[0], cell[1])) {
    for (int wild = 0; wild < 4 && !group.empty(); ++wild) {
      if (((wild & 1) == 0 && !varies_[2]) || ((wild & 2) == 0 && !varies_[3])) continue;
      const std::pair place((wild & 1) != 0 ? kAll : cell[2], (wild & 2) != 0 ? kAll : cell[3]);
      const auto found = std::ranges::lower_bound(group, place, {}, place_in_row);
      if (found != group.end() && place_in_row(*found) == place) last = later(last, &*found);
    }
  }
  return last == nullptr ? 0 : value(*last, cell);
}

}  // namespace bellmanite::detail
