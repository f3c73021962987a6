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
    return {next_state[side], reward[side]};
  }
};

/// Walker's alias tables for a model: each draw takes 64 random bits and constant time, without a
/// branch that depends on them. The tables take 32 bytes for each transition, and no longer read
/// the model. Safe to use from many threads.
class AliasTables {
 public:
  AliasTables(const Model& model, const Reward& reward, Team& team);

  [[nodiscard]] Sample outcome(PairIndex pair, std::uint64_t bits) const {
    return draw(starts_[pair], starts_[pair + 1], bits);
  }
  /// From the model's start distribution. Without one, each state that has actions is as likely.
  [[nodiscard]] StateIndex start(std::uint64_t bits) const {
    return draw(starts_[starts_.size() - 1], columns_.size(), bits).next_state;
  }
  [[nodiscard]] std::span<const AliasColumn> columns(PairIndex pair) const {
    return {columns_.data() + starts_[pair], columns_.data() + starts_[pair + 1]};
  }

 private:
  [[nodiscard]] Sample draw(std::int64_t begin, std::int64_t end, std::uint64_t bits) const {
    const SplitBits split(bits, end - begin);
    return columns_[begin + split.index].pick(split.rest);
  }

  Buffer<std::int64_t> starts_;
  /// Those of each pair, and then those of the start distribution.
  Buffer<AliasColumn> columns_;
};

}  // namespace bellmanite::detail
