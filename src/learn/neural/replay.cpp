#include "learn/neural/replay.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace bellmanite::learn::detail {

Replay::Replay(std::int32_t capacity, std::int64_t frame_bytes, ActionIndex actions, bool masked,
               bool prioritized)
    : frame_bytes_(frame_bytes), stride_(frame_bytes + (masked ? actions : 0)), actions_(actions) {
  require_memory(capacity * (static_cast<double>(stride_) + 36), "the replay buffer");
  bytes_ = Buffer<std::uint8_t>(capacity * stride_);
  slots_ = Buffer<Slot>(capacity);
  tree_.resize(prioritized ? 2 * slots_.size() : 0);
}

Replay::Serial Replay::add(const std::uint8_t* frame, std::span<const std::uint8_t> mask) {
  const auto slot = static_cast<std::int32_t>(added_ % slots_.size());
  if (slot < size() && slots_[slot].next != kUnlinked) {
    --transitions_;
    set_priority(slot, 0);
  }
  slots_[slot] = {0, 0, 0, kUnlinked, 0};
  std::uint8_t* flags = std::copy_n(frame, frame_bytes_, bytes_.data() + slot * stride_);
  for (std::int64_t action = 0; action < stride_ - frame_bytes_; ++action) {
    flags[action] = mask.empty() ? 1 : mask[action];
  }
  return added_++;
}

void Replay::link(Serial from, ActionIndex action, double reward, double discount, Serial to) {
  if (!(std::abs(reward) <= std::numeric_limits<float>::max())) {
    refuse("the environment gave a reward of {}, which a network cannot take", reward);
  }
  const auto slot = static_cast<std::int32_t>(from % slots_.size());
  if (from + slots_.size() < added_ || slots_[slot].next != kUnlinked) return;
  slots_[slot] = {static_cast<float>(reward), static_cast<float>(discount), action,
                  to == kTerminal ? kTerminal : static_cast<std::int32_t>(to % slots_.size()),
                  slots_[slot].at_random};
  ++transitions_;
  set_priority(slot, largest_priority_);
}

std::int32_t Replay::draw(Random& random) const {
  while (tree_.empty()) {
    const std::int32_t slot = random.below(size());
    if (slots_[slot].next != kUnlinked) return slot;
  }
  double rest = random.uniform() * tree_[1];
  std::int64_t node = 1;
  while (node < slots_.size()) {
    node *= 2;
    // Rounding must not lead into a part that has nothing.
    if (rest >= tree_[node] && tree_[node + 1] > 0) rest -= tree_[node++];
  }
  return static_cast<std::int32_t>(node - slots_.size());
}

Replay::Path Replay::follow(std::int32_t slot, std::int32_t most) const {
  Path path{slots_[slot].action, 0, 1, slot};
  for (; most > 0 && path.end != kTerminal && slots_[path.end].next != kUnlinked; --most) {
    const Slot& step = slots_[path.end];
    if (step.at_random != 0 && path.end != slot) break;
    path.reward += path.discount * step.reward;
    path.discount *= step.discount;
    path.end = step.next;
  }
  return path;
}

void Replay::set_priority(std::int32_t slot, double priority) {
  if (tree_.empty()) return;
  largest_priority_ = std::max(largest_priority_, priority);
  std::int64_t node = slots_.size() + slot;
  tree_[node] = priority;
  for (node /= 2; node > 0; node /= 2) tree_[node] = tree_[2 * node] + tree_[2 * node + 1];
}

void Replay::transfer(Archive& archive) {
  archive.same(slots_.size(), "slots of replay");
  archive.same(stride_, "bytes for each observation");
  archive.count(added_);
  archive.number(largest_priority_);
  Archive::require(largest_priority_ >= 1);
  archive.bytes(std::span(bytes_.data(), size() * stride_));
  archive.bytes(std::span(slots_.data(), size()));
  transitions_ = 0;
  for (std::int32_t slot = 0; slot < size(); ++slot) {
    const auto [reward, discount, action, next, at_random] = slots_[slot];
    Archive::require(std::isfinite(reward) && discount >= 0 && discount <= 1 && action >= 0 &&
                     action < actions_ && next >= kUnlinked && next < size());
    if (next == kUnlinked) continue;
    ++transitions_;
    if (tree_.empty()) continue;
    double kept = priority(slot);
    archive.number(kept);
    Archive::require(kept > 0);
    if (archive.reading()) set_priority(slot, kept);
  }
}

}  // namespace bellmanite::learn::detail
