#include "formats/explicit_lines.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "formats/names.hpp"

namespace bellmanite::detail {

ExplicitLines::ExplicitLines(const Scanner& text, const LineLayout& layout, Team& team)
    : text_(text) {
  const std::vector<Scanner> pieces = text.pieces();
  std::vector<std::int64_t> first(pieces.size() + 1);
  team.run(std::ssize(pieces), [&](std::int64_t piece, int) {
    std::int64_t lines = 0;
    for (Scanner in = pieces[piece]; in.skip_comments(); in.skip_line()) ++lines;
    first[piece + 1] = lines;
  });
  std::partial_sum(first.begin(), first.end(), first.begin());
  const std::int64_t count = first.back();
  sources = Buffer<StateIndex>(count);
  choices = Buffer<std::int32_t>(layout.has_choice ? count : 0);
  actions = Buffer<std::int32_t>(layout.has_action ? count : 0);
  targets = result_vector<StateIndex>(layout.has_target ? count : 0, &team);
  values = result_vector<double>(count, &team);

  std::vector<Dictionary> words(pieces.size());
  team.run(std::ssize(pieces), [&](std::int64_t piece, int) {
    Dictionary names;
    std::int64_t line = first[piece];
    for (Scanner in = pieces[piece]; in.skip_comments(); ++line) {
      sources[line] = in.index("a state", layout.num_states);
      if (layout.has_choice) choices[line] = in.index("a choice", INT32_MAX);
      if (layout.has_target) targets[line] = in.index("a next state", layout.num_states);
      values[line] = in.number(layout.value);
      if (layout.has_observation) in.count("an observation");
      if (layout.has_action) actions[line] = names.code(in.word());
      in.end_line();
    }
    words[piece] = std::move(names);
  });

  Dictionary all;
  for (std::size_t piece = 0; layout.has_action && piece < pieces.size(); ++piece) {
    const std::vector<std::int32_t> codes = all.absorb(words[piece]);
    if (std::ranges::equal(codes, std::views::iota(0, static_cast<int>(codes.size())))) continue;
    for (auto line = first[piece]; line < first[piece + 1]; ++line) {
      actions[line] = codes[actions[line]];
    }
  }
  action_names = all.names();
}

Scanner ExplicitLines::at(std::int64_t line) const {
  Scanner in = text_;
  while (in.skip_comments() && line-- > 0) in.skip_line();
  return in;
}

}  // namespace bellmanite::detail
