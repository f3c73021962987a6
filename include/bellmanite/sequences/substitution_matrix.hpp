#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bellmanite::sequences {

/// The score of each letter of a query against each letter of a target.
struct SubstitutionMatrix {
  /// At most 31 printable ASCII characters other than '-'. Their case makes no difference.
  std::string letters;
  /// Row by row. The query's letter picks the row.
  std::vector<double> scores;
};

/// BLOSUM62 (Henikoff and Henikoff, 1992), in half bits, with B, Z, X and *.
SubstitutionMatrix blosum62();

/// NCBI's format: comments after '#', a line of letters, and a row of scores for each, which may
/// start with its letter. An InputError names the line.
SubstitutionMatrix parse_substitution_matrix(std::string_view text);

}  // namespace bellmanite::sequences
