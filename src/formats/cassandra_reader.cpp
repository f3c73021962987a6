// Cassandra's .mdp and .pomdp: a stream of tokens, in which a line break is a blank.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "formats/cassandra_table.hpp"
#include "formats/choices.hpp"
#include "formats/names.hpp"
#include "formats/scanner.hpp"
#include "model/model.hpp"

namespace bellmanite {
namespace detail {
namespace {

using Fill = CassandraTable::Fill;
constexpr std::int32_t kAll = CassandraTable::kAll;

class Tokens {
 public:
  explicit Tokens(const File& file) : in(file) {}

  /// Goes to the next token and returns its first character: 0 at the end, and # before a note.
  char peek() {
    for (; !in.done(); in.skip_line()) {
      const char first = in.peek();
      if (first == '\n') continue;
      Scanner comment = in;
      if (!comment.take('#') || comment.take(kNote)) return first == '\0' ? '?' : first;
    }
    return '\0';
  }
  bool take(char wanted) { return peek() == wanted && in.take(wanted); }
  void colon() {
    if (!take(':')) in.expected("':'");
  }
  std::string_view word() {
    peek();
    return in.word(':', '*', '#');
  }
  std::string_view coming_word() {
    peek();
    return Scanner(in).word(':', '*', '#');
  }
  bool take(std::string_view wanted) { return coming_word() == wanted && in.take(wanted); }
  bool at_number() {
    const char first = peek();
    return Scanner::is_digit(first) || first == '-' || first == '+' || first == '.';
  }
  /// Whether a list of names or numbers goes on.
  bool at_item() {
    const std::string_view coming = coming_word();
    return !coming.empty() && !is_reserved(coming, Spelling::kCassandra);
  }
  double number(std::string_view what) {
    if (!at_number()) in.expected(what);
    // The sign is a token of its own.
    const bool is_negative = take('-');
    peek();
    const double value = in.number(what);
    return is_negative ? -value : value;
  }

  Scanner in;
};

/// The states, the actions or the observations.
struct Axis {
  void declare(Tokens& tokens) {
    if (size > 0) tokens.in.fail("the {}s are declared twice", noun.substr(noun.find(' ') + 1));
    if (tokens.at_number()) {
      size = tokens.in.index("a count", INT32_MAX);
    } else {
      for (; tokens.at_item(); ++size) {
        const std::string_view word = tokens.word();
        if (!positions.emplace(word, size).second) {
          tokens.in.fail("{} is named twice", shown(word));
        }
        names.push_back(name_of(word));
      }
    }
    if (size == 0) tokens.in.expected("a count above 0, or names");
  }

  std::int32_t read_one(Tokens& tokens) const {
    if (Scanner::is_digit(tokens.peek())) return tokens.in.index(noun, size);
    const Scanner start = tokens.in;
    const auto found = positions.find(tokens.word());
    if (found == positions.end()) start.expected(noun);
    return found->second;
  }

  std::string_view noun;
  std::int32_t size = 0;
  std::vector<std::string> names{};
  std::unordered_map<std::string_view, std::int32_t> positions{};
};

class CassandraReader {
 public:
  CassandraReader(const File& file, const ReadOptions& options)
      : file_(file), options_(options), reading_(options), tokens_(file) {}

  ModelFile read() {
    while (read_declaration()) {
    }
    if (states_.size == 0) tokens_.in.expected("states:");
    if (actions_.size == 0) tokens_.in.expected("actions:");
    spend(kNumbersInRow * static_cast<double>(states_.size) * static_cast<double>(actions_.size));
    const std::int32_t layers = std::max(observations_.size, 1);
    CassandraTable moves({actions_.size, states_.size, states_.size, 1});
    CassandraTable sights({actions_.size, states_.size, layers, 1});
    CassandraTable pay({actions_.size, states_.size, states_.size, layers});
    while (tokens_.peek() != '\0') {
      const Scanner start = tokens_.in;
      const std::string_view word = tokens_.word();
      if (word == "T" || (word == "O" && is_pomdp())) {
        read_probabilities(word == "T" ? moves : sights, word == "T");
      } else if (word == "R") {
        read_rewards(pay);
      } else if (word == "start") {
        read_start();
      } else if (word.empty() && tokens_.take('#')) {
        read_note();
      } else {
        start.expected(is_pomdp() ? "T:, O: or R:" : "T: or R:");
      }
      reading_.team.count_work(1);
    }

    std::vector<double>& start = model_.arrays.options.start;
    const std::vector<double> uniform(states_.size, 1.0 / states_.size);
    if (start.empty() && is_pomdp()) start = uniform;
    moves.finish(start.empty() ? uniform : start);
    pay.finish({});
    if (pay.varies_along(3)) sights.finish({});
    expand(moves, sights, pay);
    label();
    return std::move(model_);
  }

 private:
  [[nodiscard]] bool is_pomdp() const { return observations_.size > 0; }

