#include "bellmanite/sequences/pair_hmm.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buffer.hpp"
#include "base/refuse.hpp"
#include "sequences/alignment/alphabet.hpp"
#include "sequences/alignment/crew.hpp"
#include "sequences/alignment/path.hpp"
#include "sequences/alignment/tiny.hpp"
#include "sequences/semiring.hpp"

namespace bellmanite::sequences {
namespace alignment {

/// The probabilities of a pair HMM, as one semiring's numbers.
template <class Number>
struct PairChances {
  std::vector<Number> pairs, query_gaps, target_gaps;
  Number stay, open, extend, close, end;

  template <class Convert>
  [[nodiscard]] auto as(const Convert& to) const {
    using Other = decltype(to(end));
    const auto each = [&](const std::vector<Number>& numbers) {
      std::vector<Other> converted(numbers.size());
      std::ranges::transform(numbers, converted.begin(), to);
      return converted;
    };
    return PairChances<Other>{each(pairs), each(query_gaps), each(target_gaps), to(stay),
                              to(open),    to(extend),       to(close),         to(end)};
  }
};

struct PairModel {
  Alphabet alphabet;
  PairChances<Tiny> chances;
  PairChances<double> logarithms;
};

namespace {

using detail::refuse;

std::vector<double> distribution(std::vector<double> chances, std::size_t size, const char* name) {
  if (chances.size() != size) refuse("{} has {} numbers, not {}", name, chances.size(), size);
  for (std::size_t at = 0; at < size; ++at) {
    if (!(chances[at] >= 0)) refuse("{}, entry {}: {} is no probability", name, at, chances[at]);
  }
  const double sum = std::accumulate(chances.begin(), chances.end(), 0.0);
  if (!(std::abs(sum - 1) <= 1e-5)) refuse("all of {} must sum to 1, not to {}", name, sum);
  for (double& chance : chances) chance /= sum;
  return chances;
}

std::vector<double> pair_emissions(const PairHmmOptions& options, std::size_t size) {
  if (options.emissions) {
    if (options.identity) refuse("give emissions or identity, not both");
    return distribution(*options.emissions, size * size, "emissions");
  }
  const double identity = options.identity.value_or(0.9);
  if (!(identity >= 0 && identity <= 1)) refuse("identity is {}; it must be from 0 to 1", identity);
  if (size == 1) return {1};
  const auto letters = static_cast<double>(size);
  std::vector<double> pairs(size * size, (1 - identity) / (letters * (letters - 1)));
  for (std::size_t at = 0; at < size; ++at) pairs[at * (size + 1)] = identity / letters;
  return pairs;
}

PairChances<double> chances_of(const PairHmmOptions& options, std::size_t size) {
  const double open = options.gap_open;
  const double extend = options.gap_extend;
  const double end = options.end;
  if (!(open >= 0 && extend >= 0 && end > 0 && 2 * open + end <= 1 && extend + end <= 1)) {
    refuse(
        "gap_open is {}, gap_extend is {} and end is {}; they are probabilities, with end > 0, "
        "2 * gap_open + end <= 1 and gap_extend + end <= 1",
        open, extend, end);
  }
  PairChances<double> chances{.pairs = pair_emissions(options, size),
                              .query_gaps = std::vector<double>(size),
                              .target_gaps = std::vector<double>(size),
                              .stay = 1 - (2 * open + end),
                              .open = open,
                              .extend = extend,
                              .close = 1 - (extend + end),
                              .end = end};
  if (options.background) {
    chances.query_gaps = distribution(*options.background, size, "background");
    chances.target_gaps = chances.query_gaps;
  } else {
    for (std::size_t at = 0; at < size * size; ++at) {
      chances.query_gaps[at / size] += chances.pairs[at];
      chances.target_gaps[at % size] += chances.pairs[at];
    }
  }
  return chances;
}

/// What stands for a letter that was not read: N among nucleotides, and X among amino acids.
std::string unread_letter(const Alphabet& alphabet) {
  const auto is = [&](std::string_view letters) {
    return alphabet.size() == std::ssize(letters) &&
           std::ranges::all_of(letters, [&](char letter) { return alphabet.has(letter); });
  };
  if (is("ACGT") || is("ACGU")) return "N";
  return is("ACDEFGHIKLMNPQRSTVWY") ? "X" : "";
}

/// One more letter, which has the chance of all the others together.
void add_any_letter(PairChances<double>& chances) {
  const std::size_t size = chances.query_gaps.size();
  std::vector<double> pairs((size + 1) * (size + 1));
  for (std::size_t at = 0; at < size * size; ++at) {
    for (const std::size_t row : {at / size, size}) {
      for (const std::size_t column : {at % size, size}) {
        pairs[row * (size + 1) + column] += chances.pairs[at];
      }
    }
  }
  chances.pairs = std::move(pairs);
  chances.query_gaps.push_back(1);
  chances.target_gaps.push_back(1);
}

/// The recursion, a row at a time.
template <class Semiring, class Number>
class PairRecursion {
 public:
  struct Cell {
    Number paired, vertical, horizontal;
  };

