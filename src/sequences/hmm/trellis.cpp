#include "sequences/hmm/trellis.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/rounding.hpp"

namespace bellmanite::sequences::hmm {
namespace {

constexpr double kImpossible = -detail::kInfinity;

/// A sum of millions of terms, with what rounding has lost beside it.
class LongSum {
 public:
  void add(double term) {
    const double sum = sum_ + term;
    const double from_term = sum - sum_;
    lost_ += (sum_ - (sum - from_term)) + (term - from_term);
    sum_ = sum;
  }
  [[nodiscard]] double value() const { return std::isfinite(sum_) ? sum_ + lost_ : sum_; }

 private:
  double sum_ = 0;
  double lost_ = 0;
};

/// For rows of a few numbers, a call to copy each costs more than the recursion.
void copy_rows(const double* from, std::int64_t from_width, double* to, std::int64_t to_width,
               std::int64_t count) {
  const std::int64_t length = std::min(from_width, to_width);
  // Two pieces of a fixed size, which may overlap, cover a row.
  const auto by_pieces = [=]<int kPiece>() {
    for (std::int64_t row = 0; row < count; ++row) {
      for (const std::int64_t at : {std::int64_t{0}, length - kPiece}) {
        std::memcpy(to + row * to_width + at, from + row * from_width + at,
                    sizeof(double) * kPiece);
      }
    }
  };
  if (from_width == to_width) {
    std::copy_n(from, count * length, to);
  } else if (length <= 2) {
    by_pieces.operator()<1>();
  } else if (length <= 4) {
    by_pieces.operator()<2>();
  } else if (length <= 8) {
    by_pieces.operator()<4>();
  } else if (length <= 16) {
    by_pieces.operator()<8>();
  } else {
    for (std::int64_t row = 0; row < count; ++row) {
      std::copy_n(from + row * from_width, length, to + row * to_width);
    }
  }
}

}  // namespace

ExpectedCounts::ExpectedCounts(const Model& model, const Kernels& kernels)
    : width(shape_for(model.num_states, kernels).width), numbers(size_for(model, kernels), 0) {}

std::int64_t ExpectedCounts::size_for(const Model& model, const Kernels& kernels) {
  const std::int64_t width = shape_for(model.num_states, kernels).width;
  std::int64_t rows = 1 + width;
  if (const auto* categorical = std::get_if<Categorical>(&model.emissions)) {
    rows += categorical->num_symbols;
  } else if (const auto* gaussian = std::get_if<Gaussian>(&model.emissions)) {
    rows += 1 + gaussian->dimensions + triangle_size(*gaussian);
  }
  return rows * width;
}

Trellis::Trellis(const Model& model, const Batch& batch, detail::LongTasks::Pulse pulse)
    : model_(model), batch_(batch), pulse_(pulse) {
  constexpr std::int64_t kNumbersInBlock = 2048;
  const std::int64_t width = shape_for(model.num_states, batch.kernels()).width;
  block_steps_ =
      std::min(std::clamp<std::int64_t>(kNumbersInBlock / width, 32, 512), batch.num_steps());
  for (Rows* row : {&prediction_, &beta_, &scratch_row_}) *row = Rows(2 * width);
  plain_ = Rows(block_steps_ * width);
  picks_.resize(block_steps_);
  if (!std::holds_alternative<Categorical>(model.emissions)) {
    emission_rows_ = Rows(2 * block_steps_ * width + batch.kernels().most_lanes);
    log_scales_ = Rows(block_steps_);
    std::iota(picks_.begin(), picks_.end(), 0);
  }
}

double Trellis::likelihood(std::int64_t sequence, bool allow_impossible) {
  allows_impossible_ = allow_impossible;
  const double result = forward(sequence, Arithmetic::kScaled, Keep::kBlock);
  allows_impossible_ = false;
  return result;
}

double Trellis::decode(std::int64_t sequence, std::int32_t* states) {
  const Visit trace = [this, states](const Block& block) {
    std::int64_t count = block.count;
    if (block.first + count == end_) {
      const double* const last = alphas(block.row + --count);
      states[end_ - 1] =
          static_cast<std::int32_t>(std::max_element(last, last + model_.num_states) - last);
    }
    tables_->kernels.trace({tables_->shape, tables_->transitions.numbers.data(),
                            tables_->transposed.numbers.data(), count, alphas(block.row),
                            states[block.first + count], states + block.first});
  };
  if (model_.num_states > batch_.kernels().most_lanes) {
    const double result = forward(sequence, Arithmetic::kBest, Keep::kSegment);
    backward([this](const Block& block) { advance(block, false); }, trace);
    return result;
  }
  // All of a step's choices fit where its state will be, so no row need be kept.
  const double result = forward(sequence, Arithmetic::kBest, Keep::kBlock, trace);
  if (begin_ == end_) return result;
  std::int32_t state = states[end_ - 1];
  for (std::int64_t step = end_ - 2; step >= begin_; --step) {
    states[step] = state = (states[step] >> (kChoiceBits * state)) & ((1 << kChoiceBits) - 1);
  }
  return result;
}

double Trellis::filter(std::int64_t sequence, double* probabilities) {
  return forward(
      sequence, Arithmetic::kScaled, Keep::kBlock, [this, probabilities](const Block& block) {
        tables_->recursions.normalize(tables_->shape, alphas(0), block.count, plain_.data());
        write_plain(block, probabilities);
      });
}

double Trellis::smooth(std::int64_t sequence, double* probabilities) {
  // A row of plain doubles fits where its probabilities will be, so it need not be made again.
  const std::int64_t states = model_.num_states;
  const Visit put_aside = [&](const Block& block) {
    if (tables_->arithmetic != Arithmetic::kScaled || in_last_segment(block)) return;
    copy_rows(alphas(block.row), tables_->stride, probabilities + block.first * states, states,
              block.count);
  };
  const Visit restore = [&](const Block& block) {
    if (tables_->arithmetic != Arithmetic::kScaled) {
      advance(block, true);
      return;
    }
    copy_rows(probabilities + block.first * states, states, alphas(block.row), tables_->stride,
              block.count);
    tables_->kernels.recover_factors({tables_->shape,
                                      tables_->transitions.view(),
                                      {},
                                      block.count,
                                      prediction_.data(),
                                      alphas(block.row),
                                      factors(block.row),
                                      nullptr});
    pulse_.count_work(block.count * states * states);
  };
  const double result = forward(sequence, Arithmetic::kScaled, Keep::kSegment, put_aside);
  backward(restore, [this, probabilities](const Block& block) {
    smooth_block(block);
    write_plain(block, probabilities);
  });
  return result;
}

double Trellis::count(std::int64_t sequence, ExpectedCounts& counts) {
  const double result = forward(sequence, Arithmetic::kScaled, Keep::kSegment);
  const Visit restore = [this](const Block& block) { advance(block, true); };
  backward(restore, [this, &counts](const Block& block) {
    const Shape shape = tables_->shape;
    smooth_block(block);
    const std::int64_t moves = std::min(block.count, end_ - 1 - block.first);
    tables_->recursions.count_transitions({shape, tables_->transposed.view(), moves,
                                           alphas(block.row), factors(block.row + 1),
                                           counts.transitions()});
    if (std::holds_alternative<Categorical>(model_.emissions)) {
      batch_.read_symbols(block.first, block.count, picks_.data());
      tables_->kernels.add_symbols(shape, picks_.data(), plain_.data(), block.count,
                                   counts.emissions());
    } else if (std::holds_alternative<Gaussian>(model_.emissions)) {
      tables_->kernels.add_moments(shape, tables_->gaussian,
                                   batch_.values(block.first, block.count), plain_.data(),
                                   block.count, counts.emissions());
    }
    for (std::int32_t state = 0; block.first == begin_ && state < shape.states; ++state) {
      counts.starts()[state] += plain_[state];
    }
  });
  return result;
}

double Trellis::forward(std::int64_t sequence, Arithmetic arithmetic, Keep keep,
                        const Visit& visit) {
  begin_ = batch_.start(sequence);
  end_ = batch_.start(sequence + 1);
  if (begin_ == end_) return 0;
  use(arithmetic, keep);
  if (const std::optional<double> result = try_forward(keep, visit)) return *result;
  use(Arithmetic::kWide, keep);
  return *try_forward(keep, visit);
}

void Trellis::use(Arithmetic arithmetic, Keep keep) {
  const Tables*& tables = by_arithmetic_[static_cast<int>(arithmetic)];
  if (tables == nullptr) tables = &model_.tables(batch_.kernels(), arithmetic);
  tables_ = tables;
  const std::int64_t length = end_ - begin_;
  segment_steps_ = block_steps_;
  if (keep == Keep::kSegment) {
    // Fresh memory for a narrow row costs as much as making the row again. For a wide one it is
    // cheap, so the whole sequence is kept unless that would be too much.
    constexpr std::int64_t kFewNumbers = 1 << 15;
    constexpr std::int64_t kMostNumbers = 1 << 23;
    const std::int64_t width = tables->shape.width;
    const bool keeps_all = length * tables->stride <= std::min(kMostNumbers, width * width << 16);
    const auto root = static_cast<std::int64_t>(std::sqrt(static_cast<double>(length)));
    const std::int64_t steps = keeps_all ? length : std::max(root, kFewNumbers / tables->stride);
    segment_steps_ = (steps + block_steps_ - 1) / block_steps_ * block_steps_;
    checkpoints_.make_room((length / segment_steps_ + 1) * tables->stride);
    if (arithmetic != Arithmetic::kBest) factors_.make_room((segment_steps_ + 1) * tables->stride);
  }
  alphas_.make_room(segment_steps_ * tables->stride);
}

std::optional<double> Trellis::try_forward(Keep keep, const Visit& visit) {
  const std::int64_t stride = tables_->stride;
  const bool is_best = tables_->arithmetic == Arithmetic::kBest;
  std::copy_n(tables_->start.data(), stride, prediction_.data());
  LongSum log_scale;
  Block block{begin_, 0, 0};
  for (std::int64_t segment = 0; block.first + block.count < end_;) {
    block.first += block.count;
    block.row = block.row + block.count == segment_steps_ ? 0 : block.row + block.count;
    block.count = std::min(block_steps_, end_ - block.first);
    if (keep == Keep::kSegment && block.row == 0) {
      std::copy_n(prediction_.data(), stride, &checkpoints_[stride * segment++]);
    }
    const ForwardOutcome outcome =
        advance(block, keep == Keep::kSegment && in_last_segment(block) && !is_best);
    if (!outcome.is_trusted) return std::nullopt;
    if (tables_->arithmetic != Arithmetic::kScaled &&
        tables_->log_total(prediction_.data()) == kImpossible) {
      if (allows_impossible_) return kImpossible;
      batch_.impossible_at(first_impossible(block));
    }
    log_scale.add(outcome.log_scale);
    if (visit) visit(block);
  }
  log_scale.add(tables_->log_total(alphas(block.row + block.count - 1)));
  return log_scale.value();
}

void Trellis::backward(const Visit& restore, const Visit& visit) {
  if (begin_ == end_) return;
  const std::int64_t stride = tables_->stride;
  const bool with_factors = tables_->arithmetic != Arithmetic::kBest;
  for (std::int64_t segment = (end_ - begin_ - 1) / segment_steps_; segment >= 0; --segment) {
    const std::int64_t first = begin_ + segment * segment_steps_;
    const std::int64_t length = std::min(segment_steps_, end_ - first);
    const auto block_at = [&](std::int64_t row) {
      return Block{first + row, std::min(block_steps_, length - row), row};
    };
    if (first + length < end_) {
      // The move out of this segment is counted with the first factors of the next.
      if (with_factors) std::copy_n(factors(0), stride, factors(length));
      std::copy_n(&checkpoints_[segment * stride], stride, prediction_.data());
      for (std::int64_t row = 0; row < length; row += block_steps_) {
        restore(block_at(row));
      }
    }
    for (std::int64_t row = (length - 1) / block_steps_ * block_steps_; row >= 0;
         row -= block_steps_) {
      visit(block_at(row));
    }
  }
}

void Trellis::smooth_block(const Block& block) {
  const Shape shape = tables_->shape;
  if (block.first + block.count == end_) {
    tables_->start_backward(alphas(block.row + block.count - 1), beta_.data());
  }
  tables_->recursions.backward({shape, tables_->transposed.view(), block.count, beta_.data(),
                                alphas(block.row), factors(block.row), plain_.data()});
  pulse_.count_work(block.count * shape.width * shape.width);
  if (block.first == begin_) return;
  // The posteriors sum to 1 but for rounding, which must not pile up.
  const double sum = std::reduce(plain_.data(), plain_.data() + shape.states);
  for (std::int32_t state = 0; state < shape.states; ++state) beta_[state] /= sum;
}

ForwardOutcome Trellis::advance(const Block& block, bool with_factors) {
  const Shape shape = tables_->shape;
  double lead = 0;
  if (tables_->arithmetic == Arithmetic::kBest) {
    // Scores that grew with the sequence would lose digits.
    lead = tables_->log_total(prediction_.data());
    for (std::int32_t state = 0; state < shape.states; ++state) prediction_[state] -= lead;
  }
  ForwardOutcome outcome = tables_->recursions.forward(
      {shape, tables_->transitions.view(), emissions_of(block), block.count, prediction_.data(),
       alphas(block.row), with_factors ? factors(block.row) : nullptr, scratch_row_.data()});
  outcome.log_scale += lead;
  pulse_.count_work(block.count * shape.width * shape.width);
  return outcome;
}

EmissionRows Trellis::emissions_of(const Block& block) {
  const Shape shape = tables_->shape;
  if (std::holds_alternative<Categorical>(model_.emissions)) {
    batch_.read_symbols(block.first, block.count, picks_.data());
    return {tables_->symbol_rows.data(), tables_->symbol_log_scales.data(), picks_.data()};
  }
  const double* const values = batch_.values(block.first, block.count);
  if (std::holds_alternative<Gaussian>(model_.emissions)) {
    tables_->kernels.log_densities(shape, tables_->gaussian, values, block.count, plain_.data());
    pulse_.count_work(block.count * shape.width * tables_->gaussian.dimensions);
  } else {
    if (shape.width > shape.states) {
      std::fill_n(plain_.data(), block.count * shape.width, kImpossible);
    }
    copy_rows(values, shape.states, plain_.data(), shape.width, block.count);
  }
  tables_->recursions.encode(shape, plain_.data(), block.count, emission_rows_.data(),
                             log_scales_.data());
  return {emission_rows_.data(), log_scales_.data(), picks_.data()};
}

std::int64_t Trellis::first_impossible(const Block& block) {
  // A wide number turns to zero somewhat beyond this, and so a step late.
  const double limit = tables_->arithmetic == Arithmetic::kWide ? -1.5e15 : kImpossible;
  std::int64_t step = 0;
  while (step < block.count - 1 && tables_->log_total(alphas(block.row + step)) > limit) ++step;
  return block.first + step;
}

void Trellis::write_plain(const Block& block, double* probabilities) const {
  const Shape shape = tables_->shape;
  copy_rows(plain_.data(), shape.width, probabilities + block.first * shape.states, shape.states,
            block.count);
}

}  // namespace bellmanite::sequences::hmm
