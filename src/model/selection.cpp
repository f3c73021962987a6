#include "model/selection.hpp"

#include <numeric>
#include <ranges>

#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

bool copies_rows(const Transitions& from) {
  return !from.shaped() && strategy::worth_gathering(from.mean_length());
}

std::int64_t length_of(const Transitions& from, PairIndex row) {
  return row == kEmptyRow ? 0 : from.row_ends()[row] - from.starts[row];
}

/// Each of these returns the number of entries.
std::int64_t select_shapes(const Transitions& from, std::span<const PairIndex> which, Team& team,
                           Transitions& out) {
  if (!out.shaped()) {
    out.starts = Buffer<std::int64_t>(std::span<const std::int64_t>(from.starts));
    out.bases_of_shape = from.bases_of_shape;
    out.short_shapes = from.short_shapes;
    out.shape = Buffer<std::uint16_t>(std::ssize(which));
    out.base = Buffer<StateIndex>(std::ssize(which));
  }
  const auto empty_shape = static_cast<std::uint16_t>(from.bases_of_shape.size());
  return team.sum(std::ssize(which), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    std::int64_t entries = 0;
    for (std::int64_t i = begin; i < end; ++i) {
      const std::uint16_t shape = which[i] == kEmptyRow ? empty_shape : from.shape[which[i]];
      out.shape[i] = shape;
      out.base[i] = which[i] == kEmptyRow ? 0 : from.base[which[i]];
      entries += from.starts[shape + 1] - from.starts[shape];
    }
    return entries;
  });
}

std::int64_t point_at_rows(const Transitions& from, std::span<const PairIndex> which, Team& team,
                           Transitions& out) {
  out.starts.make_room(std::ssize(which));
  out.ends.make_room(std::ssize(which));
  return team.sum(std::ssize(which), kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    std::int64_t entries = 0;
    for (std::int64_t i = begin; i < end; ++i) {
      out.starts[i] = which[i] == kEmptyRow ? 0 : from.starts[which[i]];
      out.ends[i] = out.starts[i] + length_of(from, which[i]);
      entries += out.ends[i] - out.starts[i];
    }
    return entries;
  });
}

/// Copies the rows for these positions to where `out` has room for them.
template <typename Positions>
void copy_rows(const Transitions& from, std::span<const PairIndex> which,
               const Positions& positions, Team& team, Transitions& out) {
  team.split(std::ssize(positions), from.grain(), [&](std::int64_t begin, std::int64_t end) {
    constexpr std::int64_t kAhead = 16;
    for (std::int64_t i = begin; i < end; ++i) {
      if (i + kAhead < end && which[positions[i + kAhead]] != kEmptyRow) {
        from.prefetch(which[positions[i + kAhead]]);
      }
      const std::int64_t position = positions[i];
      if (which[position] == kEmptyRow) continue;
      const kernels::Row row = from.stored_row(which[position], 0);
      std::copy_n(row.next, row.length, &out.own_next[out.starts[position]]);
      std::copy_n(row.probability, row.length, &out.own_probability[out.starts[position]]);
    }
  });
}

void gather_rows(const Transitions& from, std::span<const PairIndex> which, Team& team,
                 Transitions& out) {
  std::int64_t start = 0;
  for (std::int64_t i = 0; i < out.num_rows; ++i) {
    const std::int64_t length = out.ends[i] - out.starts[i];
    out.starts[i] = start;
    out.ends[i] = start += length;
  }
  out.own_entries_used = start;
  if (start > out.own_next.size()) {
    // Room for the rows that outgrow their places.
    out.own_next.make_room(start + start / 16);
    out.own_probability.make_room(out.own_next.size());
  }
  copy_rows(from, which, std::views::iota(0, static_cast<std::int32_t>(out.num_rows)), team, out);
  out.next = out.own_next.data();
  out.probability = out.own_probability.data();
}

}  // namespace

void select_rows(const Transitions& from, std::span<const PairIndex> which, Team& team,
                 Transitions& out) {
  out.num_states = from.num_states;
  out.num_rows = std::ssize(which);
  out.longest_row = from.longest_row;
  out.smallest_probability = from.smallest_probability;
  out.relative_error = from.relative_error;
  out.next = from.next;
  out.probability = from.probability;
  out.num_entries =
      from.shaped() ? select_shapes(from, which, team, out) : point_at_rows(from, which, team, out);
  if (copies_rows(from) && out.num_rows <= INT32_MAX) gather_rows(from, which, team, out);
}

void reselect_rows(const Transitions& from, std::span<const PairIndex> before,
                   std::span<const PairIndex> which, Team& team, Transitions& out) {
  if (out.own_next.empty()) return select_rows(from, which, team, out);
  std::vector<std::int64_t> changed;
  for (std::int64_t i = 0; i < std::ssize(which); ++i) {
    if (which[i] != before[i]) changed.push_back(i);
  }
  for (const std::int64_t i : changed) {
    const std::int64_t length = length_of(from, which[i]);
    out.num_entries += length - (out.ends[i] - out.starts[i]);
    if (length > out.ends[i] - out.starts[i]) {
      out.starts[i] = out.own_entries_used;
      out.own_entries_used += length;
    }
    out.ends[i] = out.starts[i] + length;
    if (out.own_entries_used > out.own_next.size()) return select_rows(from, which, team, out);
  }
  copy_rows(from, which, changed, team, out);
}

}  // namespace bellmanite::detail
