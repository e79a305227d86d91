// The CUDA kernels against plain loops and the CPU's kernels: in the emulator, and on a GPU if there is one.
#include <numeric>

#include "kernels/bench.hpp"

namespace sluice::kernels::test {
namespace {

/// The plain reference: eliminates the first `pivots` rows and columns where they stand.
template <class Matrix>
void eliminate(Matrix&& a, Index rows, Index cols, Index pivots) {
  for (Index k = 0; k < pivots; ++k) {
    for (Index i = k + 1; i < rows; ++i) {
      a(i, k) /= a(k, k);
      for (Index j = k + 1; j < cols; ++j) a(i, j) -= a(i, k) * a(k, j);
    }
  }
}

template <class T>
Dense<T> dominant(Index rows, Index cols, std::mt19937& random) {
  Dense<T> a(rows, cols, random);
  for (T& value : a.values) value /= static_cast<Real<T>>(cols);
  for (Index j = 0; j < cols; ++j) a(j, j) += 2;
  return a;
}

template <class T>
void check_speculation(Bench<T>& bench) {
  for (const auto& [rows, cols] : {std::pair(1, 1), {40, 32}, {170, 33}, {150, 135}}) {
    Dense<T> a = dominant<T>(rows, cols, bench.random);
    Dense<T> spoilt = a;
    spoilt(rows - 1, cols - 1) = rows > cols ? 1000 : 0;
    Dense<T> expected = a;
    eliminate(expected, rows, cols, cols);
    std::vector<Index> failed(2, -1);
    bench.run(
        [&](auto& kernels, T* good, T* bad, Index* flags) {
          kernels.speculate_panel(at(good, a), 0.01F, flags);
          kernels.speculate_panel(at(bad, a), 0.01F, flags + 1);
        },
        a.values, spoilt.values, failed);
    EXPECT_TRUE(agree(a, expected, 50));
    EXPECT_EQ(failed, (std::vector<Index>{0, 1}));
  }
}

/// A symmetric panel's L is that of its LU, unless it has pairs.
template <class T>
void check_rows_below(Bench<T>& bench, Symmetry symmetry) {
  for (const auto& [rows, cols] : {std::pair(2, 1), {40, 32}, {170, 33}, {150, 135}}) {
    Dense<T> a = dominant<T>(rows, cols, bench.random);
    for (Index j = 0; j < cols && symmetry != Symmetry::general; ++j) {
      for (Index i = 0; i <= j; ++i) a(i, j) = i == j ? on_diagonal(a(j, j), symmetry) : mirror_of(a(j, i), symmetry);
    }
    Dense<T> expected = a;
    eliminate(expected, rows, cols, cols);
    for (Index j = 0; j < cols; ++j) {
      if (j > 0 && symmetry != Symmetry::general) expected(j - 1, j) = 0;
      std::copy_n(&expected(0, j), cols, &a(0, j));
    }
    Dense<T> spoilt = a;
    spoilt(rows - 1, cols - 1) = 1000;
    std::vector<T> room(cols * cols);
    std::vector<Index> failed(2, -1);
    bench.run(
        [&, width = cols](auto& kernels, T* good, T* bad, T* turned, Index* flags) {
          const View<T> square = at(good, a).row_range(0, width);
          const View<T> upper = symmetry == Symmetry::general ? square : packed(turned, width, width);
          if (symmetry != Symmetry::general) kernels.transpose(square, symmetry, upper);
          for (T* panel : {good, bad})
            kernels.solve_below(square, upper, {0.01F, 0, symmetry}, at(panel, a).row_range(width, a.rows), flags++);
        },
        a.values, spoilt.values, room, failed);
    EXPECT_TRUE(agree(a, expected, 50));
    EXPECT_EQ(failed, (std::vector<Index>{0, 1}));
  }
}

/// With a strong `diagonal`, only the windows that hold a column to be delayed need a search.
template <class T>
void check_pivoting(Bench<T>& bench, Index rows, Index cols, double diagonal) {
  const Index candidates = cols + 10;
  Dense<T> original(rows, cols, bench.random);
  for (Index j = 0; j < cols; ++j) original(j, j) += static_cast<Real<T>>(diagonal);
  for (const Index j : {3, 40, 69}) original(rows - 1 - j % 7, j) = 1e5;  // columns that have to be delayed
  Dense<T> a = original;
  std::vector<Index> numbers(PivotRecord<Index>::size(cols));
  bench.run(
      [&](auto& kernels, T* panel, Index* data) {
        kernels.factor_panel(at(panel, a), candidates, 0.5F, {data, cols});
      },
      a.values, numbers);
  const PivotRecord<Index> record{numbers.data(), cols};
  EXPECT_LE(record.eliminated(), cols - 3);
  EXPECT_GT(record.eliminated(), cols / 2);

  Dense<T> expected = original;
  for (Index j = 0; j < cols; ++j) std::copy_n(&original(0, record.column_order()[j]), rows, &expected(0, j));
  cpu::swap_rows(expected.view(), record.row_swaps(), record.eliminated());
  eliminate(expected, rows, cols, record.eliminated());
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) {
      ASSERT_LE(magnitude(a(i, j) - expected(i, j)),
                1e4 * std::numeric_limits<Real<T>>::epsilon() * (1 + magnitude(a(i, j))));
      ASSERT_TRUE(j >= record.eliminated() || i <= j || magnitude(a(i, j)) <= 4.001);
    }
    ASSERT_TRUE(j >= record.eliminated() || record.row_swaps()[j] < candidates);
  }
}

