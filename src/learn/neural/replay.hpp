#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "learn/archive.hpp"

namespace bellmanite::learn::detail {

/// The latest observations, in a ring. Each is kept once: a transition only points at the one that
/// it led to, which is newer and so outlasts it.
class Replay {
 public:
  /// Counts the observations from the first that was ever added.
  using Serial = std::int64_t;
  /// In place of a next observation.
  static constexpr std::int32_t kTerminal = -1;

  /// From a slot, through one or more transitions.
  struct Path {
    ActionIndex action;
    double reward;
    /// Of the value at `end`.
    double discount;
    std::int32_t end;
  };

  /// `actions` is that of the environment; each slot has a mask only if it is `masked`.
  Replay(std::int32_t capacity, std::int64_t frame_bytes, ActionIndex actions, bool masked,
         bool prioritized);

  /// Copies a frame in, in place of the oldest. An empty mask allows everything.
  Serial add(const std::uint8_t* frame, std::span<const std::uint8_t> mask);
  /// Says that the action after the last frame is not the policy's own.
  void mark_random() { slots_[(added_ - 1) % slots_.size()].at_random = 1; }
  /// Makes a transition, unless its start has been dropped. `to` may be kTerminal.
  void link(Serial from, ActionIndex action, double reward, double discount, Serial to);

  [[nodiscard]] Serial added() const { return added_; }
  [[nodiscard]] std::int32_t size() const { return std::min<Serial>(added_, slots_.size()); }
  [[nodiscard]] bool has_transitions() const { return transitions_ > 0; }
  [[nodiscard]] const std::uint8_t* frame(std::int32_t slot) const {
    return bytes_.data() + slot * stride_;
  }
  [[nodiscard]] std::span<const std::uint8_t> mask(std::int32_t slot) const {
    return {frame(slot) + frame_bytes_, frame(slot) + stride_};
  }

  /// The slot of a transition: any, or one in proportion to its priority.
  std::int32_t draw(Random& random) const;
  /// At most so many transitions, and fewer at the episode's end or before a random action.
  [[nodiscard]] Path follow(std::int32_t slot, std::int32_t most) const;
  [[nodiscard]] double priority(std::int32_t slot) const { return tree_[slots_.size() + slot]; }
  /// New transitions get the largest so far.
  void set_priority(std::int32_t slot, double priority);

  void transfer(Archive& archive);

 private:
  static constexpr std::int32_t kUnlinked = -2;
  struct Slot {
    float reward;
    float discount;
    ActionIndex action;
    std::int32_t next;
    std::int32_t at_random;
  };

  std::int64_t frame_bytes_;
  std::int64_t stride_;
  ActionIndex actions_;
  Buffer<std::uint8_t> bytes_;
  Buffer<Slot> slots_;
  Serial added_ = 0;
  std::int32_t transitions_ = 0;
  /// Empty, or the priorities after their sums: node i is that of 2 i and 2 i + 1.
  std::vector<double> tree_;
  double largest_priority_ = 1;
};

}  // namespace bellmanite::learn::detail
