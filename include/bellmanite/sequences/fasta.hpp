#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bellmanite::sequences {

struct FastaRecord {
  std::string name;         ///< The header's first word.
  std::string description;  ///< The rest of the header.
  std::string sequence;     ///< In upper case, without blanks.
};

/// The records of a FASTA text, in linear time. Lines may be wrapped, blank, or comments after ';',
/// and end in LF, CRLF or CR. A sequence holds letters, '*', '-' and '.'. Anything else is an
/// InputError that names the line. A `Cancellation` can stop it.
std::vector<FastaRecord> parse_fasta(std::string_view text);

}  // namespace bellmanite::sequences
