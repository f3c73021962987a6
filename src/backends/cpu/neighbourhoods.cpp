#include "backends/cpu/neighbourhoods.hpp"

#include <algorithm>
#include <unordered_map>

#include "strategy.hpp"

namespace bellmanite::detail {
namespace {

/// Sixteen bits for each pair of a state: its shape, and the place of its first offset.
using KindKey = __uint128_t;
constexpr std::int64_t kMostPairsOfKind = 8;
constexpr std::size_t kMostOffsets = 15;
constexpr std::size_t kMostShapesOfKinds = 1 << 12;

struct KindHash {
  std::size_t operator()(KindKey key) const {
    return static_cast<std::size_t>(key) + 0x9e3779b97f4a7c15 * static_cast<std::size_t>(key >> 64);
  }
};

}  // namespace

std::size_t Neighbourhoods::place_of(StateIndex offset) {
  const std::size_t place = std::ranges::find(offsets_, offset) - offsets_.begin();
  if (place == offsets_.size()) offsets_.push_back(offset);
  return place;
}

std::optional<Neighbourhoods> Neighbourhoods::find(const Model& model, Context& context) {
  const Transitions& rows = model.transitions;
  if (rows.starts.size() > std::int64_t{kMostShapesOfKinds}) return std::nullopt;
  Neighbourhoods found(model, context);
  found.kinds_ = Buffer<std::uint16_t>(model.num_states());
  std::unordered_map<KindKey, std::uint16_t, KindHash> kinds;
  std::vector<StateIndex> examples;
  for (StateIndex state = 0; state < model.num_states(); ++state) {
    if (model.num_pairs(state) > kMostPairsOfKind) return std::nullopt;
    const PairIndex first = model.first_pair[state];
    const PairIndex end = model.first_pair[state + 1];
    KindKey key = 0;
    for (PairIndex pair = first; pair < end; ++pair) {
      key = key << 16 | std::size_t{rows.shape[pair]} << 4 |
            (found.place_of(rows.base[pair] - state) + 1);
    }
    const auto [kind, is_new] = kinds.try_emplace(key, examples.size());
    found.kinds_[state] = kind->second;
    context.monitor.count_work(end - first + 1);
    if (!is_new) continue;
    examples.push_back(state);
    for (PairIndex pair = first; pair < end; ++pair) {
      rows.for_each(pair, [&](StateIndex next, double) { found.place_of(next - state); });
    }
    if (end - first > kAbreast) found.groups_ = 2;
    if (found.offsets_.size() > kMostOffsets ||
        !strategy::worth_neighbourhoods(
            std::ssize(examples),
            static_cast<double>(found.groups_ * kAbreast * found.offsets_.size()),
            static_cast<double>(rows.num_entries) / model.num_states())) {
      return std::nullopt;
    }
  }
  found.fill_matrices(examples);
  return found;
}

void Neighbourhoods::fill_matrices(std::span<const StateIndex> examples) {
  probabilities_.resize(examples.size() * groups_ * offsets_.size() * kAbreast);
  for (std::size_t kind = 0; kind < examples.size(); ++kind) {
    const StateIndex state = examples[kind];
    for (std::int64_t choice = 0; choice < model_->num_pairs(state); ++choice) {
      const std::size_t group = kind * groups_ + choice / kAbreast;
      model_->transitions.for_each(
          model_->first_pair[state] + choice, [&](StateIndex next, double probability) {
            const std::size_t column = group * offsets_.size() + place_of(next - state);
            probabilities_[column * kAbreast + choice % kAbreast] += probability;
          });
    }
  }
}

void Neighbourhoods::expect(std::span<const double> values, StateIndex begin, StateIndex end,
                            double* out) const {
  using Two = double __attribute__((vector_size(16), aligned(8)));
  const PairIndex* first = model_->first_pair.data();
  const auto expect_one_by_one = [&](StateIndex from, StateIndex until) {
    kernels_->expect_range(model_->transitions.rows(), values.data(), first[from],
                           first[until] - first[from], out + (first[from] - first[begin]));
  };
  // Near the two ends, some offsets lead out of the model.
  const auto [lowest, highest] = std::ranges::minmax(offsets_);
  const StateIndex from = std::clamp(-lowest, begin, end);
  const StateIndex until = std::clamp(model_->num_states() - std::max(highest, 0), from, end);
  expect_one_by_one(begin, from);
  const std::span<const StateIndex> offsets = offsets_;
  const auto* const matrices = reinterpret_cast<const Two*>(probabilities_.data());
  const std::size_t size = 2 * groups_ * offsets.size();
  double* to = out + (first[from] - first[begin]);
  for (StateIndex state = from; state < until; ++state) {
    const Two* column = matrices + size * kinds_[state];
    const double* around = values.data() + state;
    const std::int64_t count = first[state + 1] - first[state];
    for (std::int64_t choice = 0; choice < count; choice += kAbreast) {
      // Terms of 0 add no rounding.
      Two low{};
      Two high{};
      for (const StateIndex offset : offsets) {
        low += column[0] * around[offset];
        high += column[1] * around[offset];
        column += 2;
      }
      *reinterpret_cast<Two*>(to + choice) = low;
      *reinterpret_cast<Two*>(to + choice + 2) = high;
    }
    to += count;
  }
  expect_one_by_one(until, end);
}

}  // namespace bellmanite::detail
