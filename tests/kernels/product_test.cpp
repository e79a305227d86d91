#include <array>

#include "cpu_test.hpp"

namespace sluice::kernels::test {
namespace {

constexpr Triangle triangles[] = {Triangle::lower, Triangle::upper, Triangle::lower_transposed,
                                  Triangle::upper_transposed};

template <class T>
class Product : public CpuTest<T> {
 protected:
  using CpuTest<T>::random;

  void check_products(Index m, Index n, Index k) {
    Dense<T> a(m, k, random);
    Dense<T> transposed(k, m, random);
    Dense<T> b(k, n, random);
    Dense<T> c(m, n, random);
    Dense<T> unset = c;
    Dense<T> difference = c;
    Dense<T> negated = c;
    for (Index i = 0; i < m; ++i) {
      for (Index l = 0; l < k; ++l) transposed(l, i) = a(i, l);
      for (Index j = 0; j < n; ++j) {
        T sum = 0;
        for (Index l = 0; l < k; ++l) sum += transposed(l, i) * b(l, j);
        difference(i, j) -= sum;
        negated(i, j) = -sum;
        unset(i, j) = std::numeric_limits<Real<T>>::quiet_NaN();
      }
    }
    Dense<T> other = c;
    this->kernels.subtract_product(a.view(), b.view(), c.view());
    this->kernels.subtract_transposed_product(transposed.view(), b.view(), other.view());
    this->kernels.negated_product(a.view(), b.view(), unset.view());
    EXPECT_TRUE(agree(c, difference, 8 * k)) << "inner size " << k;
    EXPECT_TRUE(agree(other, difference, 8 * k)) << "inner size " << k;
    EXPECT_TRUE(agree(unset, negated, 8 * k)) << "inner size " << k;
  }

  /// Makes a well-conditioned front, multiplies a random x by its triangle, and solves for x again.
  void check_solve(Triangle triangle, Index pivots, Index border, Index sides) {
    DenseFront<T> dense(pivots, border, random);
    const FrontView<T> front = dense.view();
    for (T& value : dense.panel.values) value /= Real<T>(pivots);
    for (Index i = 0; i < pivots; ++i) front(i, i) += 3;
    const bool lower = triangle == Triangle::lower || triangle == Triangle::lower_transposed;
    const bool plain = triangle == Triangle::lower || triangle == Triangle::upper;
    const auto entry = [&](Index i, Index j) -> T {
      if (i == j && (lower || i >= pivots)) return 1;
      return std::min(i, j) < pivots && (lower ? i > j : i <= j) ? front(i, j) : 0;
    };
    Dense<T> x(front.order(), sides, random);
    Dense<T> w = x;
    for (Index side = 0; side < sides; ++side) {
      for (Index i = 0; i < x.rows; ++i) {
        w(i, side) = 0;
        for (Index j = 0; j < x.rows; ++j) w(i, side) += (plain ? entry(i, j) : entry(j, i)) * x(j, side);
      }
    }
    if (border == 0) {
      Dense<T> b = w;
      this->kernels.solve_triangle(triangle, front.panel_view(), b.view());
      EXPECT_TRUE(agree(b, x, 8 * x.rows)) << "triangle " << static_cast<int>(triangle);
    }
    this->kernels.solve_front(triangle, front, w.view());
    EXPECT_TRUE(agree(w, x, 8 * x.rows)) << "triangle " << static_cast<int>(triangle) << ", pivots " << pivots;
  }
};
TYPED_TEST_SUITE(Product, Scalars);

CPU_TEST(Product, SmallShapesMatchPlainLoops) {
  for (Index m = 0; m < 70; ++m) {
    for (const Index n : {0, 1, 2, 3, 5, 6, 12, 19}) this->check_products(m, n, (m + 3 * n) % 11);
  }
}

CPU_TEST(Product, LargeShapesMatchPlainLoops) {
  using Shape = std::array<Index, 3>;
  for (const Shape shape : {Shape{131, 53, 300}, Shape{530, 29, 41}, Shape{9, 700, 20}, Shape{301, 1, 77}}) {
    this->check_products(shape[0], shape[1], shape[2]);
  }
}

CPU_TEST(Product, SolvesUndoAMultiplication) {
  for (const Triangle triangle : triangles) {
    for (const Index pivots : {0, 1, 2, 3, 4, 7, 8, 9, 16, 21, 67}) {
      for (const Index border : {0, 1, 22}) {
        for (const Index sides : {0, 1, 2, 19}) this->check_solve(triangle, pivots, border, sides);
      }
    }
  }
}

}  // namespace
}  // namespace sluice::kernels::test
