#pragma once

#include <cstdint>
#include <variant>

#include "bellmanite/model_input.hpp"

namespace bellmanite::detail {

/// Reads integers of either width, for loops where a predictable branch costs nothing.
class IntegerView {
 public:
  IntegerView() = default;
  IntegerView(const Integers& integers)
      : size_(std::visit([](auto values) { return std::ssize(values); }, integers)) {
    if (const auto* narrow = std::get_if<0>(&integers)) narrow_ = narrow->data();
    if (const auto* wide = std::get_if<1>(&integers)) wide_ = wide->data();
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  std::int64_t operator[](std::int64_t index) const {
    return wide_ != nullptr ? wide_[index] : narrow_[index];
  }

 private:
  const std::int32_t* narrow_ = nullptr;
  const std::int64_t* wide_ = nullptr;
  std::int64_t size_ = 0;
};

}  // namespace bellmanite::detail
