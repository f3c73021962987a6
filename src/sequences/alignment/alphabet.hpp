#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace bellmanite::sequences::alignment {

inline char upper_case(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

/// A character as a message shows it.
std::string quoted(char character);

/// Codes letters by their position, whatever their case.
class Alphabet {
 public:
  explicit Alphabet(std::string_view letters);

  [[nodiscard]] int size() const { return static_cast<int>(letters_.size()); }
  [[nodiscard]] bool has(char letter) const { return code_of(letter) != kUnknown; }
  [[nodiscard]] std::uint8_t code_of(char letter) const {
    return codes_[static_cast<std::uint8_t>(letter)];
  }
  void add_synonym(char letter, char known);

  /// Returns a bit for each code that occurs. `name` is for the message about an unknown letter.
  std::uint32_t encode(std::string_view sequence, const char* name, std::uint8_t* codes) const;
  /// Refuses the first unknown letter. `name` is what one of the sequences is called.
  void check_all(std::span<const std::string_view> sequences, const char* name) const;

 private:
  static constexpr std::uint8_t kUnknown = 32;

  void set_code(char letter, std::uint8_t code);
  [[noreturn]] void refuse_letter_of(std::string_view sequence, std::string_view name) const;

  std::string letters_;
  std::array<std::uint8_t, 256> codes_{};
};

}  // namespace bellmanite::sequences::alignment
