// The passes over a table's label columns that NumPy and Arrow have no quick kernel for.

#include "table_columns.hpp"

#include <nanobind/nanobind.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include "arrays.hpp"

namespace bellmanite::python {
namespace {

using namespace nb::literals;

template <class T>
using Writable = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

constexpr std::uint64_t kEachByte = 0x0101'0101'0101'0101;
constexpr std::int64_t kWord = sizeof(std::uint64_t);

/// The number that the first `length` characters of `word` spell, or -1 unless it prints the same.
std::int32_t plain_number(std::uint64_t word, std::int64_t length) {
  static_assert(std::endian::native == std::endian::little);
  word ^= '0' * kEachByte;
  const bool leading_zero = length > 1 && (word & 0xFF) == 0;
  word <<= 8 * (kWord - length);
  if (leading_zero || ((word | (word + 6 * kEachByte)) & (0xF0 * kEachByte)) != 0) return -1;
  // Neighbours merge into pairs of digits, then into fours, then into all eight.
  word = (word * 10 + (word >> 8)) & 0x00FF'00FF'00FF'00FF;
  word = (word * 100 + (word >> 16)) & 0x0000'FFFF'0000'FFFF;
  return static_cast<std::int32_t>((word * 10'000 + (word >> 32)) & 0xFFFF'FFFF);
}

bool parse_plain_numbers(std::span<const std::int32_t> offsets, std::span<const std::uint8_t> text,
                         std::span<std::int32_t> numbers) {
  if (offsets.size() != numbers.size() + 1) return false;
  for (std::size_t cell = 0; cell < numbers.size(); ++cell) {
    const std::int64_t begin = offsets[cell];
    const std::int64_t length = offsets[cell + 1] - begin;
    if (begin < 0 || length < 1 || length > kWord || begin + length > std::ssize(text)) {
      return false;
    }
    std::uint64_t word = 0;
    if (begin + kWord <= std::ssize(text)) {
      std::memcpy(&word, &text[begin], kWord);
    } else {
      std::memcpy(&word, &text[begin], length);
    }
    const std::int32_t number = plain_number(word, length);
    if (number < 0) return false;
    numbers[cell] = number;
  }
  return true;
}

void mark_present(std::span<const std::int32_t> numbers, std::span<bool> present) {
  for (const std::int32_t number : numbers) {
    if (number >= 0 && number < std::ssize(present)) present[number] = true;
  }
}

}  // namespace

void bind_table_columns(nb::module_& module) {
  module.def(
      "parse_plain_numbers",
      [](const Input<std::int32_t>& offsets, const Input<std::uint8_t>& text,
         const Writable<std::int32_t>& numbers) {
        return parse_plain_numbers(span_of(offsets), span_of(text),
                                   {numbers.data(), numbers.size()});
      },
      "offsets"_a, "text"_a, "numbers"_a.noconvert(), nb::call_guard<nb::gil_scoped_release>());
  module.def(
      "mark_present",
      [](const Input<std::int32_t>& numbers, const Writable<bool>& present) {
        mark_present(span_of(numbers), {present.data(), present.size()});
      },
      "numbers"_a, "present"_a.noconvert(), nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace bellmanite::python
