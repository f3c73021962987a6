#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/team.hpp"

namespace bellmanite::detail {

/// Large blocks come in huge pages, since faulting in small ones costs more than most solves.
void* allocate(std::size_t bytes);
void release(void* memory, std::size_t bytes) noexcept;
void prefer_huge_pages(void* memory, std::size_t bytes);

/// Faults pages in.
void populate(void* memory, std::size_t bytes, Team& team);

/// Refuses work that needs more than the machine's memory, before the system kills the process.
void require_memory(double bytes, const char* purpose);

/// An array of fixed size that starts uninitialised, so that threads can be the first to touch it.
template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::int64_t size) : data_(static_cast<T*>(allocate(bytes(size)))), size_(size) {}
  Buffer(std::int64_t size, T value) : Buffer(size) {
    std::uninitialized_fill_n(data_, size, value);
  }
  explicit Buffer(std::span<const T> values) : Buffer(std::ssize(values)) {
    std::uninitialized_copy(values.begin(), values.end(), data_);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() { release(data_, bytes(size_)); }

  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  /// Makes room for `size` elements. The contents are lost if it has to grow.
  void make_room(std::int64_t size) {
    if (size <= size_) return;
    *this = {};
    *this = Buffer(size);
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] T* begin() { return data_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] T* end() { return data_ + size_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  T& operator[](std::int64_t index) { return data_[index]; }
  const T& operator[](std::int64_t index) const { return data_[index]; }

 private:
  static std::size_t bytes(std::int64_t size) { return static_cast<std::size_t>(size) * sizeof(T); }

  T* data_ = nullptr;
  std::int64_t size_ = 0;
};

/// A zeroed vector for handing to the user, in huge pages if it is large. For gigabytes that takes
/// seconds, so a team may share the faults, and keep it open to cancelling.
template <typename T>
std::vector<T> result_vector(std::int64_t size, Team* team = nullptr) {
  constexpr std::int64_t kAtATime = 1 << 20;
  std::vector<T> result;
  result.reserve(size);
  prefer_huge_pages(result.data(), size * sizeof(T));
  if (team != nullptr) populate(result.data(), size * sizeof(T), *team);
  while (std::ssize(result) < size) {
    if (team != nullptr) team->count_work(kAtATime);
    result.resize(std::min<std::int64_t>(size, std::ssize(result) + kAtATime));
  }
  return result;
}

}  // namespace bellmanite::detail