template <class T>
void check_solves_and_products(Bench<T>& bench) {
  using enum Triangle;
  for (const Index columns : {1, 3, 9}) {
    for (const Triangle triangle : {lower, upper, lower_transposed, upper_transposed}) {
      Dense<T> lu = dominant<T>(75, 75, bench.random);
      Dense<T> b(75, columns, bench.random);
      Dense<T> c(41, columns, bench.random);
      Dense<T> expected_b = b;
      Dense<T> expected_c = c;
      const bool plain = triangle == lower || triangle == upper;
      const auto part = [&](View<T> all) { return plain ? all.row_range(0, 41) : all.col_range(0, 41); };
      cpu::solve_triangle<T>(triangle, lu.view(), expected_b.view());
      (plain ? cpu::subtract_product<T> : cpu::subtract_transposed_product<T>)(part(lu.view()), expected_b.view(),
                                                                               expected_c.view());
      std::vector<T> mailbox(75 * columns);
      bench.run(
          [&](auto& kernels, T* a, T* x, T* y, T* scratch) {
            kernels.solve_triangle(triangle, at(a, lu), at(x, b), scratch);
            plain ? kernels.subtract_product(part(at(a, lu)), at(x, b), at(y, c))
                  : kernels.subtract_transposed_product(part(at(a, lu)), at(x, b), at(y, c));
          },
          lu.values, b.values, c.values, mailbox);
      EXPECT_TRUE(agree(b, expected_b, 50));
      EXPECT_TRUE(agree(c, expected_c, 50));
    }
  }
}

template <class T>
void check_tile_solve(Bench<T>& bench) {
  for (const auto& [rows, cols] : {std::pair(1, 1), {64, 3}, {170, 70}}) {
    Dense<T> lu = dominant<T>(rows, rows, bench.random);
    Dense<T> b(rows, cols, bench.random);
    Dense<T> expected = b;
    cpu::solve_triangle<T>(Triangle::lower, lu.view(), expected.view());
    bench.run([&](auto& kernels, T* a, T* x) { kernels.solve_triangle(Triangle::lower, at(a, lu), at(x, b), nullptr); },
              lu.values, b.values);
    EXPECT_TRUE(agree(b, expected, 50));
  }
}

template <class T>
void check_assembly(Bench<T>& bench) {
  Dense<T> top(10, 20, bench.random);
  Dense<T> bottom(1040, 20, bench.random);
  Dense<T> child(133, 133, bench.random);
  std::vector<Index> map(1050);
  std::iota(map.begin(), map.end(), 0);
  std::shuffle(map.begin() + 55, map.end(), bench.random);
  std::shuffle(map.begin(), map.begin() + 140, bench.random);
  std::vector<Entry> entries{{1, false, 3, 2, 31}, {0, false, -1, 100, 49}, {0, false, 0, 5, 5}};
  std::vector<T> values{1, 2};

  Dense<T> expected_top = top;
  Dense<T> expected_bottom = bottom;
  const auto expected = [&](Index i, Index j) -> T& {
    return i < 10 ? expected_top(i, j - 30) : expected_bottom(i - 10, j - 30);
  };
  for (Index k = 0; k < 1050 * 20; ++k) expected(k % 1050, 30 + k / 1050) = 0;
  expected(2, 31) = 16;
  expected(100, 49) = 0.5;
  for (Index k = 0; k < 133 * 133; ++k) {
    if (map[k / 133] >= 30 && map[k / 133] < 50) expected(map[k % 133], map[k / 133]) += T{3} * child(k % 133, k / 133);
  }
  bench.run(
      [&](auto& kernels, T* upper, T* lower, T* block, Index* places, Entry* list, T* numbers) {
        const Addend<T> addend{at(block, child), places, places};
        kernels.assemble({at(upper, top), at(lower, bottom), 30}, {list, 3, numbers, {}},
                         std::array{addend, addend, addend});
      },
      top.values, bottom.values, child.values, map, entries, values);
  EXPECT_TRUE(agree(top, expected_top, 32));
  EXPECT_TRUE(agree(bottom, expected_bottom, 32));
}

