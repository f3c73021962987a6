#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "bellmanite/learn/agent.hpp"
#include "learn/internal.hpp"

namespace bellmanite::learn::detail {

/// Writes a checkpoint or reads one, so that each part lists its contents once for both. Whatever
/// is read is checked, since it may come from any file.
class Archive {
 public:
  static Archive into(Checkpoint& checkpoint) { return {&checkpoint, nullptr}; }
  static Archive from(const Checkpoint& checkpoint) { return {nullptr, &checkpoint}; }

  [[nodiscard]] bool reading() const { return read_ != nullptr; }

  static void require(bool holds) {
    if (!holds) refuse("the checkpoint is damaged, or is not of this method and environment");
  }

  void any_number(double& value) {
    if (!reading()) return written_->numbers.push_back(value);
    require(numbers_read_ < read_->numbers.size());
    value = read_->numbers[numbers_read_++];
  }
  void number(double& value) {
    any_number(value);
    require(!reading() || std::isfinite(value));
  }
  void numbers(std::span<double> values) {
    for (double& value : values) number(value);
  }

  /// From `low` up to, and without, `end`.
  template <typename Integer>
  void integer(Integer& value, std::int64_t low, std::int64_t end) {
    auto wide = static_cast<std::int64_t>(value);
    any_integer(wide);
    require(!reading() || (wide >= low && wide < end));
    value = static_cast<Integer>(wide);
  }
  void count(std::int64_t& value) { integer(value, 0, std::int64_t{1} << 61); }
  void flag(bool& value) { integer(value, 0, 2); }
  void random(Random& stream) {
    auto position = std::bit_cast<std::int64_t>(stream.position);
    any_integer(position);
    stream.position = std::bit_cast<std::uint64_t>(position);
  }
  /// The length of a list, whose elements are to follow.
  template <typename T>
  void length(std::vector<T>& list) {
    std::size_t size = list.size();
    integer(size, 0, reading() ? std::ssize(read_->numbers) + std::ssize(read_->integers) : 0);
    list.resize(size);
  }
  /// Plain data as it lies in memory, for the caller to check.
  template <typename T>
  void bytes(std::span<T> values) {
    auto* raw = reinterpret_cast<std::uint8_t*>(values.data());
    if (!reading()) {
      written_->bytes.insert(written_->bytes.end(), raw, raw + values.size_bytes());
      return;
    }
    require(values.size_bytes() <= read_->bytes.size() - bytes_read_);
    std::copy_n(read_->bytes.data() + bytes_read_, values.size_bytes(), raw);
    bytes_read_ += values.size_bytes();
  }
  /// Bytes of any number.
  void blob(std::vector<std::uint8_t>& data) {
    std::size_t size = data.size();
    integer(size, 0, reading() ? std::ssize(read_->bytes) + 1 : 0);
    data.resize(size);
    bytes(std::span(data));
  }
  /// A size that the reader must have too.
  void same(std::int64_t expected, std::string_view what) {
    std::int64_t found = expected;
    any_integer(found);
    if (found != expected) {
      refuse("the checkpoint is of {} {}, and here there are {}", found, what, expected);
    }
  }

  /// Whether it is being read, and nothing is left.
  [[nodiscard]] bool exhausted() const {
    return reading() && numbers_read_ == read_->numbers.size() &&
           integers_read_ == read_->integers.size() && bytes_read_ == read_->bytes.size();
  }
  void finish() const { require(exhausted()); }

 private:
  Archive(Checkpoint* written, const Checkpoint* read) : written_(written), read_(read) {}

  void any_integer(std::int64_t& value) {
    if (!reading()) return written_->integers.push_back(value);
    require(integers_read_ < read_->integers.size());
    value = read_->integers[integers_read_++];
  }

  Checkpoint* written_;
  const Checkpoint* read_;
  std::size_t numbers_read_ = 0;
  std::size_t integers_read_ = 0;
  std::size_t bytes_read_ = 0;
};

}  // namespace bellmanite::learn::detail
