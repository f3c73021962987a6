#pragma once

#include <cstdint>
#include <memory>

#include "base/buffer.hpp"
#include "sequences/alignment/kernels/kernels.hpp"

namespace bellmanite::sequences::alignment {

/// Uninitialised room for vectors. A short pair allocates nothing. Others use the heap, which keeps
/// its pages between calls: faulting in those of a new Buffer takes longer than filling them.
class Scratch {
 public:
  /// The contents are lost if it has to grow.
  std::uint8_t* room_for(std::int64_t bytes) {
    if (bytes <= kOwnBytes) return aligned(own_);
    if (bytes > size_) {
      heap_ = std::make_unique_for_overwrite<std::uint8_t[]>(bytes + kWidestVector);
      size_ = bytes;
      detail::prefer_huge_pages(heap_.get(), bytes);
    }
    return aligned(heap_.get());
  }

  Edge* edges(std::int64_t count) {
    return reinterpret_cast<Edge*>(room_for(count * std::int64_t{sizeof(Edge)}));
  }

 private:
  static constexpr std::int64_t kOwnBytes = 6 << 10;

  static std::uint8_t* aligned(std::uint8_t* memory) {
    return memory + -reinterpret_cast<std::uintptr_t>(memory) % kWidestVector;
  }

  std::uint8_t own_[kOwnBytes + kWidestVector];
  std::unique_ptr<std::uint8_t[]> heap_;
  std::int64_t size_ = 0;
};

}  // namespace bellmanite::sequences::alignment
