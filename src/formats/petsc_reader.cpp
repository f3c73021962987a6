// PETSc's binary matrices. They are big-endian, with integers of 4 or 8 bytes, and only the file's
// size tells how wide the values are.

#include <bit>
#include <cstring>

#include "base/buffer.hpp"
#include "base/refuse.hpp"
#include "bellmanite/formats.hpp"

namespace bellmanite {
namespace {

using detail::refuse;
using detail::result_vector;

template <typename T>
T big_endian(const char* bytes) {
  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t> bits = 0;
  std::memcpy(&bits, bytes, sizeof(T));
  if constexpr (std::endian::native == std::endian::little) {
    bits = sizeof(T) == 4 ? __builtin_bswap32(bits) : __builtin_bswap64(bits);
  }
  return std::bit_cast<T>(bits);
}

class Matrix {
 public:
  explicit Matrix(const File& file) : file_(file) {
    constexpr std::int64_t kMatrixTag = 1211216;
    const std::int64_t size = std::ssize(file.content);
    if (size >= 4 && integer(0) == 0) integer_bytes_ = 8;
    if (size < 4 * integer_bytes_ || integer(0) != kMatrixTag) {
      refuse("{}: this is not a PETSc binary matrix", file.name);
    }
    rows = integer(1);
    columns = integer(2);
    entries = integer(3);
    if (rows < 1 || columns < 1 || columns > INT32_MAX || entries < -1) {
      refuse("{}: a matrix cannot have {} rows, {} columns and {} entries", file.name, rows,
             columns, entries);
    }
    is_dense_ = entries == -1;
    if (rows > (is_dense_ ? size / columns : size) || entries > size) refuse_size();
    if (is_dense_) entries = rows * columns;
    values_ = integer_bytes_ * (4 + (is_dense_ ? 0 : rows + entries));
    is_single_ = size == values_ + 4 * entries;
    if (entries > 0 && size == values_ + 16 * entries) {
      refuse("{}: its values are complex, or of quadruple precision", file.name);
    }
    if (!is_single_ && size != values_ + 8 * entries) refuse_size();
  }

  [[nodiscard]] std::vector<std::int64_t> row_starts() const {
    std::vector<std::int64_t> starts = result_vector<std::int64_t>(rows + 1);
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t length = is_dense_ ? columns : integer(4 + row);
      if (length < 0 || length > entries - starts[row]) refuse_lengths();
      starts[row + 1] = starts[row] + length;
    }
    if (starts.back() != entries) refuse_lengths();
    return starts;
  }
  [[nodiscard]] std::int32_t column(std::int64_t entry) const {
    const std::int64_t found = is_dense_ ? entry % columns : integer(4 + rows + entry);
    if (found < 0 || found >= columns) {
      refuse("{}: entry {} is in column {}, of {}", file_.name, entry, found, columns);
    }
    return static_cast<std::int32_t>(found);
  }
  [[nodiscard]] double value(std::int64_t entry) const {
    const char* values = file_.content.data() + values_;
    return is_single_ ? big_endian<float>(values + 4 * entry)
                      : big_endian<double>(values + 8 * entry);
  }

  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;

 private:
  [[nodiscard]] std::int64_t integer(std::int64_t at) const {
    const char* bytes = file_.content.data() + at * integer_bytes_;
    return integer_bytes_ == 4 ? big_endian<std::int32_t>(bytes) : big_endian<std::int64_t>(bytes);
  }
  [[noreturn]] void refuse_size() const {
    refuse("{}: {} bytes do not fit its counts of {} rows and {} entries; is it cut short?",
           file_.name, file_.content.size(), rows, entries);
  }
  [[noreturn]] void refuse_lengths() const {
    refuse("{}: the rows' lengths do not add up to its {} entries", file_.name, entries);
  }

  const File& file_;
  std::int64_t integer_bytes_ = 4;
  /// Where the values begin.
  std::int64_t values_ = 0;
  bool is_dense_ = false;
  bool is_single_ = false;
};

}  // namespace

ModelFile read_petsc(const File& transitions, const File& rewards) {
  const Matrix moves(transitions);
  const Matrix pay(rewards);
  const std::int64_t actions = moves.rows / moves.columns;
  if (moves.rows % moves.columns != 0 || pay.rows != moves.columns || pay.columns != actions) {
    refuse(
        "{} is {} by {} and {} is {} by {}, but they must be states * actions by states, and "
        "states by actions",
        transitions.name, moves.rows, moves.columns, rewards.name, pay.rows, pay.columns);
  }
  ModelFile model;
  model.num_states = moves.columns;
  ModelArrays& out = model.arrays;
  out.row_starts = moves.row_starts();
  out.next_states = result_vector<StateIndex>(moves.entries);
  out.probabilities = result_vector<double>(moves.entries);
  for (std::int64_t entry = 0; entry < moves.entries; ++entry) {
    out.next_states[entry] = moves.column(entry);
    out.probabilities[entry] = moves.value(entry);
  }
  out.states = result_vector<StateIndex>(moves.rows);
  out.actions = result_vector<ActionIndex>(moves.rows);
  out.rewards.push_back({"reward", RewardOn::kPair, result_vector<double>(moves.rows)});
  const std::vector<std::int64_t> starts = pay.row_starts();
  for (StateIndex state = 0; state < model.num_states; ++state) {
    for (ActionIndex action = 0; action < actions; ++action) {
      out.states[state * actions + action] = state;
      out.actions[state * actions + action] = action;
    }
    for (std::int64_t entry = starts[state]; entry < starts[state + 1]; ++entry) {
      out.rewards[0].values[state * actions + pay.column(entry)] += pay.value(entry);
    }
  }
  return model;
}

}  // namespace bellmanite
