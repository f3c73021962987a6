#include "economics/mixed_chain.hpp"

#include <algorithm>
#include <vector>

#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

constexpr double kNegligibleWeight = 1e-14;

/// The rows of a run of states.
struct Piece {
  std::vector<StateIndex> next;
  std::vector<double> probability;
};

/// `sums` has a 0 for each state, before and after.
void append_row(const Model& model, StateIndex state, std::span<const double> weights,
                std::span<double> sums, Piece& piece) {
  const std::int64_t first = std::ssize(piece.next);
  double total = 0;
  for (PairIndex pair = model.first_pair[state]; pair < model.first_pair[state + 1]; ++pair) {
    const double weight = weights[pair];
    if (weight < kNegligibleWeight) continue;
    total += weight;
    model.transitions.for_each(pair, [&](StateIndex next, double probability) {
      if (sums[next] == 0) piece.next.push_back(next);
      sums[next] += std::max(weight * probability, std::numeric_limits<double>::min());
    });
  }
  const auto row = std::span(piece.next).subspan(first);
  if (!std::ranges::is_sorted(row)) std::ranges::sort(row);
  for (const StateIndex next : row) {
    piece.probability.push_back(std::exchange(sums[next], 0) / total);
  }
}

}  // namespace

Transitions mixed_rows(const Model& model, std::span<const double> weights, Team& team) {
  const std::int64_t size = model.num_states();
  const std::int64_t grain = std::max<std::int64_t>(
      1, strategy::kEntriesInTask * size / (size + model.transitions.num_entries));
  std::vector<Piece> pieces((size + grain - 1) / grain);
  std::vector<std::vector<double>> sums(team.size());
  Buffer<std::int64_t> starts(size + 1);
  team.run(std::ssize(pieces), [&](std::int64_t index, int thread) {
    sums[thread].resize(size);
    Piece piece;
    for (std::int64_t state = index * grain; state < std::min(size, (index + 1) * grain); ++state) {
      starts[state] = std::ssize(piece.next);
      append_row(model, static_cast<StateIndex>(state), weights, sums[thread], piece);
    }
    pieces[index] = std::move(piece);
  });

  std::vector<std::int64_t> offsets{0};
  for (const Piece& piece : pieces) offsets.push_back(offsets.back() + std::ssize(piece.next));
  starts[size] = offsets.back();
  Transitions rows;
  rows.own_next = Buffer<StateIndex>(offsets.back());
  rows.own_probability = Buffer<double>(offsets.back());
  team.split(size, grain, [&](std::int64_t begin, std::int64_t end) {
    const std::int64_t offset = offsets[begin / grain];
    for (std::int64_t state = begin; state < end; ++state) starts[state] += offset;
    std::ranges::copy(pieces[begin / grain].next, rows.own_next.data() + offset);
    std::ranges::copy(pieces[begin / grain].probability, rows.own_probability.data() + offset);
  });
  rows.num_states = model.num_states();
  rows.num_rows = size;
  rows.num_entries = offsets.back();
  for (std::int64_t state = 0; state < size; ++state) {
    rows.longest_row = std::max(rows.longest_row, starts[state + 1] - starts[state]);
  }
  rows.starts = std::move(starts);
  rows.next = rows.own_next.data();
  rows.probability = rows.own_probability.data();
  return rows;
}

}  // namespace bellmanite::detail
