#include "backends/cpu/linear/single_sweeps.hpp"

#include "strategy.hpp"

namespace bellmanite::detail {

using kernels::kSlice;

bool SingleSweeps::suits(const Model& model) {
  return strategy::worth_single_precision(model.num_states(), model.transitions.mean_length(),
                                          model.transitions.longest_row,
                                          model.transitions.shaped());
}

SingleSweeps::SingleSweeps(const Model& model, Context& context, std::optional<Border> border)
    : model_(model),
      context_(context),
      border_(std::move(border)),
      width_(static_cast<std::int32_t>(model.transitions.longest_row)),
      size_((model.num_states() + std::int64_t{kSlice} - 1) / kSlice * kSlice),
      grain_(strategy::kEntriesInTask / width_ / kSlice * kSlice),
      columns_(size_ / kSlice * width_),
      choices_(model.num_states(), -1),
      vectors_(3 * size_) {
  context.note("single precision");
}

void SingleSweeps::pack(std::int64_t position, StateIndex state, std::int32_t choice) {
  // Smaller ones are beyond the digits of a correction, and their products could be denormal.
  constexpr double kSmallest = 1e-15;
  kernels::SingleColumn* column = &columns_[position / kSlice * width_];
  kernels::SingleColumn* const end = column + width_;
  const std::int64_t lane = position % kSlice;
  if (model_.num_pairs(state) > 0) {
    model_.transitions.for_each(model_.first_pair[state] + choice, [&](StateIndex next,
                                                                       double probability) {
      column->next[lane] = next;
      (column++)->probability[lane] = probability < kSmallest ? 0 : static_cast<float>(probability);
    });
  }
  for (; column < end; ++column) {
    column->next[lane] = static_cast<std::int32_t>(position);
    column->probability[lane] = 0;
  }
}

void SingleSweeps::set_policy(std::span<const std::int32_t> choices) {
  context_.team.split(model_.num_states(), grain_, [&](std::int64_t begin, std::int64_t end) {
    Buffer<StateIndex> changed(end - begin + 1);
    std::int64_t count = 0;
    for (auto state = static_cast<StateIndex>(begin); state < end; ++state) {
      changed[count] = state;
      count += static_cast<std::int64_t>(std::exchange(choices_[state], choices[state]) !=
                                         choices[state]);
    }
    constexpr std::int64_t kAhead = 12;
    for (std::int64_t i = 0; i < count; ++i) {
      if (i + 2 * kAhead < count && !model_.transitions.shaped()) {
        const auto pair_at = [&](std::int64_t at) {
          return model_.first_pair[changed[at]] + choices[changed[at]];
        };
        __builtin_prefetch(model_.transitions.starts.data() + pair_at(i + 2 * kAhead));
        if (model_.num_pairs(changed[i + kAhead]) > 0)
          model_.transitions.prefetch(pair_at(i + kAhead));
      }
      pack(changed[i], changed[i], choices[changed[i]]);
    }
  });
  StateIndex last = model_.num_states() - 1;
  if (border_) {
    for (const auto& [ghost, state] : border_->repeats) pack(ghost, last = state, choices[state]);
  }
  for (std::int64_t position = model_.num_states(); position < size_; ++position)
    pack(position, last, choices[last]);
}

void SingleSweeps::sweep(LinearSystem& system, const Stop& stop) {
  struct Range : kernels::SingleRange {
    void operator+=(const Range& other) {
      low = std::min(low, other.low);
      high = std::max(high, other.high);
    }
  };
  const std::int64_t states = model_.num_states();
  float* const x = vectors_.data();
  float* residual = x + size_;
  float* spare = residual + size_;
  context_.team.split(states, kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    std::fill(x + begin, x + end, 0);
    for (std::int64_t i = begin; i < end; ++i) residual[i] = static_cast<float>(system.residual[i]);
  });
  std::fill(x + states, x + size_, 0);
  std::fill(residual + states, residual + size_, 0);
  float centre = 0;
  for (int products = 0; !stop(products); ++products) {
    const kernels::SingleSweep step{
        columns_.data(), width_, static_cast<float>(system.discount), centre, residual, spare, x};
    Range range{{HUGE_VALF, -HUGE_VALF}};
    const auto run = [&](std::int64_t first, std::int64_t last) {
      range += context_.team.sum(last - first, grain_, [&](std::int64_t begin, std::int64_t end) {
        return Range{context_.kernels.sweep_single(step, first + begin, first + end)};
      });
    };
    if (border_) {
      const std::int64_t last = border_->inner_end / kSlice * kSlice;
      const std::int64_t first =
          std::min(last, (std::int64_t{border_->inner_begin} + kSlice - 1) / kSlice * kSlice);
      border_->exchange(residual, [&] { run(first, last); });
      run(0, first);
      run(last, size_);
      range = context_.team.ranks().sum(range);
    } else {
      run(0, size_);
    }
    std::swap(residual, spare);
    system.set_size(range.low, range.high);
    if (system.up_to_constant) centre = range.low / 2 + range.high / 2;
  }
  context_.team.split(states, kLightGrain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) system.x[i] += x[i];
    std::copy(residual + begin, residual + end, &system.residual[begin]);
  });
}

}  // namespace bellmanite::detail
