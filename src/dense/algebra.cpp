#include "dense/algebra.hpp"

#include <algorithm>

#include "base/team.hpp"
#include "kernels/dispatch.hpp"

namespace bellmanite::dense {
namespace {

Product product_of(Matrix& out, const Matrix& left, const Matrix& right, const Form& form) {
  return {.left = left.row(0),
          .left_stride = form.transpose_left ? 1 : left.stride(),
          .left_step = form.transpose_left ? left.stride() : 1,
          .right = right.row(0),
          .right_stride = right.stride(),
          .out = out.row(0),
          .out_stride = out.stride(),
          .height = out.rows(),
          .depth = right.rows(),
          .width = out.columns(),
          .factor = form.factor,
          .add = form.add,
          .band = form.symmetric ? 0 : out.rows()};
}

}  // namespace

Algebra::Algebra(detail::Team* team, InstructionSet instruction_set)
    : kernels_(&kernels::table_for<Kernels>(instruction_set)), team_(team) {}

void Algebra::multiply(Matrix& out, const Matrix& left, const Matrix& right,
                       const Form& form) const {
  out.reshape(form.transpose_left ? left.columns() : left.rows(), right.columns());
  multiply(product_of(out, left, right, form));
  if (form.symmetric) out.mirror();
}

void Algebra::multiply(Wide& out, const Wide& left, const Wide& right, const Form& form) const {
  out.reshape(form.transpose_left ? left.columns() : left.rows(), right.columns());
  const LowParts low{left.low.row(0), right.low.row(0), out.low.row(0)};
  multiply(product_of(out.high, left.high, right.high, form), &low);
  if (form.symmetric) out.mirror();
}

void Algebra::count_work(std::int64_t entries) const {
  if (team_ != nullptr) team_->count_work(entries);
}

void Algebra::multiply(const Product& product, const LowParts* low) const {
  const std::int64_t terms = product.height * product.depth * product.width;
  if (terms == 0 && (product.add || product.depth > 0)) return;
  count_work(terms / kLine + 1);
  constexpr std::int64_t kWorthSharing = 1 << 20;
  if (terms < (low == nullptr ? kWorthSharing : kWorthSharing / 8)) {
    return low == nullptr ? kernels_->multiply(product) : kernels_->multiply_wide(product, *low);
  }
  // The rows of `left` that one task reads stay in the second cache.
  constexpr std::int64_t kRows = 240;
  constexpr std::int64_t kColumns = 96;
  const std::int64_t across = (product.width + kColumns - 1) / kColumns;
  const auto task = [&](std::int64_t index, int /*thread*/) {
    const std::int64_t row = index / across * kRows;
    const std::int64_t column = index % across * kColumns;
    const std::int64_t corner = row * product.out_stride + column;
    Product part = product;
    part.left += row * product.left_stride;
    part.right += column;
    part.out += corner;
    part.height = std::min(kRows, product.height - row);
    part.width = std::min(kColumns, product.width - column);
    part.band += column - row;
    if (low == nullptr) return kernels_->multiply(part);
    kernels_->multiply_wide(
        part, {low->left + row * product.left_stride, low->right + column, low->out + corner});
  };
  const std::int64_t tasks = (product.height + kRows - 1) / kRows * across;
  if (team_ != nullptr) return team_->run(tasks, task);
  for (std::int64_t index = 0; index < tasks; ++index) task(index, 0);
}

}  // namespace bellmanite::dense
