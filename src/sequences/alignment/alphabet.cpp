#include "sequences/alignment/alphabet.hpp"

#include "base/refuse.hpp"
#include "sequences/alignment/kernels/kernels.hpp"

namespace bellmanite::sequences::alignment {

using detail::refuse;

std::string quoted(char character) {
  if (character >= ' ' && character <= '~') return {'\'', character, '\''};
  return "the byte " + std::to_string(static_cast<std::uint8_t>(character));
}

Alphabet::Alphabet(std::string_view letters) : letters_(letters) {
  if (letters.empty() || letters.size() > kPadding) {
    refuse("there are {} letters; there must be from 1 to {}", letters.size(), int{kPadding});
  }
  codes_.fill(kUnknown);
  for (std::size_t code = 0; code < letters.size(); ++code) {
    const char letter = letters[code];
    if (letter <= ' ' || letter > '~' || letter == '-') {
      refuse("{} cannot be a letter", quoted(letter));
    }
    if (has(letter)) refuse("the letter {} occurs twice", quoted(letter));
    set_code(letter, static_cast<std::uint8_t>(code));
  }
}

void Alphabet::set_code(char letter, std::uint8_t code) {
  const char upper = upper_case(letter);
  codes_[upper] = code;
  if (upper >= 'A' && upper <= 'Z') codes_[upper - 'A' + 'a'] = code;
}

void Alphabet::add_synonym(char letter, char known) { set_code(letter, code_of(known)); }

std::uint32_t Alphabet::encode(std::string_view sequence, const char* name,
                               std::uint8_t* codes) const {
  std::uint64_t seen = 0;
#pragma GCC unroll 4
  for (const char letter : sequence) {
    const std::uint8_t code = code_of(letter);
    *codes++ = code;
    seen |= std::uint64_t{1} << code;
  }
  if (seen >> kUnknown != 0) refuse_letter_of(sequence, name);
  return static_cast<std::uint32_t>(seen);
}

void Alphabet::check_all(std::span<const std::string_view> sequences, const char* name) const {
  std::string_view before;
  for (std::size_t index = 0; index < sequences.size(); ++index) {
    const std::string_view sequence = sequences[index];
    // Many reads may each be paired with the same genome.
    if (sequence.data() == before.data() && sequence.size() == before.size()) continue;
    before = sequence;
    unsigned seen = 0;
#pragma GCC unroll 4
    for (const char letter : sequence) seen |= code_of(letter);
    if (seen >= kUnknown) refuse_letter_of(sequence, name + (" " + std::to_string(index)));
  }
}

void Alphabet::refuse_letter_of(std::string_view sequence, std::string_view name) const {
  std::size_t position = 0;
  while (has(sequence[position])) ++position;
  const char found = sequence[position];
  refuse("{} has {} at position {}, which is none of the letters {}{}", name, quoted(found),
         position, letters_, found == '-' ? "; remove the gaps first" : "");
}

}  // namespace bellmanite::sequences::alignment
