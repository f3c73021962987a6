#include <charconv>

#include "bellmanite/graphs.hpp"
#include "formats/scanner.hpp"

namespace bellmanite::graphs {
namespace {

using detail::Scanner;

/// Passes over empty lines and comments. Says whether any text is left.
bool find_statement(Scanner& text) {
  while (!text.done() && (text.at_line_end() || text.peek() == 'c')) text.skip_line();
  return !text.done();
}

Node read_node(Scanner& text, std::int64_t num_nodes) {
  const std::int64_t number = text.count("a node");
  if (number < 1 || number > num_nodes) {
    text.fail("there is no node {}; the nodes are 1 to {}", number, num_nodes);
  }
  return static_cast<Node>(number - 1);
}

std::int64_t read_weight(Scanner& text) {
  const Scanner before = text;
  std::string_view word = text.word();
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const char* const last = word.data() + word.size();
  std::int64_t weight = 0;
  const auto [end, error] = std::from_chars(std::to_address(word.begin()), last, weight);
  if (error == std::errc::result_out_of_range) text.fail("the weight does not fit in 64 bits");
  if (error != std::errc() || end != last) before.expected("a whole number as the weight");
  return weight;
}

}  // namespace

Graph<std::int64_t> read_dimacs(const File& file, const ReadOptions& options) {
  detail::ReadingTeam reading(options);
  Scanner text(file);
  find_statement(text);
  if (!text.take('p') || !text.take("sp")) text.expected("the line 'p sp NODES ARCS'");
  const std::int64_t num_nodes = text.count("the number of nodes");
  const std::int64_t num_arcs = text.count("the number of arcs");
  if (static_cast<double>(num_nodes) > detail::most_numbers(file.content.size())) {
    text.fail("{} nodes are too many for a file of {} bytes", num_nodes, file.content.size());
  }
  const Scanner heading = text;
  text.end_line();

  constexpr std::int64_t kShortestLine = 7;
  const std::int64_t room = std::min(num_arcs, std::ssize(file.content) / kShortestLine);
  std::vector<Node> tails;
  std::vector<Node> heads;
  std::vector<std::int64_t> weights;
  tails.reserve(room);
  heads.reserve(room);
  weights.reserve(room);
  while (find_statement(text)) {
    if (!text.take('a')) text.expected("an arc, as in 'a 1 2 5'");
    tails.push_back(read_node(text, num_nodes));
    heads.push_back(read_node(text, num_nodes));
    weights.push_back(read_weight(text));
    text.end_line();
    reading.team.count_work(1);
  }
  if (std::ssize(tails) != num_arcs) {
    heading.fail("this line promises {} arcs, and the file has {}", num_arcs, tails.size());
  }
  return {num_nodes, tails, heads, weights};
}

}  // namespace bellmanite::graphs