/// Fronts of every size class, without children.
template <class T>
void check_batch(Bench<T>& bench) {
  std::vector<BatchFront> fronts;
  std::vector<Entry> entries;
  std::vector<T> values;
  Offset size = 0;
  for (const auto& [pivots, border] :
       {std::pair(3, 9), {1, 0}, {9, 20}, {32, 9}, {5, 59}, {70, 3}, {40, 100}, {2, 80}}) {
    const Index order = pivots + border;
    fronts.push_back(
        {size, 0, size + order * order - border * border, 0, size, order * order, pivots, 0, border, 0, 0, 0});
    Dense<T> a = dominant<T>(order, order, bench.random);
    for (Index k = 0; k < order * order; ++k) {
      entries.push_back({size++, false, 0, k % order, k / order});
      values.push_back(a(k % order, k / order));
    }
  }
  Dense<T> found(static_cast<Index>(size), 1, bench.random);
  Dense<T> expected = found;
  for (const BatchFront& f : fronts) {
    T* panel = &expected.values[f.factors];
    const FrontView<T> front{panel, panel + (f.pivots + f.border) * f.pivots, expected.values.data() + f.contribution,
                             f.pivots, f.border};
    for (const Entry& entry : std::span(entries).subspan(f.first_entry, f.entries))
      front(entry.row, entry.col) = values[entry.source];
    eliminate(front, front.order(), front.order(), f.pivots);
  }
  std::vector<Index> failed(fronts.size() + 1, -1);
  const std::vector<BatchFront> on_host = fronts;
  bench.run(
      [&](auto& kernels, BatchFront* list, T* all, T* numbers, Entry* places, Index* flags) {
        kernels.speculate_batch({on_host, list, nullptr, all, all, nullptr, nullptr, numbers, places, nullptr, nullptr},
                                {0.01F}, flags);
      },
      fronts, found.values, values, entries, failed);
  EXPECT_TRUE(agree(found, expected, 50));
  EXPECT_EQ(failed, std::vector<Index>(failed.size(), 0));
}

template <class T>
void check_residual(Bench<T>& bench) {
  constexpr Index n = 300;
  std::vector<Offset> starts{0};
  std::vector<Index> cols;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; j += i % 100 == 7 ? 1 : 20 + i) cols.push_back(j);
    starts.push_back(std::ssize(cols));
  }
  Dense<T> values(static_cast<Index>(cols.size()), 1, bench.random);
  Dense<T> vectors(n, 4, bench.random);
  Dense<T> expected = vectors;
  const auto problem = [&](const Offset* rows, const Index* places, const T* numbers, View<T> v) {
    return ResidualProblem<T>{n,           starts.back(), rows,        places,     numbers,
                              v.column(0), v.column(1),   v.column(2), v.column(3)};
  };
  const ResidualNorms wanted =
      cpu::residual_rows(problem(starts.data(), cols.data(), values.values.data(), expected.view()), 0, n);
  std::vector<ResidualNorms> norms(1);
  bench.run([&](auto& kernels, Offset* rows, Index* places, T* numbers, T* v,
                ResidualNorms* result) { kernels.residual(problem(rows, places, numbers, at(v, vectors)), result); },
            starts, cols, values.values, vectors.values, norms);
  EXPECT_TRUE(agree(vectors, expected, 100));
  using Norms = ResidualNorms;
  for (const auto norm : {&Norms::componentwise, &Norms::residual, &Norms::matrix, &Norms::x, &Norms::b,
                          &Norms::residual_by_row, &Norms::b_by_row, &Norms::products_by_row, &Norms::step}) {
    EXPECT_GT(wanted.*norm, 0);
    EXPECT_NEAR(norms[0].*norm, wanted.*norm, 1e-12);
  }
}

class DeviceKernels : public emulator::HardwareTest {
 protected:
  template <class Check>
  static void for_each_scalar(Check check) {
    std::tuple<Bench<float>, Bench<double>, Bench<std::complex<double>>> benches(GetParam(), GetParam(), GetParam());
    std::apply([&](auto&... bench) { (check(bench), ...); }, benches);
  }
};

TEST_P(DeviceKernels, SpeculateOnAPanel) {
  for_each_scalar([](auto& bench) { check_speculation(bench); });
}
TEST_P(DeviceKernels, SolveBelowASquare) {
  for (const Symmetry symmetry : {Symmetry::general, Symmetry::symmetric, Symmetry::hermitian})
    for_each_scalar([&](auto& bench) { check_rows_below(bench, symmetry); });
}
TEST_P(DeviceKernels, PivotAndDelay) {
  for_each_scalar([](auto& bench) { check_pivoting(bench, 110, 70, 0); });
  for_each_scalar([](auto& bench) { check_pivoting(bench, 260, 140, 40); });
}
TEST_P(DeviceKernels, SolveAndMultiply) {
  for_each_scalar([](auto& bench) { check_solves_and_products(bench); });
}
TEST_P(DeviceKernels, SolveForATile) {
  for_each_scalar([](auto& bench) { check_tile_solve(bench); });
}
TEST_P(DeviceKernels, AssembleATile) {
  for_each_scalar([](auto& bench) { check_assembly(bench); });
}
TEST_P(DeviceKernels, SpeculateOnABatch) {
  for_each_scalar([](auto& bench) { check_batch(bench); });
}
TEST_P(DeviceKernels, ComputeAResidual) {
  for_each_scalar([](auto& bench) { check_residual(bench); });
}

INSTANTIATE_TEST_SUITE_P(On, DeviceKernels, testing::Values(Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::kernels::test
