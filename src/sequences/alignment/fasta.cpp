#include "bellmanite/sequences/fasta.hpp"

#include "base/cancellation.hpp"
#include "base/monitor.hpp"
#include "base/refuse.hpp"
#include "sequences/alignment/alphabet.hpp"
#include "sequences/alignment/text_lines.hpp"

namespace bellmanite::sequences {
namespace {

bool is_residue(char letter) {
  return (letter >= 'A' && letter <= 'Z') || letter == '*' || letter == '-' || letter == '.';
}

void append_residues(std::int64_t number, std::string_view line, std::string& sequence) {
  const std::size_t start = sequence.size();
  sequence += line;
  std::uint8_t others = 0;
  char* const added = sequence.data() + start;
  for (std::size_t at = 0; at < line.size(); ++at) {
    added[at] = alignment::upper_case(added[at]);
    others |= static_cast<std::uint8_t>(added[at] < 'A' || added[at] > 'Z');
  }
  if (others == 0) return;
  sequence.resize(start);
  for (const char character : line) {
    if (alignment::is_blank(character)) continue;
    sequence += alignment::upper_case(character);
    if (!is_residue(sequence.back())) {
      detail::refuse("line {}: {} cannot be in a sequence{}", number, alignment::quoted(character),
                     character == '>' ? "; a header must start its line" : "");
    }
  }
}

}  // namespace

std::vector<FastaRecord> parse_fasta(std::string_view text) {
  std::vector<FastaRecord> records;
  detail::Monitor* const monitor = detail::cancelling_monitor();
  alignment::for_each_line(text, [&](std::int64_t number, std::string_view line) {
    if (monitor != nullptr) monitor->count_work(std::ssize(line));
    if (line.front() == ';') return;
    if (line.front() == '>') {
      line = alignment::trimmed(line.substr(1));
      const std::string_view name = alignment::take_word(line);
      records.push_back({std::string(name), std::string(line), {}});
    } else if (records.empty()) {
      detail::refuse("line {}: expected a FASTA header, which starts with '>'{}", number,
                     line.front() == '@' ? "; this looks like FASTQ" : "");
    } else {
      append_residues(number, line, records.back().sequence);
    }
  });
  return records;
}

}  // namespace bellmanite::sequences
