#include <algorithm>
#include <numeric>

#include "cpu_test.hpp"

namespace sluice::kernels::test {
namespace {

struct Pivots {
  std::vector<Index> row_swaps;
  std::vector<Index> column_order;
  Index count = 0;

  explicit Pivots(Index cols) : row_swaps(cols), column_order(cols) {}
};

template <class T>
Pivots factor(const cpu::Routines<T>& kernels, Dense<T>& a, Index candidates, Real<T> threshold) {
  Pivots pivots(a.cols);
  pivots.count =
      kernels.factor_panel(a.view(), candidates, threshold, pivots.row_swaps.data(), pivots.column_order.data());
  return pivots;
}

/// Checks that L U + the Schur complement is the permuted `original`, and that the threshold bounds L.
template <class T>
void expect_factors_of(Dense<T> original, Dense<T> lu, const Pivots& pivots, Index candidates, Real<T> threshold) {
  std::vector<Index> rows(lu.rows);
  std::iota(rows.begin(), rows.end(), 0);
  for (Index i = 0; i < pivots.count; ++i) {
    ASSERT_TRUE(i <= pivots.row_swaps[i] && pivots.row_swaps[i] < candidates);
    std::swap(rows[i], rows[pivots.row_swaps[i]]);
  }
  for (Index j = 0; j < lu.cols; ++j) {
    const Index col = j < std::ssize(pivots.column_order) ? pivots.column_order[j] : j;
    for (Index i = 0; i < lu.rows; ++i) {
      const bool in_l = j < i && j < pivots.count;
      T sum = in_l ? lu(i, j) * lu(j, j) : lu(i, j);
      Real<T> size = magnitude(sum);
      for (Index k = 0; k < std::min({i, j, pivots.count}); ++k) {
        sum += lu(i, k) * lu(k, j);
        size += magnitude(lu(i, k)) * magnitude(lu(k, j));
      }
      ASSERT_LE(magnitude(sum - original(rows[i], col)), 16 * size * std::numeric_limits<Real<T>>::epsilon())
          << "at (" << i << ", " << j << ") of " << lu.rows << " x " << lu.cols;
      ASSERT_TRUE(!in_l || magnitude(lu(i, j)) * threshold <= (is_complex<T> ? 2.001 : 1.001));
    }
  }
}

template <class T>
Dense<T> whole(FrontView<T> front, std::mt19937& random) {
  Dense<T> a(front.order(), front.order(), random);
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) a(i, j) = front(i, j);
  }
  return a;
}

template <class T>
class Factor : public CpuTest<T> {};
TYPED_TEST_SUITE(Factor, Scalars);

CPU_TEST(Factor, PanelIsFactoredAndNoAcceptablePivotIsLeft) {
  Index rejected = 0;
  for (const Index cols : {0, 1, 2, 3, 5, 8, 13, 33, 70}) {
    for (const Index extra : {0, 1, 9, 50}) {
      for (const Real<TypeParam> threshold : {0.01F, 0.8F}) {
        const Index candidates = std::max(0, cols + extra / 4 - extra % 2);
        const Dense<TypeParam> original(cols + extra, cols, this->random);
        Dense<TypeParam> lu = original;
        const Pivots pivots = factor(this->kernels, lu, candidates, threshold);
        expect_factors_of(original, lu, pivots, candidates, threshold);
        for (Index j = pivots.count; j < cols; ++j, ++rejected) {
          Real<TypeParam> largest[2] = {0, 0};
          for (Index i = pivots.count; i < lu.rows; ++i) {
            largest[i < candidates] = std::max(largest[i < candidates], magnitude(lu(i, j)));
          }
          EXPECT_TRUE(largest[1] == 0 || largest[1] < threshold * largest[0]);
        }
      }
    }
  }
  EXPECT_GT(rejected, 20);
}

CPU_TEST(Factor, DiagonalIsPreferredAlsoAfterARejection) {
  Dense<TypeParam> a(40, 30, this->random);
  for (Index j = 0; j < a.cols; ++j) a(j, j) = 50, a(29 - j, j) += 10;
  for (Index j = 0; j < a.cols; ++j) a(j, 2) = 0, a(2, j) = 0, a(35, j) = 100;
  const Pivots pivots = factor(this->kernels, a, 30, 0.1F);
  ASSERT_EQ(pivots.count, 29);
  std::vector<Index> rows(30);
  std::iota(rows.begin(), rows.end(), 0);
  for (Index i = 0; i < pivots.count; ++i) std::swap(rows[i], rows[pivots.row_swaps[i]]);
  EXPECT_EQ(rows, pivots.column_order);
  EXPECT_EQ(rows.back(), 2);
}

CPU_TEST(Factor, ColumnsOfZerosOrWithANanAreRejected) {
  for (const Index row : {0, 7, 18, 36}) {
    Dense<TypeParam> a(37, 12, this->random);
    a(row, 3) = std::numeric_limits<Real<TypeParam>>::quiet_NaN();
    for (Index i = 0; i < a.rows; ++i) a(i, 6) = 0;
    const Pivots pivots = factor(this->kernels, a, a.rows, 0);
    ASSERT_EQ(pivots.count, 10);
    EXPECT_EQ(std::min(pivots.column_order[10], pivots.column_order[11]), 3);
    EXPECT_EQ(std::max(pivots.column_order[10], pivots.column_order[11]), 6);
  }
}