  void spend(double numbers) {
    spent_ += numbers;
    if (spent_ <= most_numbers(file_.content.size())) return;
    refuse("{}: it stands for more than {:.0f} numbers, the limit for a file of its size",
           file_.name, most_numbers(file_.content.size()));
  }

  bool read_declaration() {
    const auto opens = [&](std::string_view keyword) {
      if (!tokens_.take(keyword)) return false;
      tokens_.colon();
      return true;
    };
    if (opens("discount")) {
      const double discount = tokens_.number("a discount");
      if (!(discount >= 0 && discount <= 1)) tokens_.in.fail("the discount must be from 0 to 1");
      model_.extras.discount = discount;
    } else if (opens("values")) {
      model_.extras.minimize = tokens_.take("cost") || tokens_.take("costs");
      if (!model_.extras.minimize && !tokens_.take("reward") && !tokens_.take("rewards")) {
        tokens_.in.expected("reward or cost");
      }
    } else if (opens("states")) {
      states_.declare(tokens_);
    } else if (opens("actions")) {
      actions_.declare(tokens_);
    } else if (opens("observations")) {
      tokens_.in.found_pomdp(options_);
      observations_.declare(tokens_);
    } else if (opens("agents")) {
      tokens_.in.not_solved("a decentralised POMDP");
    } else {
      return false;
    }
    return true;
  }

  void read_start() {
    std::vector<double>& start = model_.arrays.options.start;
    if (!start.empty()) tokens_.in.fail("the start is given twice");
    const bool includes = tokens_.take("include");
    const bool excludes = !includes && tokens_.take("exclude");
    tokens_.colon();
    if (!includes && !excludes && lists_probabilities()) {
      for (StateIndex state = 0; state < states_.size; ++state) {
        start.push_back(tokens_.number("a probability for each state"));
      }
      return;
    }
    const bool is_uniform = tokens_.take("uniform");
    start.assign(states_.size, is_uniform || excludes ? 1 : 0);
    while (!is_uniform && tokens_.at_item()) start[states_.read_one(tokens_)] = excludes ? 0 : 1;
    const double count = std::reduce(start.begin(), start.end());
    if (count == 0) tokens_.in.expected("a state to start in");
    for (double& probability : start) probability /= count;
  }

  /// One whole number is a state, unless it is the 1 of the only state.
  [[nodiscard]] bool lists_probabilities() const {
    Tokens ahead = tokens_;
    if (!ahead.at_number()) return false;
    const std::string_view first = ahead.word();
    return ahead.at_number() || !std::ranges::all_of(first, Scanner::is_digit) ||
           (states_.size == 1 && first == "1");
  }

  CassandraTable::Statement read_indices(std::initializer_list<const Axis*> axes) {
    CassandraTable::Statement statement;
    for (const Axis* axis : axes) {
      if (statement.named == 0) {
        tokens_.colon();
      } else if (!tokens_.take(':')) {
        break;
      }
      statement.cell[statement.named++] = tokens_.take('*') ? kAll : axis->read_one(tokens_);
    }
    return statement;
  }

  /// Reads the number, or the row or matrix, that follows a statement's indices.
  void read_numbers(CassandraTable& table, CassandraTable::Statement statement,
                    std::string_view what) {
    std::int64_t count = 1;
    for (int axis = statement.named; axis < 4; ++axis) count *= table.sizes[axis];
    if (count == 1) {
      statement.constant = tokens_.number(what);
      return table.add(statement);
    }
    statement.fill = Fill::kListed;
    table.add(statement);
    for (std::int64_t at = 0; at < count; ++at) {
      if (!tokens_.at_number()) tokens_.in.fail("expected {} numbers, but found {}", count, at);
      table.listed.push_back(tokens_.number(what));
      reading_.team.count_work(1);
    }
  }

  void read_probabilities(CassandraTable& table, bool are_moves) {
    auto statement = read_indices({&actions_, &states_, are_moves ? &states_ : &observations_});
    if (statement.named == 3 || tokens_.at_number()) {
      return read_numbers(table, statement, "a probability");
    }
    if (tokens_.take("uniform")) {
      statement.constant = 1.0 / table.sizes[2];
    } else if (table.sizes[1] == table.sizes[2] && tokens_.take("identity")) {
      statement.fill = Fill::kIdentity;
    } else if (are_moves && tokens_.take("reset")) {
      statement.fill = Fill::kStart;
    } else {
      tokens_.in.expected("probabilities");
    }
    table.add(statement);
  }

  void read_rewards(CassandraTable& table) {
    // Some MDPs have a fourth index, which can only be *.
    const auto statement = read_indices({&actions_, &states_, &states_, &observations_});
    if (is_pomdp() && statement.named == 1) tokens_.in.expected("':' and a state");
    read_numbers(table, statement, "a reward");
  }

