#include "formats/scanner.hpp"

#include <algorithm>

#include "formats/names.hpp"

namespace bellmanite::detail {

Scanner::Scanner(const File& file)
    : file_(&file), at_(file.content.data()), end_(at_ + file.content.size()) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (rest().starts_with(kByteOrderMark)) at_ += kByteOrderMark.size();
  if (rest().starts_with("\xFF\xFE") || rest().starts_with("\xFE\xFF")) {
    fail("the text is in UTF-16; save it as UTF-8");
  }
}

Scanner Scanner::part(const char* begin, const char* end) const {
  Scanner stretch = *this;
  stretch.at_ = begin;
  stretch.end_ = end;
  return stretch;
}

std::vector<Scanner> Scanner::pieces(std::string_view opening) const {
  constexpr std::ptrdiff_t kPieceBytes = 1 << 20;
  std::vector<Scanner> found;
  for (Scanner ahead = *this; !ahead.done();) {
    const char* begin = ahead.at_;
    ahead.at_ += std::min(kPieceBytes, end_ - begin);
    ahead.skip_line();
    while (!ahead.done() && !Scanner(ahead).take(opening)) ahead.skip_line();
    found.push_back(part(begin, ahead.at_));
  }
  return found;
}

std::string_view Scanner::quoted() {
  const std::string_view inside = rest().substr(0, rest().find_first_of("\"\n"));
  at_ += inside.size();
  require('"');
  return inside;
}

std::string_view Scanner::line() {
  const char* begin = at_;
  skip_line();
  const std::string_view whole(begin, at_);
  return whole.substr(0, whole.find_last_not_of("\r\n") + 1);
}

double Scanner::unusual_number(std::string_view what) {
  if (peek() == '[') not_solved("an interval model");
  const char* at = at_;
  const auto term = [&] {
    double value = 0;
    const auto [end, error] = std::from_chars(at + (at != end_ && *at == '+' ? 1 : 0), end_, value);
    if (error == std::errc::result_out_of_range) fail("{} is beyond the range of a double", what);
    if (error != std::errc()) expected(what);
    at = end;
    return value;
  };
  double value = term();
  if (at != end_ && *at == '/') {
    ++at;
    const double denominator = term();
    if (denominator == 0) expected(what);
    value /= denominator;
  }
  if (!ends_number(at)) expected(what);
  at_ = at;
  return value;
}

void Scanner::expected(std::string_view what) const {
  Scanner ahead = *this;
  const std::string_view found = ahead.word();
  if (found.empty()) fail("expected {}, but the {} ends", what, ahead.done() ? "file" : "line");
  fail("expected {}, not '{}'", what, shown(found));
}

void Scanner::not_solved(std::string_view kind) const {
  fail("this is {}, which Bellmanite does not solve", kind);
}

void Scanner::found_pomdp(const ReadOptions& options) const {
  if (options.underlying_mdp) return;
  fail(
      "this is a POMDP, which Bellmanite does not solve; for the MDP under it, in which the state "
      "is seen, pass underlying_mdp=True or --underlying-mdp");
}

void Scanner::fail_formatted(fmt::string_view message, fmt::format_args args) const {
  const std::string_view before = file_->content.substr(0, at_ - file_->content.data());
  const std::int64_t line = 1 + std::ranges::count(before, '\n');
  refuse("{}, line {}: {}", file_->name, line, fmt::vformat(message, args));
}

ReadingTeam::ReadingTeam(const ReadOptions& options) : team(options.threads, &monitor_) {
  if (options.poll) watched_.progress = [&options](const Progress&) { options.poll(); };
}

}  // namespace bellmanite::detail
