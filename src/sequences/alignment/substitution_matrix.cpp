#include "bellmanite/sequences/substitution_matrix.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "base/refuse.hpp"
#include "sequences/alignment/alphabet.hpp"
#include "sequences/alignment/text_lines.hpp"

namespace bellmanite::sequences {
namespace {

std::string matrix_letters(std::int64_t number, std::string_view line) {
  std::string letters;
  while (!line.empty()) {
    const std::string_view word = alignment::take_word(line);
    if (word.size() != 1) {
      detail::refuse("line {}: expected the matrix's letters, with blanks between them", number);
    }
    letters += alignment::upper_case(word.front());
  }
  static_cast<void>(alignment::Alphabet(letters));  // Refuses those that cannot be aligned.
  return letters;
}

void read_matrix_row(std::int64_t number, std::string_view line, std::size_t size, double* scores) {
  for (std::size_t column = 0; column < size; ++column) {
    if (line.empty()) detail::refuse("line {}: expected {} scores, not {}", number, size, column);
    std::string_view word = alignment::take_word(line);
    if (word.starts_with('+')) word.remove_prefix(1);
    const auto parsed = std::from_chars(word.data(), word.data() + word.size(), scores[column]);
    if (parsed.ec != std::errc() || parsed.ptr != word.data() + word.size() ||
        !std::isfinite(scores[column])) {
      detail::refuse("line {}: score {} is not a finite number", number, column + 1);
    }
  }
  if (!line.empty()) detail::refuse("line {}: there are more than {} scores", number, size);
}

}  // namespace

SubstitutionMatrix blosum62() {
  // clang-format off
  static constexpr std::int8_t kLowerTriangle[] = {
       4,  // A
      -1, 5,  // R
      -2, 0, 6,  // N
      -2,-2, 1, 6,  // D
       0,-3,-3,-3, 9,  // C
      -1, 1, 0, 0,-3, 5,  // Q
      -1, 0, 0, 2,-4, 2, 5,  // E
       0,-2, 0,-1,-3,-2,-2, 6,  // G
      -2, 0, 1,-1,-3, 0, 0,-2, 8,  // H
      -1,-3,-3,-3,-1,-3,-3,-4,-3, 4,  // I
      -1,-2,-3,-4,-1,-2,-3,-4,-3, 2, 4,  // L
      -1, 2, 0,-1,-3, 1, 1,-2,-1,-3,-2, 5,  // K
      -1,-1,-2,-3,-1, 0,-2,-3,-2, 1, 2,-1, 5,  // M
      -2,-3,-3,-3,-2,-3,-3,-3,-1, 0, 0,-3, 0, 6,  // F
      -1,-2,-2,-1,-3,-1,-1,-2,-2,-3,-3,-1,-2,-4, 7,  // P
       1,-1, 1, 0,-1, 0, 0, 0,-1,-2,-2, 0,-1,-2,-1, 4,  // S
       0,-1, 0,-1,-1,-1,-1,-2,-2,-1,-1,-1,-1,-2,-1, 1, 5,  // T
      -3,-3,-4,-4,-2,-2,-3,-2,-2,-3,-2,-3,-1, 1,-4,-3,-2,11,  // W
      -2,-2,-2,-3,-2,-1,-2,-3, 2,-1,-1,-2,-1, 3,-3,-2,-2, 2, 7,  // Y
       0,-3,-3,-3,-1,-2,-2,-3,-3, 3, 1,-2, 1,-1,-2,-2, 0,-3,-1, 4,  // V
      -2,-1, 3, 4,-3, 0, 1,-1, 0,-3,-4, 0,-3,-3,-2, 0,-1,-4,-3,-3, 4,  // B
      -1, 0, 0, 1,-3, 3, 4,-2, 0,-3,-3, 1,-1,-3,-1, 0,-1,-3,-2,-2, 1, 4,  // Z
       0,-1,-1,-1,-2,-1,-1,-1,-1,-1,-1,-1,-1,-1,-2, 0, 0,-2,-1,-1,-1,-1,-1,  // X
      -4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4,-4, 1,  // *
  };
  // clang-format on
  SubstitutionMatrix matrix{"ARNDCQEGHILKMFPSTWYVBZX*", {}};
  for (std::size_t row = 0; row < matrix.letters.size(); ++row) {
    for (std::size_t column = 0; column < matrix.letters.size(); ++column) {
      const auto [low, high] = std::minmax(row, column);
      const std::size_t at = high * (high + 1) / 2 + low;
      matrix.scores.push_back(kLowerTriangle[at]);
    }
  }
  return matrix;
}

SubstitutionMatrix parse_substitution_matrix(std::string_view text) {
  SubstitutionMatrix matrix;
  const std::string& letters = matrix.letters;
  std::string seen;
  alignment::for_each_line(text, [&](std::int64_t number, std::string_view line) {
    line = alignment::trimmed(line.substr(0, line.find('#')));
    if (line.empty()) return;
    if (letters.empty()) {
      matrix.letters = matrix_letters(number, line);
      matrix.scores.resize(letters.size() * letters.size());
      return;
    }
    if (seen.size() == letters.size()) {
      detail::refuse("line {}: there are more than {} rows", number, letters.size());
    }
    std::size_t words = 0;
    for (std::string_view rest = line; !rest.empty(); ++words) alignment::take_word(rest);
    std::size_t row = seen.size();
    const char first = alignment::upper_case(line.front());
    const bool starts_number = std::string_view("+-.0123456789").find(first) != std::string::npos;
    if (!starts_number || (words > letters.size() && letters.find(first) != std::string::npos)) {
      row = alignment::take_word(line).size() == 1 ? letters.find(first) : std::string::npos;
    }
    if (row == std::string::npos) {
      detail::refuse("line {}: the row's name is none of the letters {}", number, letters);
    }
    if (seen.find(letters[row]) != std::string::npos) {
      detail::refuse("line {}: a second row for {}", number, letters[row]);
    }
    seen += letters[row];
    read_matrix_row(number, line, letters.size(), &matrix.scores[row * letters.size()]);
  });
  if (letters.empty()) detail::refuse("there is no matrix in it");
  for (const char letter : letters) {
    if (seen.find(letter) == std::string::npos) detail::refuse("there is no row for {}", letter);
  }
  return matrix;
}

}  // namespace bellmanite::sequences
