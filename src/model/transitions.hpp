#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/team.hpp"
#include "bellmanite/model_input.hpp"
#include "kernels/kernels.hpp"

namespace bellmanite::detail {

/// Compressed sparse rows in somebody else's memory, not yet checked.
struct RawRows {
  Integers starts;
  std::span<const std::int32_t> next;
  std::span<const double> probability;
  StateIndex num_states = 0;
};

/// One row of probabilities for each pair: sorted by next state, positive, and summing to 1 but for
/// rounding. The rows are either spelled out, or each is a shape and a base; see kernels::Rows.
struct Transitions {
  /// The bases that a shape is used with.
  struct Bases {
    StateIndex low;
    StateIndex high;
  };
  /// The entries that one fingerprint covers.
  static constexpr std::int64_t kBlock = 1024;

  [[nodiscard]] bool shaped() const { return !shape.empty(); }
  [[nodiscard]] bool shared() const { return !fingerprints.empty(); }

  [[nodiscard]] const std::int64_t* row_ends() const {
    return ends.empty() ? starts.data() + 1 : ends.data();
  }
  [[nodiscard]] kernels::Rows rows() const {
    return {starts.data(),
            row_ends(),
            next,
            probability,
            shaped() ? shape.data() : nullptr,
            base.data(),
            short_shapes.empty() ? nullptr : short_shapes.data(),
            num_states};
  }
  [[nodiscard]] kernels::Row stored_row(std::int64_t stored, StateIndex row_base) const {
    return {next + starts[stored], probability + starts[stored],
            static_cast<std::int32_t>(row_ends()[stored] - starts[stored]), row_base};
  }
  [[nodiscard]] kernels::Row row(std::int64_t index) const {
    return shaped() ? stored_row(shape[index], base[index]) : stored_row(index, 0);
  }
  /// Asks for a short row that will be read soon. Unless it is inlined at once, GCC takes it for a
  /// function without effect, and drops the call.
  [[gnu::always_inline]] void prefetch(std::int64_t index) const {
    const kernels::Row coming = row(index);
    __builtin_prefetch(coming.next);
    __builtin_prefetch(coming.next + coming.length - 1);
    __builtin_prefetch(coming.probability);
    __builtin_prefetch(coming.probability + coming.length - 1);
  }
  /// Calls visit(next_state, probability) for each entry of a row.
  template <typename Visit>
  void for_each(std::int64_t index, const Visit& visit) const {
    const kernels::Row entries = row(index);
    const auto last = static_cast<std::uint32_t>(num_states - 1);
    for (std::int32_t i = 0; i < entries.length; ++i) {
      // The cap keeps a change to shared memory harmless until confirm() reports it.
      const auto state = static_cast<std::uint32_t>(entries.base + entries.next[i]);
      visit(static_cast<StateIndex>(std::min(state, last)), entries.probability[i]);
    }
  }

  /// Of the rows begin..end.
  [[nodiscard]] std::int64_t entries_in(std::int64_t begin, std::int64_t end) const {
    std::int64_t count = 0;
    for (std::int64_t index = begin; index < end; ++index) count += row(index).length;
    return count;
  }
  [[nodiscard]] double mean_length() const {
    return static_cast<double>(num_entries) /
           static_cast<double>(std::max<std::int64_t>(num_rows, 1));
  }
  /// How many rows make a task.
  [[nodiscard]] std::int64_t grain() const;
  /// The most roundings that a term of a row's sum goes through.
  [[nodiscard]] double summation_depth() const;

  // Each throws InputError if the caller has changed what the model shares with it.
  void confirm_row(std::int64_t index) const;
  void confirm_rows(std::span<const PairIndex> ascending, Team& team) const;
  void confirm(Team& team) const;

  StateIndex num_states = 0;
  std::int64_t num_rows = 0;
  std::int64_t num_entries = 0;
  std::int64_t longest_row = 0;
  double smallest_probability = 1;
  double largest_deviation = 0;
  /// Bounds the relative distance of each probability from that of the exactly normalised input.
  double relative_error = 0;

  Buffer<std::int64_t> starts;
  const std::int32_t* next = nullptr;
  const double* probability = nullptr;
  Buffer<std::int32_t> own_next;
  Buffer<double> own_probability;

  /// In a selection of rows, which need not follow one another.
  Buffer<std::int64_t> ends;
  std::int64_t own_entries_used = 0;
  /// Where the rows of a policy's chain came from, for confirm().
  const Transitions* source = nullptr;
  Buffer<PairIndex> source_rows;

  /// With shapes. The last stored row is then an empty one.
  Buffer<std::uint16_t> shape;
  Buffer<StateIndex> base;
  std::vector<Bases> bases_of_shape;
  std::vector<kernels::ShortShape> short_shapes;

  /// With shared memory.
  std::shared_ptr<const void> owner;
  std::vector<std::uint64_t> fingerprints;
};

/// Stores rows that need no tidying, or else returns nothing. It shares their memory only if there
/// is an `owner`.
std::optional<Transitions> adopt_rows(const RawRows& raw, std::shared_ptr<const void> owner,
                                      Team& team);

/// Stores rows that are known to be tidy. The buffers may have room to spare.
Transitions own_rows(Buffer<std::int64_t> starts, Buffer<std::int32_t> next,
                     Buffer<double> probability, StateIndex num_states, bool seek_shapes,
                     Team& team);

/// Copies raw.starts[begin..end], both ends included, and says whether they rise within the
/// entries.
bool copy_starts(const RawRows& raw, std::int64_t begin, std::int64_t end, std::int64_t* out);

/// The rows of `raw` that make a task.
std::int64_t grain_of(const RawRows& raw);

}  // namespace bellmanite::detail
