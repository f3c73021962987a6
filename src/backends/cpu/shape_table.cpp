#include "backends/cpu/shape_table.hpp"

#include "strategy.hpp"

namespace bellmanite::detail {

bool ShapeTable::pays(const Transitions& transitions) {
  if (!transitions.shaped()) return false;
  const std::int64_t shapes = std::ssize(transitions.bases_of_shape);
  double used = 0;
  double terms = 0;
  for (std::int64_t shape = 0; shape < shapes; ++shape) {
    const auto [low, high] = transitions.bases_of_shape[shape];
    used += high - low + 1;
    terms += (high - low + 1.0) * transitions.stored_row(shape, 0).length;
  }
  return strategy::worth_a_table(static_cast<double>(shapes) * transitions.num_states, used, terms,
                                 static_cast<double>(transitions.num_rows),
                                 static_cast<double>(transitions.num_entries));
}

ShapeTable::ShapeTable(const Transitions& transitions)
    : table_(std::ssize(transitions.bases_of_shape) * transitions.num_states) {
  constexpr std::int64_t kLongestStretch = 2048;
  std::int64_t terms = 0;
  for (std::int64_t shape = 0; shape < std::ssize(transitions.bases_of_shape); ++shape) {
    const auto [low, high] = transitions.bases_of_shape[shape];
    for (std::int64_t base = low; base <= high; base += kLongestStretch) {
      const Stretch stretch{transitions.stored_row(shape, static_cast<StateIndex>(base)),
                            shape * transitions.num_states + base,
                            std::min(kLongestStretch, high - base + 1)};
      stretches_.push_back(stretch);
      terms += stretch.count * stretch.row.length;
      if (terms < 4 * strategy::kEntriesInTask) continue;
      task_starts_.push_back(stretches_.size());
      terms = 0;
    }
  }
  task_starts_.push_back(stretches_.size());
}

void ShapeTable::fill(std::span<const double> values, Context& context) {
  context.team.run(std::ssize(task_starts_) - 1, [&](std::int64_t task, int /*thread*/) {
    for (std::size_t i = task_starts_[task]; i < task_starts_[task + 1]; ++i) {
      const Stretch& stretch = stretches_[i];
      context.kernels.expect_shifts(stretch.row, values.data(), stretch.count,
                                    &table_[stretch.slot]);
    }
  });
}

}  // namespace bellmanite::detail
