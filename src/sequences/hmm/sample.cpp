#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/long_tasks.hpp"
#include "base/normal.hpp"
#include "base/refuse.hpp"
#include "sequences/hmm/model.hpp"

namespace bellmanite::sequences {
namespace {

/// Draws from any of several distributions of one length.
class RowSampler {
 public:
  RowSampler(std::vector<double> rows, std::int64_t length)
      : sums_(std::move(rows)), length_(length) {
    for (auto row = sums_.begin(); row != sums_.end(); row += length) {
      std::partial_sum(row, row + length, row);
    }
  }

  std::int32_t draw(std::int64_t row, detail::RandomStream& random) const {
    const double* const sums = sums_.data() + row * length_;
    const double level = random.uniform() * sums[length_ - 1];
    return static_cast<std::int32_t>(std::upper_bound(sums, sums + length_ - 1, level) - sums);
  }

 private:
  std::vector<double> sums_;
  std::int64_t length_;
};

void append_gaussian(const hmm::Model& model, std::int64_t state, detail::RandomStream& random,
                     std::vector<double>& values) {
  const auto& gaussian = std::get<Gaussian>(model.emissions);
  const std::int64_t size = gaussian.dimensions;
  const double* const root = &model.covariance_roots[state * hmm::triangle_size(gaussian)];
  const auto mean = gaussian.means.begin() + state * size;
  const auto drawn = values.insert(values.end(), mean, mean + size);
  for (std::int64_t column = 0; column < size; ++column) {
    const double normal = detail::draw_normal(random);
    for (std::int64_t row = column; row < (gaussian.full ? size : column + 1); ++row) {
      drawn[row] += root[hmm::in_triangle(gaussian, row, column)] * normal;
    }
  }
}

}  // namespace

HmmSample sample(const Hmm& model, std::int64_t length, std::uint64_t seed,
                 const HmmOptions& options) {
  if (length < 0) detail::refuse("length is {}; it must be at least 0", length);
  const auto* categorical = std::get_if<Categorical>(&model.emissions());
  const auto* gaussian = std::get_if<Gaussian>(&model.emissions());
  const std::int64_t dimensions = gaussian != nullptr ? gaussian->dimensions : 0;
  detail::require_memory(8 * static_cast<double>(length) * static_cast<double>(1 + dimensions),
                         "a sample of that length");
  const RowSampler starts(model.start(), model.num_states());
  const RowSampler moves(model.transitions(), model.num_states());
  std::optional<RowSampler> symbols;
  HmmSample drawn;
  if (categorical != nullptr) {
    symbols.emplace(categorical->probabilities, categorical->num_symbols);
    drawn.symbols.reserve(length);
  }
  drawn.states.reserve(length);
  drawn.values.reserve(length * dimensions);
  detail::RandomStream random(seed);
  detail::LongTasks tasks(1, options.progress);
  for (std::int64_t step = 0; step < length; ++step) {
    const std::int32_t state =
        step == 0 ? starts.draw(0, random) : moves.draw(drawn.states.back(), random);
    drawn.states.push_back(state);
    if (symbols) drawn.symbols.push_back(symbols->draw(state, random));
    if (gaussian != nullptr) append_gaussian(model.internals(), state, random, drawn.values);
    tasks.pulse().count_work(1 + dimensions);
  }
  return drawn;
}

}  // namespace bellmanite::sequences
