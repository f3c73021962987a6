#pragma once

// All that the GPU's operator asks of a device. cuda_device.cu has it in CUDA, and
// emulated_device.cpp on the host, so that everything above it can be tested anywhere.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>

#include "backends/cuda/row_kernels.hpp"
#include "backends/cuda/stage_kernels.hpp"
#include "backends/cuda/vector_kernels.hpp"

namespace bellmanite::detail {
class Team;
}

namespace bellmanite::cuda {

using Kernel = std::variant<ExpectPairs, BackUp, BackUpPastLoops, FollowChoices, Combine, Compare,
                            BackUpPolicy, SweepResidual, Survey, Multiply, Advance, CopyValues,
                            RunStage, ChooseAction, FollowAction, FinishBackup>;

/// A queue of copies and kernels, which run in their order while the host goes on.
class Device {
 public:
  /// Copies go through pinned host memory, in halves, so that one is filled while the other is
  /// sent.
  static constexpr int kSlots = 2;

  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;
  /// Null if there is no room.
  virtual void* allocate(std::size_t bytes) = 0;
  /// Waits for the queue first.
  virtual void release(void* memory) noexcept = 0;

  /// Runs a kernel on the items below `count`, with `lanes` on each. It waits only for a result.
  template <typename One>
  typename One::Result run(const One& kernel, std::int64_t count, int lanes = 1) {
    typename One::Result result;
    if (count > 0) launch(kernel, count, lanes, &result);
    return result;
  }

  /// `from` is free again on return.
  void upload(void* to, std::span<const std::byte> from, detail::Team& team);
  void download(std::span<std::byte> to, const void* from, detail::Team& team);

  /// Refuses, with the sizes, what would not fit.
  void require_room(double bytes, double states, double transitions) const;
  [[noreturn]] void refuse_allocation(std::size_t bytes) const;

 protected:
  /// `result` is the kernel's Result.
  virtual void launch(const Kernel& kernel, std::int64_t count, int lanes, void* result) = 0;

  [[nodiscard]] virtual std::size_t slot_bytes() const = 0;
  /// Waits for the last copy that was queued on a slot.
  virtual std::byte* await_slot(int slot) = 0;
  virtual void queue_upload(int slot, void* to, std::size_t bytes) = 0;
  virtual void queue_download(int slot, const void* from, std::size_t bytes) = 0;
};

/// Null for "cpu". Throws InputError for a device that is unknown or missing.
std::unique_ptr<Device> open_device(const std::string& name);

/// The calling thread's current GPU, unless one is named. Only in a build with CUDA.
std::unique_ptr<Device> open_cuda_device(std::optional<int> ordinal);
std::unique_ptr<Device> open_emulated_device(std::size_t capacity = SIZE_MAX);

/// An array in a device's memory.
template <typename T>
class Array {
 public:
  Array() = default;
  Array(Device& device, std::int64_t size) {
    if (size == 0) return;
    const std::size_t bytes = static_cast<std::size_t>(size) * sizeof(T);
    data_ = {static_cast<T*>(device.allocate(bytes)), Release{&device}};
    if (!data_) device.refuse_allocation(bytes);
  }
  Array(Device& device, std::span<const T> values, detail::Team& team)
      : Array(device, std::ssize(values)) {
    device.upload(data(), std::as_bytes(values), team);
  }

  /// Not for the host to read.
  [[nodiscard]] T* data() const { return data_.get(); }

 private:
  struct Release {
    Device* device;
    void operator()(T* memory) const { device->release(memory); }
  };

  std::unique_ptr<T, Release> data_;
};

}  // namespace bellmanite::cuda
