#include "backends/cpu/linear/relaxation.hpp"

#include <algorithm>

namespace bellmanite::detail {

Relaxation::Relaxation(const Transitions& rows, double discount, std::vector<StateIndex> order,
                       Context& context)
    : rows_(rows),
      discount_(discount),
      context_(context),
      order_(std::move(order)),
      gains_(rows.num_states) {
  context.note("symmetric gauss-seidel");
  context.team.split(gains_.size(), rows.grain(), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t state = begin; state < end; ++state) {
      double stay = 0;
      rows.for_each(state, [&](StateIndex next, double p) { stay += next == state ? p : 0; });
      gains_[state] = static_cast<float>(1 / (1 - discount * stay));
    }
  });
}

void Relaxation::apply(std::span<const double> in, std::span<double> out) {
  std::ranges::fill(out, 0);
  const kernels::Relaxing relaxing{discount_, in.data(), gains_.data(),
                                   order_.empty() ? nullptr : order_.data(), out.data()};
  const std::int64_t size = rows_.num_states;
  const std::int64_t grain = rows_.grain();
  for (const int direction : {1, -1}) {
    for (std::int64_t done = 0; done < size; done += grain) {
      context_.kernels.relax(rows_.rows(), relaxing, direction > 0 ? done : size - 1 - done,
                             std::min(grain, size - done), direction);
      context_.monitor.poll();
    }
  }
}

}  // namespace bellmanite::detail
