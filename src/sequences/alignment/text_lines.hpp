#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/refuse.hpp"

namespace bellmanite::sequences::alignment {

inline bool is_blank(char character) { return character == ' ' || character == '\t'; }

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes the first word of a trimmed text, and the blanks after it.
inline std::string_view take_word(std::string_view& text) {
  const std::string_view word(text.begin(), std::ranges::find_if(text, is_blank));
  text = trimmed(text.substr(word.size()));
  return word;
}

/// Calls visit(number, line) for each line that is not blank, trimmed. Lines end in LF, CRLF or CR.
template <class Visit>
void for_each_line(std::string_view text, const Visit& visit) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.substr(0, 64).find('\0') != std::string_view::npos) {
    detail::refuse(
        "it is not plain text; save UTF-16 as UTF-8, and give a compressed file its ending");
  }
  for (std::int64_t number = 1; !text.empty(); ++number) {
    // Joining files leaves their marks in the middle.
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    const std::string_view line(text.begin(), std::ranges::find_if(text, [](char character) {
                                  return character == '\n' || character == '\r';
                                }));
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<std::size_t>(text.size(), text.starts_with("\r\n") ? 2 : 1));
    if (const std::string_view content = trimmed(line); !content.empty()) visit(number, content);
  }
}

}  // namespace bellmanite::sequences::alignment
