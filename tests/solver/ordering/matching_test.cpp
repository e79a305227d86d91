#include "ordering/matching.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "ordering/assignment/assignment.hpp"
#include "solver/core/sample.hpp"

namespace sluice {
namespace {

using testing::HasSubstr;

/// Checks what `Matching` promises. Rounding two scale factors and two levels costs up to a factor of 2.3 each way.
void expect_well_scaled(const sample::Matrix& matrix, const Matching& matching) {
  std::vector<int> uses(matrix.order(), 0);
  const auto scaled = [&](Index i, Index j) {
    return std::abs(std::ldexp(matrix.at(i, j), matching.scaling.rows[i] + matching.scaling.cols[j]));
  };
  for (Index k = 0; k < matrix.order(); ++k) {
    const Index row = matching.row_of_col.empty() ? k : matching.row_of_col[k];
    ASSERT_EQ(++uses[row], 1);
    ASSERT_GE(scaled(row, k), 0.4);
    for (const Index j : matrix.pattern.row(k)) ASSERT_LE(scaled(k, j), 2.5);
  }
}

TEST(Level, IsTheLogarithmOverTheWholeRange) {
  for (const double size : {5e-324, 3e-310, 1e-300, 0.3, 1.0, 1.99, 7e22, 1.7e308}) {
    EXPECT_NEAR(level_of(-size), levels_a_bit * std::log2(size), 2.5) << size;
  }
  EXPECT_EQ(level_of(-0.0), level_of_zero);
  EXPECT_EQ(level_of(std::complex<float>(1, -8)), 3 * levels_a_bit);
}

TEST(Assignment, IsAsGoodAsTheBestOfAllPermutations) {
  runtime::Runtime rt({.workers = 1});
  for (unsigned seed = 0; seed < 300; ++seed) {
    const sample::Matrix matrix = sample::scattered(1 + seed % 6, seed % 20, false, seed);
    std::vector<Level> levels(matrix.values.size());
    std::transform(matrix.values.begin(), matrix.values.end(), levels.begin(), level_of<double>);
    const auto sum = [&](const Array<Index>& rows) {
      int total = 0;
      for (Index j = 0; j < matrix.order(); ++j) total += level_of(matrix.at(rows[j], j));
      return total;
    };
    Array<Index> rows(matrix.order());
    std::iota(rows.begin(), rows.end(), 0);
    int best = sum(rows);
    while (std::next_permutation(rows.begin(), rows.end())) best = std::max(best, sum(rows));
    EXPECT_EQ(sum(best_assignment(rt, {matrix.pattern, levels}).row_of_col), best) << seed;
  }
}

/// The entries that exceed their bounds, and the matched ones that fall short. With none, the matching is the best.
Offset flaws(SparseView<Level> matrix, const Assignment& assignment) {
  Offset found = 0;
  for (Index i = 0; i < matrix.pattern.order(); ++i) {
    int matches = 0;
    for (Offset k = matrix.pattern.starts[i]; k < matrix.pattern.starts[i + 1]; ++k) {
      const Index j = matrix.pattern.cols[k];
      const Offset slack = assignment.bounds.rows[i] + assignment.bounds.cols[j] - matrix.values[k];
      found += slack < 0;
      matches += assignment.row_of_col[j] == i && slack == 0;
    }
    found += matches != 1;
  }
  return found;
}

/// Searches here stay near where they start, and some cross from one region into the next. There are regions from an
/// order of about 67,000 on.
sample::Matrix shuffled_band(Index order, int decades) {
  std::mt19937 random(3);
  io::Triplets band = sample::zero(order);
  for (Index j = 0; j < order; ++j) {
    for (int k = 0; k < 4; ++k) {
      const Index col = k == 0 ? j : std::clamp<Index>(j + static_cast<Index>(random() % 201) - 100, 0, order - 1);
      band.add(static_cast<Index>(Offset{j} * 7919 % order), col, std::pow(10.0, random() % (100 * decades) / 100.0));
    }
  }
  return sample::Matrix(band);
}

TEST(Assignment, IsTheBestAndTheSameWithAnyNumberOfThreads) {
  for (const sample::Matrix& matrix : {shuffled_band(70'000, 6), shuffled_band(20'000, 200), sample::model("flow3d:17"),
                                       sample::scattered(30'000, 100'000, false, 1)}) {
    std::vector<Level> levels(matrix.values.size());
    std::ranges::transform(matrix.values, levels.begin(), level_of<double>);
    std::vector<Assignment> found;
    for (const int workers : {1, 5}) {
      runtime::Runtime rt({.workers = workers});
      found.push_back(best_assignment(rt, {matrix.pattern, levels}));
    }
    EXPECT_EQ(flaws({matrix.pattern, levels}, found[0]), 0);
    EXPECT_TRUE(found[0].row_of_col == found[1].row_of_col && found[0].bounds.rows == found[1].bounds.rows &&
                found[0].bounds.cols == found[1].bounds.cols);
  }
}

TEST(Matching, ScalesLargeHardCases) {
  runtime::Runtime rt({.workers = 3});
  for (const sample::Matrix& matrix : {sample::scattered(20'000, 80'000, false, 1), sample::model("flow3d:12"),
                                       sample::scattered(5000, 20'000, true, 2), sample::model("circuit:20")}) {
    expect_well_scaled(matrix, match_and_scale(rt, matrix.view(), false, 0));
  }
}

TEST(Matching, KeepsAStrongDiagonalHoweverItIsScaled) {
  runtime::Runtime rt({.workers = 1});
  for (const auto& [row_scale, col_scale] : {std::pair(1e150, 1.0), {1.0, 1e-150}, {1e100, 1e100}}) {
    const sample::Matrix matrix = sample::dense({{3, col_scale}, {row_scale, 5 * row_scale * col_scale}});
    for (const bool force : {false, true}) {
      const Matching matching = match_and_scale(rt, matrix.view(), force, 0);
      EXPECT_TRUE(matching.row_of_col.empty());
      expect_well_scaled(matrix, matching);
    }
  }
}

TEST(Matching, ForceLooksPastAFairDiagonal) {
  runtime::Runtime rt({.workers = 1});
  const sample::Matrix matrix = sample::dense({{1, 2}, {2, 1}});
  EXPECT_TRUE(match_and_scale(rt, matrix.view(), false, 0).row_of_col.empty());
  EXPECT_THAT(match_and_scale(rt, matrix.view(), true, 0).row_of_col, testing::ElementsAre(1, 0));
}

TEST(Matching, LongSymmetricRowsKeepADiagonalThatIsNearlyTheBest) {
  runtime::Runtime rt({.workers = 1});
  for (const Index order : {6, 16}) {
    io::Triplets full = sample::zero(order);
    for (Index i = 0; i < order; ++i) {
      for (Index j = 0; j < order; ++j) full.add(i, j, i == j ? (i < 2 ? 0 : 1) : (i ^ j) == 1 ? 2 : 0.01);
    }
    const Matching matching = match_and_scale(rt, sample::Matrix(full).view(), false, 0);
    EXPECT_EQ(matching.row_of_col.at(0), 1);
    EXPECT_EQ(matching.row_of_col.at(2), order == 16 ? 2 : 3);
  }
}

/// A mesh's matrix, and a constraint on every `step`-th run of 30 unknowns, whose entries are `scale` times as large.
sample::Matrix saddle_point(Index step, double scale) {
  std::mt19937 random(5);
  io::Triplets saddle = matrices::generate("elas3d:9");
  const Index inner = saddle.rows;
  for (Index first = 0; first + 30 <= inner; first += step, saddle.cols = ++saddle.rows) {
    for (Index j = first; j < first + 30; ++j) {
      const double value = scale * std::exp2(static_cast<double>(random() % 400) / 100);
      saddle.add(saddle.rows, j, value);
      saddle.add(j, saddle.rows, value);
    }
  }
  return sample::Matrix(saddle);
}

TEST(Matching, PairsEachConstraintOfASaddlePointWithOneLargeEntry) {
  runtime::Runtime rt({.workers = 2});
  for (const double scale : {1e-9, 1.0, 1e9}) {
    const sample::Matrix matrix = saddle_point(7, scale);
    const Matching matching = match_and_scale(rt, matrix.view(), false, 0);
    const auto scaled = [&](Index i, Index j) {
      return std::abs(std::ldexp(matrix.at(i, j), matching.scaling.rows[i] + matching.scaling.cols[j]));
    };
    for (Index j = 0; j < matrix.order(); ++j) {
      const Index row = matching.row_of_col.at(j);
      ASSERT_EQ(matching.row_of_col[row], j);
      ASSERT_GE(scaled(row, j), 0.1);
      for (const Index k : matrix.pattern.row(j)) ASSERT_LE(scaled(j, k), 2.5);
    }
  }
}

TEST(Assignment, IsTheBestOnASymmetricMatrixWithAndWithoutOneMisfit) {
  runtime::Runtime rt({.workers = 2});
  const sample::Matrix matrix = sample::scattered(5000, 20'000, true, 2);
  std::vector<Level> levels(matrix.values.size());
  std::ranges::transform(matrix.values, levels.begin(), level_of<double>);
  for (const Level misfit : {0, 900}) {
    levels[1] = static_cast<Level>(levels[1] + misfit);
    EXPECT_EQ(flaws({matrix.pattern, levels}, best_assignment(rt, {matrix.pattern, levels})), 0);
  }
}

TEST(Matching, SpansTheWholeRangeOfDouble) {
  runtime::Runtime rt({.workers = 1});
  for (const sample::Matrix& matrix :
       {sample::dense({{1e-300, 1e300}, {1e300, 1e-300}}), sample::dense({{1e-300, 2e-300}, {1e300, 0}}),
        sample::dense({{1e-300, 0}, {0, 1e300}}), sample::dense({{0, 1e-320}, {1e-320, 0}})}) {
    expect_well_scaled(matrix, match_and_scale(rt, matrix.view(), false, 0));
  }
}

TEST(Matching, EquilibratesWhereTheBoundsWouldOverflow) {
  runtime::Runtime rt({.workers = 1});
  io::Triplets chain = sample::zero(1000);
  for (Index i = 0; i < 1000; ++i) chain.add(i, i, 1);
  for (Index i = 1; i < 1000; ++i) chain.add(i - 1, i, 1024);
  const Matching matching = match_and_scale(rt, sample::Matrix(chain).view(), false, 0);
  EXPECT_TRUE(matching.row_of_col.empty());
  EXPECT_THAT(matching.scaling.rows, testing::Each(testing::AnyOf(0, 10)));
  EXPECT_THAT(matching.scaling.cols, testing::Each(testing::AnyOf(0, -10)));
}

// A supply rail: were its entries as large as the pivots, a weakened pivot would be delayed all the way to the root.
TEST(Matching, ScalesALongRowDownAsFarAsItsColumnAllows) {
  runtime::Runtime rt({.workers = 1});
  constexpr Index order = 1025;
  for (const int bits : {0, 4, 10, 20}) {
    io::Triplets star = sample::zero(order);
    star.add(0, 0, std::ldexp(1.0, bits));
    for (Index i = 1; i < order; ++i) {
      star.add(i, i, 1);
      star.add(0, i, -1);
      star.add(i, 0, 1);
    }
    const sample::Matrix matrix(star);
    for (const bool force : {false, true}) {
      const Matching matching = match_and_scale(rt, matrix.view(), force, 0);
      expect_well_scaled(matrix, matching);
      EXPECT_EQ(matching.scaling.rows[1] - matching.scaling.rows[0], std::min(bits, 10));
    }
  }
}

TEST(Matching, RefusesAStructurallySingularMatrix) {
  runtime::Runtime rt({.workers = 1});
  const auto refusal = [&](const sample::Matrix& matrix) {
    return sample::refusal(Failure::singular, [&] { match_and_scale(rt, matrix.view(), false, 1); });
  };
  EXPECT_THAT(refusal(sample::dense({{1, 1}, {0, 0}})), HasSubstr("structural rank is 1, and row 2 is zero"));
  EXPECT_THAT(refusal(sample::dense({{0, 1}, {0, 1}})), HasSubstr("structural rank is 1, and column 1 is zero"));
  EXPECT_THAT(refusal(sample::dense({{1, 1, 1}, {1, 0, 0}, {2, 0, 0}})),
              testing::ContainsRegex("rank is 2, and no pivot is left for row [23] or column [23]"));
  EXPECT_THAT(refusal(sample::Matrix(sample::zero(4))), HasSubstr("structural rank is 0"));
}

// Each of the free rows can reach the whole chain, and none can be matched: one full search for each would never end.
TEST(Matching, FindsTheRankWhenManyRowsAreHopeless) {
  runtime::Runtime rt({.workers = 2});
  constexpr Index half = 30'000;
  io::Triplets triplets = sample::zero(2 * half);
  for (Index i = 0; i < half; ++i) {
    triplets.add(i, i, 1);
    triplets.add(i, (i + 1) % half, 1);
    triplets.add(half + i, i, 1);
  }
  const sample::Matrix matrix(triplets);
  EXPECT_THAT(sample::refusal(Failure::singular, [&] { match_and_scale(rt, matrix.view(), false, 0); }),
              HasSubstr("structural rank is 30000,"));
}

}  // namespace
}  // namespace sluice
