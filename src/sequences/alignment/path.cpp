#include "sequences/alignment/path.hpp"

#include <charconv>

#include "sequences/alignment/alphabet.hpp"

namespace bellmanite::sequences::alignment {
namespace {

/// Run lengths, of which none is longer than two characters for each operation.
std::string cigar_of(std::string_view operations) {
  std::string cigar(2 * operations.size(), 0);
  char* out = cigar.data();
  for (std::size_t start = 0, end = 0; start < operations.size(); start = end) {
    while (end < operations.size() && operations[end] == operations[start]) ++end;
    out = std::to_chars(out, out + end - start, end - start).ptr;
    *out++ = operations[start];
  }
  return {cigar.data(), out};
}

}  // namespace

Alignment Path::spell(std::string_view query, std::string_view target, double score) const {
  const std::int64_t length = length_;
  Alignment result{.score = score,
                   .query_start = row_,
                   .query_end = row_,
                   .target_start = column_,
                   .target_end = column_,
                   .cigar = {},
                   .aligned_query = std::string(length, '-'),
                   .aligned_target = std::string(length, '-')};
  std::string operations(moves_.rend() - length, moves_.rend());
  char* const upper = result.aligned_query.data();
  char* const lower = result.aligned_target.data();
  char* const operation = operations.data();
  std::int64_t row = row_;
  std::int64_t column = column_;
  for (std::int64_t at = 0; at < length; ++at) {
    const auto move = static_cast<Move>(operation[at]);
    if (move != Move::kHorizontal) upper[at] = query[row++];
    if (move != Move::kVertical) lower[at] = target[column++];
  }
  for (std::int64_t at = 0; at < length; ++at) {
    const char paired = upper_case(upper[at]) == upper_case(lower[at]) ? '=' : 'X';
    operation[at] = operation[at] == static_cast<char>(Move::kDiagonal) ? paired : operation[at];
  }
  result.query_end = row;
  result.target_end = column;
  result.cigar = cigar_of(operations);
  return result;
}

}  // namespace bellmanite::sequences::alignment
