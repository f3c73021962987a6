#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/buffer.hpp"
#include "base/team.hpp"
#include "bellmanite/sampler.hpp"
#include "model/model.hpp"

namespace bellmanite::detail {

/// 64 random bits as one of 0..count-1, and what is left of their randomness.
struct SplitBits {
  SplitBits(std::uint64_t bits, std::uint64_t count) {
    const __uint128_t product = static_cast<__uint128_t>(bits) * count;
    index = static_cast<std::int64_t>(product >> 64);
    rest = static_cast<std::uint64_t>(product);
  }

  std::int64_t index;
  std::uint64_t rest;
};

/// One column of an alias table: two outcomes, the second taken from `threshold` up.
struct AliasColumn {
  std::uint64_t threshold;
  std::array<StateIndex, 2> next_state;
  std::array<double, 2> reward;

  [[nodiscard]] Sample pick(std::uint64_t bits) const {
    const bool side = bits >= threshold;
    // The next state is waited for, and masking is quicker than a load that depends on the side.
    const StateIndex swap = (next_state[0] ^ next_state[1]) & -static_cast<StateIndex>(side);
    return {next_state[0] ^ swap, reward[side]};
  }
};

/// Walker's alias tables for a model: each draw takes 64 random bits and constant time, without a
/// branch that depends on them. The tables take 32 bytes for each transition, and no longer read
/// the model. Safe to use from many threads.
class AliasTables {
 public:
  /// `start` weighs each state as a start. Empty means the model's start distribution, or without
  /// one, each state that has actions alike. `even` gives all pairs as many columns as the widest
  /// has, if that takes little more memory.
  AliasTables(const Model& model, const Reward& reward, Team& team,
              std::span<const double> start = {}, bool even = false);

  [[nodiscard]] Sample outcome(PairIndex pair, std::uint64_t bits) const {
    return draw(starts_[pair], starts_[pair + 1], bits);
  }
  [[nodiscard]] StateIndex start(std::uint64_t bits) const {
    return draw(starts_[starts_.size() - 1], columns_.size(), bits).next_state;
  }
  [[nodiscard]] std::span<const AliasColumn> columns(PairIndex pair) const {
    return {columns_.data() + starts_[pair], columns_.data() + starts_[pair + 1]};
  }
  /// The columns of every pair if they are even, and otherwise 0.
  [[nodiscard]] std::int64_t width() const { return width_; }

 private:
  [[nodiscard]] Sample draw(std::int64_t begin, std::int64_t end, std::uint64_t bits) const {
    const SplitBits split(bits, end - begin);
    return columns_[begin + split.index].pick(split.rest);
  }

  std::int64_t width_ = 0;
  Buffer<std::int64_t> starts_;
  /// Those of each pair, and then those of the start distribution.
  Buffer<AliasColumn> columns_;
};

}  // namespace bellmanite::detail