  PairRecursion(const Alphabet& alphabet, const PairChances<Number>& chances,
                std::string_view query, std::string_view target, const AlignmentProgress& progress)
      : chances_(chances),
        query_(query.size()),
        target_(target.size()),
        crew_(1, progress, static_cast<double>(query.size()) * static_cast<double>(width())) {
    alphabet.encode(query, "the query", query_.data());
    alphabet.encode(target, "the target", target_.data());
  }

  [[nodiscard]] std::int64_t rows() const { return std::ssize(query_); }
  [[nodiscard]] std::int64_t width() const { return std::ssize(target_) + 1; }

  void start(Cell* cells) const {
    const Number none(Semiring::kZero);
    cells[0] = {Number(Semiring::kOne), none, none};
    for (std::int64_t column = 1; column < width(); ++column) {
      cells[column] = {none, none, horizontal_after(cells[column - 1], target_[column - 1])};
    }
  }

  /// Turns the first cells of `row` into those of the next.
  void advance(std::int64_t row, std::int64_t count, Cell* cells) {
    const Number none(Semiring::kZero);
    const Number* const pairs = &chances_.pairs[query_[row] * chances_.query_gaps.size()];
    const Number alone = chances_.query_gaps[query_[row]];
    const auto vertical_after = [&](const Cell& above) {
      return Semiring::times(alone, into_gap(above.paired, above.vertical));
    };
    Cell diagonal = cells[0];
    Cell left = cells[0] = {none, vertical_after(diagonal), none};
    for (std::int64_t column = 1; column < count; ++column) {
      const std::uint8_t letter = target_[column - 1];
      const Cell above = cells[column];
      left = cells[column] = {Semiring::times(pairs[letter], into_pair(diagonal)),
                              vertical_after(above), horizontal_after(left, letter)};
      diagonal = above;
    }
    crew_.count(count);
  }

  [[nodiscard]] Number finish(const Cell& last) const {
    return Semiring::times(
        chances_.end, Semiring::plus(last.paired, Semiring::plus(last.vertical, last.horizontal)));
  }

 private:
  [[nodiscard]] Number into_pair(const Cell& from) const {
    return Semiring::plus(
        Semiring::times(chances_.stay, from.paired),
        Semiring::times(chances_.close, Semiring::plus(from.vertical, from.horizontal)));
  }
  [[nodiscard]] Number into_gap(Number paired, Number gap) const {
    return Semiring::plus(Semiring::times(chances_.open, paired),
                          Semiring::times(chances_.extend, gap));
  }
  [[nodiscard]] Number horizontal_after(const Cell& left, std::uint8_t letter) const {
    return Semiring::times(chances_.target_gaps[letter], into_gap(left.paired, left.horizontal));
  }

  const PairChances<Number>& chances_;
  std::vector<std::uint8_t> query_;
  std::vector<std::uint8_t> target_;
  Crew crew_;
};

/// The most likely path. It keeps a few evenly spaced rows, and from each fills the next ones
/// again.
class PairViterbi {
  using Recursion = PairRecursion<MaxPlus, double>;
  using Cell = Recursion::Cell;

 public:
  PairViterbi(const PairModel& model, std::string_view query, std::string_view target,
              const AlignmentProgress& progress)
      : logarithms_(model.logarithms),
        recursion_(model.alphabet, model.logarithms, query, target, progress),
        path_(std::ssize(query), std::ssize(target)) {}

  Alignment run(std::string_view query, std::string_view target) {
    std::vector<Cell> first(recursion_.width());
    recursion_.start(first.data());
    walk(0, recursion_.rows() + 1, first.data());
    return path_.spell(query, target, score_);
  }