CPU_TEST(Factor, SizeOfTheEntriesDoesNotMatter) {
  using Limits = std::numeric_limits<Real<TypeParam>>;
  for (const Real<TypeParam> scale : {Limits::min() / 64, Limits::max() / 8}) {
    Dense<TypeParam> a(9, 1, this->random);
    for (Index i = 0; i < a.rows; ++i) a(i, 0) = scale * (i == 0 ? 4.F : 1.F);
    ASSERT_EQ(factor(this->kernels, a, 1, 0.1F).count, 1);
    for (Index i = 1; i < a.rows; ++i) EXPECT_LT(magnitude(a(i, 0) - TypeParam{0.25}), 1e-6);
  }
}

CPU_TEST(Factor, FrontHoldsFactorsAndSchurComplement) {
  Index delayed = 0;
  for (const Index count : {0, 1, 2, 4, 7, 17, 50}) {
    for (const Index border : {0, 1, 3, 14, 45}) {
      for (const Real<TypeParam> threshold : {0.01F, 0.8F}) {
        DenseFront<TypeParam> front(count, border, this->random);
        const Dense<TypeParam> original = whole(front.view(), this->random);
        Pivots pivots(count);
        pivots.count =
            this->kernels.factor_front(front.view(), threshold, pivots.row_swaps.data(), pivots.column_order.data());
        expect_factors_of(original, whole(front.view(), this->random), pivots, count, threshold);
        delayed += count - pivots.count;
      }
    }
  }
  EXPECT_GT(delayed, 20);
}

/// A random front with a strong diagonal, as `factor_on_diagonal` takes it.
template <class T>
Dense<T> padded_front(Index order, std::mt19937& random) {
  Dense<T> a(cpu::padded_order<T>(order), order, random, 0);
  for (Index j = 0; j < order; ++j) {
    a(j, j) += static_cast<Real<T>>(2 + order / 2.0);
    for (Index i = order; i < a.rows; ++i) a(i, j) = 0;
  }
  a.rows = order;
  return a;
}

CPU_TEST(Factor, StrongDiagonalNeedsNoSearch) {
  for (const Index count : {0, 1, 2, 3, 4, 5, 6, 7, 8, 13, 16, 17, 41}) {
    for (const Index border : {0, 1, 3, 14, 45}) {
      const Dense<TypeParam> original = padded_front<TypeParam>(count + border, this->random);
      Dense<TypeParam> work = original;
      DenseFront<TypeParam> front(count, border, this->random);
      ASSERT_TRUE(this->kernels.factor_on_diagonal(work.values.data(), 0.1F, front.view()));
      Pivots pivots(count);
      pivots.count = count;
      std::iota(pivots.row_swaps.begin(), pivots.row_swaps.end(), 0);
      pivots.column_order = pivots.row_swaps;
      expect_factors_of(original, whole(front.view(), this->random), pivots, count, 0.1F);
    }
  }
}

CPU_TEST(Factor, DiagonalIsRefusedForOneBadMultiplierOrPivot) {
  constexpr Index count = 19;
  constexpr Index order = 37;
  const Dense<TypeParam> original = padded_front<TypeParam>(order, this->random);
  DenseFront<TypeParam> front(count, order - count, this->random);
  for (Index j = 0; j < count; ++j) {
    for (Index i = j + 1; i < order; ++i) {
      Dense<TypeParam> work = original;
      work(i, j) = (i + j) % 3 == 0 ? std::numeric_limits<Real<TypeParam>>::quiet_NaN() : 12 * order;
      EXPECT_FALSE(this->kernels.factor_on_diagonal(work.values.data(), 0.1F, front.view())) << i << ", " << j;
    }
  }
  Dense<TypeParam> zero = padded_front<TypeParam>(1, this->random);
  zero(0, 0) = 0;
  EXPECT_FALSE(
      this->kernels.factor_on_diagonal(zero.values.data(), 0, DenseFront<TypeParam>(1, 0, this->random).view()));
}

CPU_TEST(Factor, BitsDoNotDependOnAlignment) {
  constexpr Index pivots = 61;
  constexpr Index order = 150;
  const Dense<TypeParam> original(order * order + order, 1, this->random);
  const auto result_at = [&](int shift) {
    std::vector<TypeParam> memory(shift);
    memory.insert(memory.end(), original.values.begin(), original.values.end());
    TypeParam* panel = memory.data() + shift;
    TypeParam* upper = panel + order * pivots;
    const FrontView<TypeParam> front = {panel, upper, upper + pivots * (order - pivots), pivots, order - pivots};
    Pivots chosen(pivots);
    this->kernels.factor_front(front, 0.01F, chosen.row_swaps.data(), chosen.column_order.data());
    for (const Triangle triangle : {Triangle::lower, Triangle::upper_transposed}) {
      this->kernels.solve_front(triangle, front, packed(panel + order * order, order, 1));
    }
    return std::vector(memory.begin() + shift, memory.end());
  };
  for (const int shift : {1, 2, 3}) EXPECT_TRUE(result_at(shift) == result_at(0));
}

CPU_TEST(Factor, RowsAreExchangedInTurn) {
  Dense<TypeParam> a(6, 5, this->random);
  Dense<TypeParam> expected = a;
  const Index swaps[] = {0, 5, 2, 5, 4};
  const Index source[] = {0, 5, 2, 1, 4, 3};
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) expected(i, j) = a(source[i], j);
  }
  this->kernels.swap_rows(a.view(), swaps, 5);
  EXPECT_TRUE(agree(a, expected, 0));
}

}  // namespace
}  // namespace sluice::kernels::test
