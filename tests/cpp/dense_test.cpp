#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <vector>

#include "base/random.hpp"
#include "base/team.hpp"
#include "dense/lu.hpp"

namespace bellmanite::dense {
namespace {

Matrix random_entries(std::int64_t rows, std::int64_t columns, detail::RandomStream& random) {
  Matrix result(rows, columns);
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; ++j) result(i, j) = 2 * random.uniform() - 1;
  }
  return result;
}

Matrix product_by_definition(const Matrix& left, const Matrix& right) {
  Matrix result(left.rows(), right.columns());
  for (std::int64_t i = 0; i < left.rows(); ++i) {
    for (std::int64_t k = 0; k < right.rows(); ++k) {
      for (std::int64_t j = 0; j < right.columns(); ++j) result(i, j) += left(i, k) * right(k, j);
    }
  }
  return result;
}

template <typename Numbers>
double distance_between(Numbers left, const Numbers& right) {
  left.add(right, -1);
  return left.norm();
}

TEST(Dense, ProductsOfEveryFormMatchTheDefinition) {
  detail::RandomStream random(1);
  for (const auto [height, depth, width] :
       {std::array{1, 1, 1}, {4, 0, 3}, {7, 5, 9}, {13, 120, 33}, {50, 3, 140}, {245, 44, 100}}) {
    const Matrix left = random_entries(height, depth, random);
    const Matrix right = random_entries(depth, width, random);
    const Matrix expected = product_by_definition(left, right);
    const Matrix square = product_by_definition(left, left.transposed());
    for (const InstructionSet set : available_instruction_sets()) {
      detail::Team team(2);
      const Algebra algebra(&team, set);
      Matrix out = algebra.product(left, right);
      EXPECT_LT(distance_between(out, expected), 1e-12);
      EXPECT_EQ(distance_between(out, Algebra(nullptr, set).product(left, right)), 0);
      algebra.multiply(out, left.transposed(), right,
                       {.factor = -1, .add = true, .transpose_left = true});
      EXPECT_LT(out.norm(), 1e-12);
      algebra.multiply(out, left, left.transposed(), {.symmetric = true});
      EXPECT_LT(distance_between(out, square), 1e-12);
    }
  }
}

TEST(Dense, SolvesLeaveSmallResiduals) {
  detail::RandomStream random(2);
  for (const std::int64_t size : {1, 2, 8, 9, 23, 64, 101}) {
    const Matrix matrix = random_entries(size, size, random);
    const Matrix sides = random_entries(size, 11, random);
    for (const InstructionSet set : available_instruction_sets()) {
      Lu lu(Algebra(nullptr, set));
      ASSERT_TRUE(lu.factor(matrix));
      Matrix solution = sides;
      lu.solve(solution);
      const double allowed = 1e-14 * matrix.norm() * solution.norm();
      EXPECT_LT(distance_between(product_by_definition(matrix, solution), sides), allowed);

      const Matrix side = sides.block(0, 0, size, 1);
      std::vector<double> x(size);
      side.copy_to(x.data());
      lu.solve(x);
      EXPECT_LT(distance_between(product_by_definition(matrix, {size, 1, x.data()}), side),
                allowed);
      side.copy_to(x.data());
      lu.solve_transposed(x);
      EXPECT_LT(
          distance_between(product_by_definition({1, size, x.data()}, matrix).transposed(), side),
          10 * allowed);
    }
  }
}

TEST(Dense, SingularAndNonFiniteMatricesHaveNoFactors) {
  for (const double corner : {4.0, HUGE_VAL, std::nan("")}) {
    const double numbers[] = {1, 2, 2, corner};
    EXPECT_FALSE(Lu().factor({2, 2, numbers}));
    EXPECT_FALSE(BasicLu<Wide>().factor(Wide(Matrix(2, 2, numbers))));
  }
}

// Pascal's matrix has whole entries, a determinant of 1, and at this size a condition of 1e21.
TEST(Dense, WideMatricesSolveWhatDoublesCannot) {
  constexpr std::int64_t kSize = 20;
  Matrix pascal(kSize, kSize);
  Matrix signs(kSize, 1);
  for (std::int64_t i = 0; i < kSize; ++i) {
    signs(i, 0) = i % 3 == 0 ? 1 : -1;
    for (std::int64_t j = 0; j < kSize; ++j) {
      pascal(i, j) = i == 0 || j == 0 ? 1 : pascal(i - 1, j) + pascal(i, j - 1);
    }
  }
  for (const InstructionSet set : available_instruction_sets()) {
    const Algebra algebra(nullptr, set);
    BasicLu<Wide> lu(algebra);
    ASSERT_TRUE(lu.factor(Wide(pascal)));
    Wide solution(product_by_definition(pascal, signs));
    lu.solve(solution);
    EXPECT_LT(distance_between(solution.high, signs), 1e-10);
    EXPECT_TRUE(is_positive_definite(algebra, Wide(pascal), 0));
    Wide lowered(pascal);
    lowered.add_to_diagonal(-1e-10);
    EXPECT_FALSE(is_positive_definite(algebra, lowered, 0));
  }
}

}  // namespace
}  // namespace bellmanite::dense
