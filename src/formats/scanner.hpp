#pragma once

#include <charconv>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/monitor.hpp"
#include "base/refuse.hpp"
#include "base/team.hpp"
#include "bellmanite/formats.hpp"

namespace bellmanite::detail {

/// A place in a stretch of a text file. It counts lines only when it has to name one.
class Scanner {
 public:
  explicit Scanner(const File& file);

  [[nodiscard]] const char* position() const { return at_; }
  [[nodiscard]] std::string_view rest() const { return {at_, end_}; }
  [[nodiscard]] Scanner part(const char* begin, const char* end) const;
  /// Whole lines of about a megabyte each. All but the first begin with `opening`.
  [[nodiscard]] std::vector<Scanner> pieces(std::string_view opening = {}) const;

  [[nodiscard]] bool done() const { return at_ == end_; }
  /// The next character that is not blank. The text ends with a line break.
  char peek() {
    while (at_ != end_ && is_blank(*at_)) ++at_;
    return at_ == end_ ? '\n' : *at_;
  }
  bool at_line_end() { return peek() == '\n'; }
  void skip_line() {
    const void* found = done() ? nullptr : std::memchr(at_, '\n', end_ - at_);
    at_ = found == nullptr ? end_ : static_cast<const char*>(found) + 1;
  }
  /// Goes on to the next line, if this one has no more to it.
  void end_line() {
    if (!at_line_end()) expected("the end of the line");
    if (!done()) ++at_;
  }
  /// Passes over empty lines and those that begin with #. Says whether any text is left.
  bool skip_comments() {
    while (!done() && (at_line_end() || *at_ == '#')) skip_line();
    return !done();
  }

  bool take(char wanted) {
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }
  bool take(std::string_view wanted) {
    peek();
    if (!rest().starts_with(wanted)) return false;
    at_ += wanted.size();
    return true;
  }
  void require(char wanted) {
    if (!take(wanted)) expected(std::string{'\'', wanted, '\''});
  }

  /// Up to a blank, the end of the line, or one of `stops`.
  template <typename... Char>
  std::string_view word(Char... stops) {
    peek();
    const char* begin = at_;
    while (at_ != end_ && !is_blank(*at_) && *at_ != '\n' && ((*at_ != stops) && ...)) ++at_;
    return {begin, at_};
  }
  /// What follows an opening quote, which has been taken.
  std::string_view quoted();
  /// The rest of the line with its blanks, and then on to the next.
  std::string_view line();

  /// A whole number from 0. `what` is as in "a state".
  std::int64_t count(std::string_view what) {
    constexpr std::ptrdiff_t kMostDigits = 18;
    peek();
    const char* at = at_;
    std::uint64_t value = 0;
    for (; at != end_ && is_digit(*at); ++at) value = 10 * value + (*at - '0');
    if (at == at_ || at - at_ > kMostDigits || !ends_number(at)) expected(what);
    at_ = at;
    return static_cast<std::int64_t>(value);
  }
  /// One of 0..size-1. `noun` is as in "a state".
  std::int32_t index(std::string_view noun, std::int64_t size) {
    const std::int64_t value = count(noun);
    if (value >= size) fail("expected {} below {}, not {}", noun, size, value);
    return static_cast<std::int32_t>(value);
  }
  /// A decimal or a fraction.
  double number(std::string_view what) {
    peek();
    double value = 0;
    const auto [end, error] = std::from_chars(at_, end_, value);
    if (error != std::errc() || !ends_number(end)) return unusual_number(what);
    at_ = end;
    return value;
  }

  template <typename... Args>
  [[noreturn]] void fail(fmt::string_view message, Args&&... args) const {
    fail_formatted(message, fmt::make_format_args(args...));
  }
  [[noreturn]] void expected(std::string_view what) const;
  /// Refuses `kind`, as in "an interval model".
  [[noreturn]] void not_solved(std::string_view kind) const;
  /// Refuses a POMDP unless the MDP under it was asked for.
  void found_pomdp(const ReadOptions& options) const;

  static bool is_digit(char c) { return c >= '0' && c <= '9'; }

 private:
  static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
  [[nodiscard]] bool ends_number(const char* at) const {
    return at == end_ || *at == '\n' || is_blank(*at) || *at == ':' || *at == ',' || *at == ']' ||
           *at == '}' || *at == '#';
  }
  double unusual_number(std::string_view what);
  [[noreturn]] void fail_formatted(fmt::string_view message, fmt::format_args args) const;

  const File* file_;
  const char* at_;
  const char* end_;
};

/// The threads of one read, which its caller can cancel.
class ReadingTeam {
 public:
  explicit ReadingTeam(const ReadOptions& options);

 private:
  SolveOptions watched_;
  Monitor monitor_{watched_};

 public:
  Team team;
};

/// How many numbers a file may stand for, by its size. Wildcards and counts can ask for any amount.
inline double most_numbers(std::size_t bytes) { return 0x1p26 + 16 * static_cast<double>(bytes); }
/// What a state or a pair counts for, in those numbers.
inline constexpr double kNumbersInRow = 16;

}  // namespace bellmanite::detail
