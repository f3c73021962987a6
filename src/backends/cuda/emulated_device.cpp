// The GPU's kernels on one thread of the host. It is as unforgiving as the rules allow: memory
// starts as rubbish, copies happen as late as they may, and items run backwards.

#include <array>
#include <cstring>
#include <deque>
#include <unordered_map>
#include <vector>

#include "backends/cuda/device.hpp"

namespace bellmanite::cuda {
namespace {

/// One lane after another, added up in the order of a warp's shuffles.
struct HostLanes {
  [[nodiscard]] static bool leads() { return true; }

  template <typename Part>
  auto fold(int part_width, const Part& part) const {
    const int count = width / part_width;
    return fold_every(1, 0, count, HostLanes{part_width}, part);
  }

  /// Of the parts first, first + stride and so on.
  template <typename Part>
  static auto fold_every(int stride, int first, int count, HostLanes lanes, const Part& part)
      -> decltype(part(first, count, lanes)) {
    if (stride == count) return part(first, count, lanes);
    auto sum = fold_every(2 * stride, first, count, lanes, part);
    sum += fold_every(2 * stride, first + stride, count, lanes, part);
    return sum;
  }

  int width;
};

class EmulatedDevice final : public Device {
 public:
  explicit EmulatedDevice(std::size_t capacity) : free_(capacity) {}

  [[nodiscard]] std::string name() const override { return "emulated"; }
  [[nodiscard]] std::size_t free_bytes() const override { return free_; }

  void* allocate(std::size_t bytes) override {
    if (bytes > free_) return nullptr;
    // NaN as a double, and -1 as an integer.
    std::vector<std::byte> block(bytes, std::byte{0xff});
    void* memory = block.data();
    blocks_.emplace(memory, std::move(block));
    free_ -= bytes;
    return memory;
  }

  void release(void* memory) noexcept override {
    finish_copies(queued_);
    free_ += blocks_.extract(memory).mapped().size();
  }

 private:
  struct Copy {
    void* to;
    const void* from;
    std::size_t bytes;
  };

  void launch(const Kernel& kernel, std::int64_t count, int lanes, void* result) override {
    finish_copies(queued_);
    std::visit(
        [&]<typename One>(const One& one) {
          auto& total = *static_cast<typename One::Result*>(result);
          for (std::int64_t item = count - 1; item >= 0; --item) one(item, HostLanes{lanes}, total);
        },
        kernel);
  }

  [[nodiscard]] std::size_t slot_bytes() const override { return slots_[0].size(); }

  std::byte* await_slot(int slot) override {
    finish_copies(queued_on_slot_[slot]);
    return slots_[slot].data();
  }

  void queue_upload(int slot, void* to, std::size_t bytes) override {
    copies_.push_back({to, slots_[slot].data(), bytes});
    queued_on_slot_[slot] = ++queued_;
  }

  void queue_download(int slot, const void* from, std::size_t bytes) override {
    copies_.push_back({slots_[slot].data(), from, bytes});
    queued_on_slot_[slot] = ++queued_;
  }

  /// The first so many of all that were ever queued.
  void finish_copies(std::size_t count) {
    for (; queued_ - copies_.size() < count; copies_.pop_front()) {
      std::memcpy(copies_.front().to, copies_.front().from, copies_.front().bytes);
    }
  }

  std::size_t free_;
  std::unordered_map<void*, std::vector<std::byte>> blocks_;
  /// Small and odd, so that small models take many turns, which end inside a number.
  std::array<std::array<std::byte, 1001>, kSlots> slots_{};
  std::deque<Copy> copies_;
  std::size_t queued_ = 0;
  std::array<std::size_t, kSlots> queued_on_slot_{};
};

}  // namespace

std::unique_ptr<Device> open_emulated_device(std::size_t capacity) {
  return std::make_unique<EmulatedDevice>(capacity);
}

}  // namespace bellmanite::cuda
