// The passes over a table's label columns that NumPy and Arrow have no quick kernel for.

#include "table_columns.hpp"

#include <nanobind/nanobind.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

void find_first_rows(std::span<const std::int32_t> codes, std::span<std::int64_t> first_rows) {
  std::int64_t missing = std::ssize(first_rows);
  std::ranges::fill(first_rows, -1);
  for (std::int64_t row = 0; row < std::ssize(codes) && missing > 0; ++row) {
    const std::int32_t code = codes[row];
    if (code < 0 || code >= std::ssize(first_rows) || first_rows[code] >= 0) continue;
    first_rows[code] = row;
    --missing;
  }
}

/// Numbers texts by first appearance. Unlike Arrow's dictionaries, it goes on from piece to piece.
class TextCoder {
 public:
  /// False if the offsets do not fit the text, or the distinct texts outgrow 32-bit offsets.
  bool encode(std::span<const std::int32_t> offsets, std::span<const std::uint8_t> text,
              std::span<std::int32_t> codes) {
    if (offsets.size() != codes.size() + 1 || offsets.front() < 0 ||
        offsets.back() > std::ssize(text) || !std::ranges::is_sorted(offsets) ||
        text_.size() + text.size() > INT32_MAX) {
      return false;
    }
    const auto cell = [&](std::size_t row) {
      return std::string_view(reinterpret_cast<const char*>(text.data()) + offsets[row],
                              offsets[row + 1] - offsets[row]);
    };
    // Hashing a batch first lets the waits for its slots overlap.
    std::array<Key, 32> keys;
    for (std::size_t first = 0; first < codes.size(); first += keys.size()) {
      const std::size_t end = std::min(codes.size(), first + keys.size());
      if (2 * (starts_.size() + keys.size()) > slots_.size()) grow();
      for (std::size_t row = first; row < end; ++row) {
        keys[row - first] = Key::of(cell(row), std::ssize(text) - offsets[row]);
        __builtin_prefetch(&slots_[keys[row - first].hash() & (slots_.size() - 1)]);
      }
      for (std::size_t row = first; row < end; ++row) {
        codes[row] = code_of(cell(row), keys[row - first]);
      }
    }
    return true;
  }

  [[nodiscard]] const std::vector<std::int32_t>& offsets() const { return starts_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  /// A short text itself, with its length in the last byte, so that finding it takes one load and
  /// no call. A longer one has its hash here.
  struct Key {
    static constexpr std::uint64_t kLong = ~std::uint64_t{0};

    /// So many bytes are `readable` from the cell's first on.
    static Key of(std::string_view cell, std::int64_t readable) {
      if (cell.size() >= sizeof(Key)) return {std::hash<std::string_view>{}(cell), kLong};
      __uint128_t bytes = 0;
      if (readable >= 2 * kWord) {
        std::memcpy(&bytes, cell.data(), sizeof bytes);
      } else {
        std::ranges::copy(cell, reinterpret_cast<char*>(&bytes));
      }
      bytes &= (__uint128_t{1} << 8 * cell.size()) - 1;
      return {static_cast<std::uint64_t>(bytes),
              static_cast<std::uint64_t>(bytes >> 64) | cell.size() << 56};
    }
    [[nodiscard]] std::uint64_t hash() const {
      const auto mixed = [](std::uint64_t word) {
        const __uint128_t product = __uint128_t{word} * 0x9e3779b97f4a7c15;
        return static_cast<std::uint64_t>(product ^ product >> 64);
      };
      return mixed(mixed(low) + high);
    }
    friend bool operator==(const Key&, const Key&) = default;

    std::uint64_t low;
    std::uint64_t high;
  };
  struct Slot {
    Key key{};
    std::int32_t code = -1;
  };

  std::int32_t code_of(std::string_view cell, Key key) {
    for (std::size_t at = key.hash();; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.code < 0) {
        slot = {key, static_cast<std::int32_t>(starts_.size() - 1)};
        text_ += cell;
        starts_.push_back(static_cast<std::int32_t>(text_.size()));
        return slot.code;
      }
      if (slot.key != key) continue;
      if (key.high != Key::kLong) return slot.code;
      const std::int32_t start = starts_[slot.code];
      if (cell == std::string_view(text_.data() + start, starts_[slot.code + 1] - start)) {
        return slot.code;
      }
    }
  }

  void grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    for (const Slot& slot : old) {
      if (slot.code < 0) continue;
      std::size_t at = slot.key.hash();
      while (slots_[at & (slots_.size() - 1)].code >= 0) ++at;
      slots_[at & (slots_.size() - 1)] = slot;
    }
  }

  std::string text_;
  std::vector<std::int32_t> starts_{0};
  std::vector<Slot> slots_ = std::vector<Slot>(256);
};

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
  module.def(
      "find_first_rows",
      [](const Input<std::int32_t>& codes, const Writable<std::int64_t>& first_rows) {
        find_first_rows(span_of(codes), {first_rows.data(), first_rows.size()});
      },
      "codes"_a, "first_rows"_a.noconvert(), nb::call_guard<nb::gil_scoped_release>());

  nb::class_<TextCoder>(module, "TextCoder")
      .def(nb::init<>())
      .def(
          "encode",
          [](TextCoder& self, const Input<std::int32_t>& offsets, const Input<std::uint8_t>& text,
             const Writable<std::int32_t>& codes) {
            return self.encode(span_of(offsets), span_of(text), {codes.data(), codes.size()});
          },
          "offsets"_a, "text"_a, "codes"_a.noconvert(), nb::call_guard<nb::gil_scoped_release>())
      .def("offsets", [](const TextCoder& self) { return hand_over(self.offsets()); })
      .def("text",
           [](const TextCoder& self) { return nb::bytes(self.text().data(), self.text().size()); });
}

}  // namespace bellmanite::python