  void read_note() {
    tokens_.in.take(kNote);
    ModelOptions& options = model_.arrays.options;
    if (tokens_.take("start")) return read_start();
    const std::string_view kind = tokens_.in.word();
    if (kind == "undiscounted") {
      if (model_.extras.discount == 1) model_.extras.discount.reset();
    } else if (kind == "reward") {
      reward_name_ = name_of(tokens_.in.word());
    } else if (kind == "set") {
      std::vector<StateIndex>& set = options.state_sets[name_of(tokens_.in.word())];
      while (!tokens_.in.at_line_end()) set.push_back(states_.read_one(tokens_));
    } else if (kind == "lacks") {
      const std::int64_t first = std::int64_t{states_.read_one(tokens_)} * actions_.size;
      is_lacking_.resize(std::int64_t{states_.size} * actions_.size);
      if (tokens_.in.take('*')) {
        spend(actions_.size);
        std::fill_n(is_lacking_.begin() + first, actions_.size, true);
      }
      while (!tokens_.in.at_line_end()) is_lacking_[first + actions_.read_one(tokens_)] = true;
    }
    tokens_.in.skip_line();
  }

  /// The reward of a transition, over the observations that may follow it.
  double mean_reward(const CassandraTable& sights, const CassandraTable& pay,
                     CassandraTable::Cell cell) {
    if (!pay.varies_along(3)) return pay.at(cell);
    spend(static_cast<double>(sights.work(cell[0], cell[2])));
    sights.row(cell[0], cell[2], seen_);
    reading_.team.count_work(std::ssize(seen_));
    double mass = 0;
    double sum = 0;
    double first = 0;
    bool is_constant = true;
    for (const CassandraTable::Entry& observation : seen_) {
      cell[3] = observation.column;
      const double reward = pay.at(cell);
      if (mass == 0) first = reward;
      is_constant = is_constant && reward == first;
      mass += observation.value > 0 ? observation.value : std::nan("");
      sum += observation.value * reward;
    }
    if (!(std::abs(mass - 1) <= kSumTolerance)) {
      const auto name = [](const Axis& axis, std::int32_t at) {
        return axis.names.empty() ? std::to_string(at) : axis.names[at];
      };
      refuse("{}: action {}, state {}: the observations' probabilities sum to {:.12g}, not 1",
             file_.name, name(actions_, cell[0]), name(states_, cell[2]), mass);
    }
    return is_constant ? first : sum / mass;
  }

  void expand(const CassandraTable& moves, const CassandraTable& sights,
              const CassandraTable& pay) {
    for (StateIndex state = 0; state < states_.size; ++state) {
      for (ActionIndex action = 0; action < actions_.size; ++action) {
        spend(static_cast<double>(moves.work(action, state)));
      }
    }
    ModelArrays& out = model_.arrays;
    const bool by_branch = pay.varies_along(2) || pay.varies_along(3);
    out.rewards.push_back({reward_name_, by_branch ? RewardOn::kTransition : RewardOn::kPair, {}});
    std::vector<double>& rewards = out.rewards[0].values;
    out.row_starts.push_back(0);
    std::vector<CassandraTable::Entry> row;
    for (StateIndex state = 0; state < states_.size; ++state) {
      for (ActionIndex action = 0; action < actions_.size; ++action) {
        if (!is_lacking_.empty() && is_lacking_[std::int64_t{state} * actions_.size + action]) {
          continue;
        }
        moves.row(action, state, row);
        for (const CassandraTable::Entry& entry : row) {
          out.next_states.push_back(entry.column);
          out.probabilities.push_back(entry.value);
          if (by_branch) {
            rewards.push_back(mean_reward(sights, pay, {action, state, entry.column, 0}));
          }
        }
        if (!by_branch) rewards.push_back(pay.at({action, state, 0, 0}));
        out.states.push_back(state);
        out.actions.push_back(action);
        out.row_starts.push_back(std::ssize(out.probabilities));
        reading_.team.count_work(1 + std::ssize(row));
      }
    }
  }

  void label() {
    ModelOptions& options = model_.arrays.options;
    model_.num_states = states_.size;
    options.state_labels = distinct_labels(std::move(states_.names), "state", file_);
    options.action_labels = actions_.names.empty()
                                ? Labels::range(actions_.size)
                                : distinct_labels(std::move(actions_.names), "action", file_);
  }

  const File& file_;
  const ReadOptions& options_;
  ReadingTeam reading_;
  Tokens tokens_;
  Axis states_{"a state"};
  Axis actions_{"an action"};
  Axis observations_{"an observation"};
  double spent_ = 0;
  std::string reward_name_ = "reward";
  std::vector<bool> is_lacking_;
  std::vector<CassandraTable::Entry> seen_;
  ModelFile model_;
};

}  // namespace
}  // namespace detail

ModelFile read_cassandra(const File& file, const ReadOptions& options) {
  return detail::CassandraReader(file, options).read();
}

}  // namespace bellmanite