 private:
  /// Back through the rows from `begin` to before `end`, given the first of them.
  void walk(std::int64_t begin, std::int64_t end, const Cell* first) {
    if (end - begin == 1) return walk_row(begin, first);
    constexpr std::int64_t kFewestRowsKept = 16;
    constexpr std::int64_t kCellsKept = 1 << 17;
    const std::int64_t width = path_.column() + 1;
    const std::int64_t most = std::max(kFewestRowsKept, kCellsKept / width);
    const std::int64_t spacing = (end - begin + most - 1) / most;
    const std::int64_t count = (end - begin + spacing - 1) / spacing;
    detail::require_memory(static_cast<double>(count * width) * sizeof(Cell), "the alignment");
    detail::Buffer<Cell> kept(count * width);
    std::copy_n(first, width, kept.data());
    for (std::int64_t index = 1; index < count; ++index) {
      Cell* const cells = std::copy_n(&kept[(index - 1) * width], width, &kept[index * width]);
      for (std::int64_t step = 0; step < spacing; ++step) {
        recursion_.advance(begin + (index - 1) * spacing + step, width, cells - width);
      }
    }
    for (std::int64_t index = count - 1; index >= 0; --index) {
      const std::int64_t row = begin + index * spacing;
      walk(row, std::min(end, row + spacing), &kept[index * width]);
    }
  }

  void walk_row(std::int64_t row, const Cell* cells) {
    if (row == recursion_.rows()) {
      score_ = recursion_.finish(cells[path_.column()]);
      if (std::isinf(score_)) refuse("the model gives these sequences the probability 0");
    }
    while (path_.row() == row && (row > 0 || path_.column() > 0)) {
      next_ = state_of(cells[path_.column()]);
      path_.step_back(*next_);
    }
  }

  /// The best to come from, for the state that follows.
  [[nodiscard]] Move state_of(const Cell& cell) const {
    const Move gap = cell.horizontal > cell.vertical ? Move::kHorizontal : Move::kVertical;
    const double in_gap = std::max(cell.vertical, cell.horizontal);
    if (!next_) return in_gap > cell.paired ? gap : Move::kDiagonal;
    if (next_ == Move::kDiagonal) {
      return logarithms_.close + in_gap > logarithms_.stay + cell.paired ? gap : Move::kDiagonal;
    }
    const double in_same = next_ == Move::kVertical ? cell.vertical : cell.horizontal;
    return logarithms_.extend + in_same > logarithms_.open + cell.paired ? *next_ : Move::kDiagonal;
  }

  const PairChances<double>& logarithms_;
  Recursion recursion_;
  Path path_;
  /// None at the end.
  std::optional<Move> next_;
  double score_ = 0;
};

}  // namespace
}  // namespace alignment

PairHmm::PairHmm(const PairHmmOptions& options) {
  const alignment::Alphabet alphabet(options.letters);
  auto chances = alignment::chances_of(options, alphabet.size());
  const std::string unread = alignment::unread_letter(alphabet);
  if (!unread.empty()) alignment::add_any_letter(chances);
  model_ = std::make_shared<const alignment::PairModel>(
      alignment::PairModel{alignment::Alphabet(options.letters + unread),
                           chances.as([](double p) { return alignment::Tiny(p); }),
                           chances.as([](double p) { return std::log(p); })});
}

double PairHmm::log_likelihood(std::string_view query, std::string_view target,
                               const AlignmentProgress& progress) const {
  using Recursion = alignment::PairRecursion<SumProduct, alignment::Tiny>;
  Recursion recursion(model_->alphabet, model_->chances, query, target, progress);
  detail::require_memory(static_cast<double>(recursion.width()) * sizeof(Recursion::Cell),
                         "the likelihood");
  std::vector<Recursion::Cell> cells(recursion.width());
  recursion.start(cells.data());
  for (std::int64_t row = 0; row < recursion.rows(); ++row) {
    recursion.advance(row, recursion.width(), cells.data());
  }
  return recursion.finish(cells.back()).log();
}

Alignment PairHmm::align(std::string_view query, std::string_view target,
                         const AlignmentProgress& progress) const {
  return alignment::PairViterbi(*model_, query, target, progress).run(query, target);
}

}  // namespace bellmanite::sequences
