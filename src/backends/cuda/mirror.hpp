#pragma once

#include <span>

#include "backends/cuda/device.hpp"

namespace bellmanite::cuda {

/// An array on a device, and a note of whether it or its twin on the host is up to date. It is
/// copied only when the other side asks for it.
template <typename T>
class Mirror {
 public:
  Mirror(Device& device, std::int64_t size, detail::Team& team)
      : device_(&device), team_(&team), array_(device, size) {}

  [[nodiscard]] bool is_on_device() const { return on_device_; }
  [[nodiscard]] bool is_on_host() const { return on_host_; }

  T* read_on_device(std::span<const T> twin) {
    if (!on_device_) device_->upload(array_.data(), std::as_bytes(twin), *team_);
    on_device_ = true;
    return array_.data();
  }
  T* change_on_device(std::span<const T> twin) {
    read_on_device(twin);
    return replace_on_device();
  }
  T* replace_on_device() {
    on_device_ = true;
    on_host_ = false;
    return array_.data();
  }

  std::span<T> read_on_host(std::span<T> twin) {
    if (!on_host_) device_->download(std::as_writable_bytes(twin), array_.data(), *team_);
    on_host_ = true;
    return twin;
  }
  std::span<T> change_on_host(std::span<T> twin) {
    read_on_host(twin);
    replace_on_host();
    return twin;
  }
  void replace_on_host() {
    on_host_ = true;
    on_device_ = false;
  }

  /// One element, from wherever it is.
  T at(std::span<const T> twin, std::int64_t index) {
    if (on_host_) return twin[index];
    T found{};
    device_->download(std::as_writable_bytes(std::span(&found, 1)), array_.data() + index, *team_);
    return found;
  }

 private:
  Device* device_;
  detail::Team* team_;
  Array<T> array_;
  bool on_host_ = true;
  bool on_device_ = false;
};

}  // namespace bellmanite::cuda
