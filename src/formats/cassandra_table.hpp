#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.hpp"

namespace bellmanite::detail {

/// Cassandra's T, O or R, by action, row, column and layer. It keeps the statements as they are, as
/// a wildcard can stand for billions of cells. The last statement to touch a cell sets it.
class CassandraTable {
 public:
  using Cell = std::array<std::int32_t, 4>;
  static constexpr std::int32_t kAll = -1;

  enum class Fill : std::uint8_t { kConstant, kIdentity, kStart, kListed };
  struct Statement {
    Cell cell{kAll, kAll, kAll, kAll};
    Fill fill = Fill::kConstant;
    /// How many indices it names. What is listed runs over the others.
    std::uint8_t named = 0;
    double constant = 0;
    /// Its place among the statements, and that of its first number among the listed.
    std::int64_t order = 0;
    std::int64_t first_listed = 0;
  };
  struct Entry {
    std::int32_t column;
    std::int64_t order;
    double value;
  };

  explicit CassandraTable(const Cell& table_sizes) : sizes(table_sizes) {}

  /// What a statement lists is to be appended to `listed` right after it.
  void add(Statement statement);
  /// Once all statements are in. `start` is what Fill::kStart stands for.
  void finish(std::span<const double> start);

  /// How many entries `row` has to look at.
  [[nodiscard]] std::int64_t work(std::int32_t action, std::int32_t row) const;
  /// The entries that are not 0, by column, in a table of one layer.
  void row(std::int32_t action, std::int32_t row, std::vector<Entry>& entries) const;
  [[nodiscard]] double at(const Cell& cell) const;
  /// Whether any statement tells columns apart, or layers.
  [[nodiscard]] bool varies_along(int axis) const { return varies_[axis]; }

  Cell sizes;
  std::vector<double> listed;

 private:
  using Group = std::span<const Statement>;

  [[nodiscard]] std::int64_t key(std::int32_t action, std::int32_t row) const {
    return (std::int64_t{row} + 1) * (std::int64_t{sizes[0]} + 1) + action + 1;
  }
  /// The statements that can touch a row, each group by column and layer.
  [[nodiscard]] std::array<Group, 4> groups(std::int32_t action, std::int32_t row) const;
  [[nodiscard]] static const Statement* last_for_whole_row(const std::array<Group, 4>& groups);
  [[nodiscard]] double value(const Statement& statement, const Cell& cell) const;

  std::vector<Statement> statements_;
  std::vector<std::int64_t> first_of_key_;
  std::vector<Entry> start_;
  std::array<bool, 4> varies_{};
};

}  // namespace bellmanite::detail
