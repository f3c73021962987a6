#pragma once

#include <span>
#include <vector>

#include "backends/operator.hpp"

namespace bellmanite::detail {

/// The expectation of each shape at each base that it is used with, at shape * states + base. Equal
/// rows share an entry, and adjacent bases take plain vector loads where rows would need gathers.
class ShapeTable {
 public:
  static bool pays(const Transitions& transitions);
  explicit ShapeTable(const Transitions& transitions);

  void fill(std::span<const double> values, Context& context);
  [[nodiscard]] const double* data() const { return table_.data(); }

 private:
  struct Stretch {
    kernels::Row row;
    std::int64_t slot;
    std::int64_t count;
  };

  Buffer<double> table_;
  std::vector<Stretch> stretches_;
  std::vector<std::size_t> task_starts_{0};
};

}  // namespace bellmanite::detail
