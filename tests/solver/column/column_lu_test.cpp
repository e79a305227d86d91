#include "column/column_lu.hpp"

#include <gmock/gmock.h>

#include <map>
#include <numeric>

#include "column/blocks.hpp"
#include "column/method.hpp"
#include "column/schedule.hpp"
#include "kernels/dense.hpp"
#include "sluice/error.hpp"

namespace sluice {
namespace {

using kernels::magnitude;
using kernels::test::random_scalar;

template <class T>
using Entries = std::map<std::pair<Index, Index>, T>;

Array<Index> identity(Index order) {
  Array<Index> numbers(order);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// A matrix and its column LU.
template <class T>
struct System {
  runtime::Runtime rt;
  SparseRows pattern;
  std::vector<T> values;
  std::unique_ptr<Factorization<T>> lu;
  std::function<bool(const Progress&)> progress;

  System(Index order, const Entries<T>& entries, int workers = 2) : rt({.workers = workers}) {
    pattern.starts.assign(order + 1, 0);
    for (const auto& [place, value] : entries) {
      ++pattern.starts[place.first + 1];
      pattern.cols.push_back(place.second);
      values.push_back(value);
    }
    std::partial_sum(pattern.starts.begin(), pattern.starts.end(), pattern.starts.begin());
  }

  Elimination natural_order(double forecast_flops) {
    Elimination elimination;
    elimination.row_order = elimination.col_order = identity(pattern.order());
    elimination.work.flops = forecast_flops;
    return elimination;
  }

  /// Prefers the diagonal, in the natural order, however weak it is.
  void plan_naively(double forecast_flops = 1e9) {
    Scaling scaling;
    for (Index i = 0; i < pattern.order(); ++i) {
      scaling.rows.push_back(static_cast<std::int16_t>(i % 2));
      scaling.cols.push_back(static_cast<std::int16_t>(i % 5 * 9 - 11));
    }
    lu = make_column_lu<T>(rt, pattern, scaling, natural_order(forecast_flops));
  }

  /// Returns whether the column LU was chosen.
  bool plan() {
    Survey survey{match_and_scale<T>(rt, {pattern, values}, false, 0), {}};
    survey.blocks = blocks_worth_finding(pattern, survey.matching.row_of_col);
    MethodPlan method = plan_method<T>(rt, {pattern, values}, survey, {}, {});
    if (method.by_columns) lu = make_column_lu<T>(rt, pattern, survey.matching.scaling, std::move(method.elimination));
    return method.by_columns;
  }

  FactorCounts factor(bool reuse_pivots = false) {
    return lu->factor(rt.adopt(std::vector(values)), {0.1, reuse_pivots, 1, progress});
  }

  /// The largest residual of three solves, over epsilon times the largest term that went into one.
  double error(bool transposed = false) {
    constexpr Index sides = 3;
    const Index order = pattern.order();
    std::mt19937 random(7);
    std::vector<T> residual(order * sides);
    for (T& value : residual) value = random_scalar<T>(random);
    const runtime::Data<T> solution = rt.create<T>(residual.size());
    runtime::TaskGroup group(rt);
    lu->solve(group, rt.adopt(std::vector(residual)), solution, sides, transposed);
    group.wait();
    const runtime::Acquired<T> x = runtime::acquire(solution);
    double size = 1;
    for (Index first = 0; first < order * sides; first += order) {
      for (Index i = 0; i < order; ++i) {
        for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
          const T term = values[k] * x[first + (transposed ? i : pattern.cols[k])];
          residual[first + (transposed ? pattern.cols[k] : i)] -= term;
          size = std::max<double>(size, magnitude(term));
        }
      }
    }
    double largest = 0;
    for (const T value : residual)
      largest = std::isnan(magnitude(value)) ? 1e300 : std::max<double>(largest, magnitude(value));
    return largest / size / std::numeric_limits<Real<T>>::epsilon();
  }
};

/// Structurally regular, with a diagonal that is mostly missing. Few extra entries make it reducible.
template <class T>
Entries<T> random_entries(Index order, Index extra, std::mt19937& random) {
  Entries<T> entries;
  Array<Index> cols = identity(order);
  for (Index k = 0; k < order / 2; ++k) std::swap(cols[random() % order], cols[random() % order]);
  for (Index k = 0; k < extra; ++k) entries[{random() % order, random() % order}] = random_scalar<T>(random);
  for (Index i = 0; i < order; ++i) entries[{i, cols[i]}] = T{2} + random_scalar<T>(random);
  return entries;
}

template <class T>
class ByColumns : public testing::Test {};
TYPED_TEST_SUITE(ByColumns, kernels::test::Scalars);

TYPED_TEST(ByColumns, SolvesRandomSystemsAfterFactoringAndRefactoring) {
  std::mt19937 random(1);
  for (const Index order : {0, 1, 2, 3, 5, 17, 60, 200}) {
    const double bound =
        20.0 * (order + 1);  // Each pivot may be a tenth of the largest, so entries grow with the order.
    for (const Index extra : {0, order / 2, order, 3 * order}) {
      System<TypeParam> system(order, random_entries<TypeParam>(order, extra, random));
      if (extra != order || !system.plan()) system.plan_naively();
      for (int round = 0; round < 4; ++round) {
        system.factor(true);
        EXPECT_LT(system.error(false), bound) << order << " + " << extra << ", round " << round;
        EXPECT_LT(system.error(true), bound) << order << " + " << extra << ", round " << round;
        for (TypeParam& value : system.values)
          value += value * random_scalar<TypeParam>(random) * Real<TypeParam>(round == 0 ? 0.001 : 0.5);
      }
    }
  }
}

TYPED_TEST(ByColumns, DeterminantHasItsSign) {
  System<TypeParam> system(4,
                           {{{0, 1}, 2}, {{1, 0}, 3}, {{1, 2}, 1}, {{2, 0}, 1}, {{2, 2}, 2}, {{2, 3}, 9}, {{3, 3}, 4}});
  system.plan_naively();
  system.factor();
  EXPECT_LT(magnitude(system.lu->determinant().phase + TypeParam{1}), 1e-6);
  EXPECT_NEAR(system.lu->determinant().log_magnitude, std::log(40), 1e-5);
}

TEST(ColumnLu, StalePivotIsReplaced) {
  System<double> system(2, {{{0, 0}, 1}, {{0, 1}, 1}, {{1, 0}, 1}, {{1, 1}, 3}});
  system.plan_naively();
  for (const double pivot : {1e-17, 0.0}) {
    system.values[0] = 1;
    system.factor();
    system.values[0] = pivot;
    system.factor(true);
    EXPECT_LT(system.error(), 10);
  }
}

TEST(ColumnLu, SingularColumnIsNamedAndTheFactorizationStaysUsable) {
  System<double> system(3, {{{0, 0}, 1}, {{1, 1}, 1}, {{1, 2}, 2}, {{2, 1}, 2}, {{2, 2}, 5}});
  system.plan_naively();
  system.factor();
  system.values.back() = 4;
  EXPECT_THAT([&] { system.factor(true); }, testing::ThrowsMessage<Error>(testing::HasSubstr("column 3 ")));
  system.values.back() = 6;
  system.factor(true);
  EXPECT_LT(system.error(), 10);
}

TEST(ColumnLu, GivesUpWhenTheWorkFarExceedsTheForecast) {
  std::mt19937 random(2);
  System<double> system(400, random_entries<double>(400, 2000, random));
  system.plan_naively(1000);
  EXPECT_THROW(system.factor(), ColumnLuUnsuited);
}

TEST(ColumnLu, GivesUpOnAPivotWithoutAnInverse) {
  System<double> system(1, {{{0, 0}, 0x1p-1010}});  // Scaled, it is twice the least normal number.
  system.plan_naively();
  EXPECT_THROW(system.factor(), ColumnLuUnsuited);
}

TEST(ColumnLu, CanBeCancelled) {
  System<double> system(1, {{{0, 0}, 1}});
  system.plan_naively();
  system.progress = [](const Progress&) { return false; };
  EXPECT_THAT([&] { system.factor(); }, testing::Throws<Error>(testing::Property(&Error::failure, Failure::cancelled)));
}

TEST(ColumnLu, SearchGoesDownALongChain) {
  constexpr Index order = 100'000;
  Entries<double> entries = {{{0, order - 1}, 1}};
  for (Index i = 0; i < order; ++i) entries[{i, i}] = entries[{i, std::max(i - 1, 0)}] = 1;
  entries[{order - 1, order - 1}] = 5;
  System<double> system(order, entries);
  system.plan_naively();
  EXPECT_EQ(system.factor().entries, 3 * order - 2);
  EXPECT_LT(system.error(), 100);
}

/// Bands that do not touch each other, and a last row and column that touch all of them.
Entries<double> bands_with_a_hub(Index order, Index band_length) {
  Entries<double> entries;
  for (Index i = 0; i + 1 < order; ++i) {
    for (Index j = std::max(i - 5, i / band_length * band_length); j < i; ++j) entries[{i, j}] = entries[{j, i}] = -1;
    if ((i + 1) % band_length == 0) entries[{i, order - 1}] = entries[{order - 1, i}] = 1;
    entries[{i, i}] = 40;
  }
  entries[{order - 1, order - 1}] = 40;
  return entries;
}

TEST(ColumnLu, OnlyIndependentColumnsAreScheduledSideBySide) {
  constexpr Index order = 6001;
  for (const Index band_length : {1000, order - 1}) {
    System<double> system(order, bands_with_a_hub(order, band_length));
    const Array<std::int16_t> unscaled(order, 0);
    const ColumnMatrix matrix =
        arrange_columns(system.rt, system.pattern, {unscaled, unscaled}, system.natural_order(1e9), false);
    auto factors = factor_with_pivoting(matrix, system.values.data(), {.flops = 1e9}, {0.1, false, 0, system.progress});
    const ReplaySchedule schedule = schedule_replay(matrix, factors, 3);
    if (band_length > 1000) {
      EXPECT_THAT(schedule.cuts, testing::IsEmpty());
    } else {
      EXPECT_THAT(schedule.cuts, testing::ElementsAre(0, 2000, 4000, order));
      EXPECT_EQ(std::ranges::count(schedule.is_late, 1), 1);
    }
  }
}

TEST(ColumnLu, ThreadsRefactorToTheSameBitsAndNoticeAStalePivot) {
  constexpr Index order = 6001;
  std::vector<double> logs;
  for (const int workers : {1, 2, 4}) {
    System<double> system(order, bands_with_a_hub(order, 1000), workers);
    system.plan_naively();
    system.factor();
    std::mt19937 random(4);
    for (double& value : system.values) value *= 1 + random_scalar<double>(random) / 10;
    system.factor(true);
    EXPECT_LT(system.error(), 100);
    logs.push_back(system.lu->determinant().log_magnitude);
    system.values[system.pattern.find(5000, 5000)] = 1e-18;
    system.factor(true);
    EXPECT_LT(system.error(), 1000);
  }
  EXPECT_THAT(logs, testing::Each(logs[0]));
}

TEST(Method, TriangularMatrixGoesByColumnsWithoutFill) {
  std::mt19937 random(3);
  Entries<double> entries;
  for (Index i = 0; i < 2000; ++i) {
    for (int k = 0; k < 5; ++k) entries[{i, random() % (i + 1)}] = 1;
    entries[{i, i}] = 6;
  }
  System<double> system(2000, entries);
  EXPECT_EQ(triangular_blocks(system.pattern, {}).total, 2000);
  ASSERT_TRUE(system.plan());
  EXPECT_EQ(system.factor().entries, system.pattern.entries());
  EXPECT_LT(system.error(), 100);
}

TEST(Method, BlocksAreSoughtOnlyWhereEntriesLieOnNoShortCycle) {
  for (const bool closed : {false, true}) {
    Entries<double> entries;
    for (Index i = 0; i < 3000; ++i) {
      entries[{i, i}] = 2;
      if (i % 3 < 2 || closed) entries[{i, i % 3 < 2 ? i + 1 : i - 2}] = 1;
    }
    EXPECT_EQ(blocks_worth_finding(System<double>(3000, entries).pattern, {}).total, closed ? 1 : 3000);
  }
}

TEST(Method, NarrowBandGoesByColumnsAndWideBandByFronts) {
  for (const Index width : {1, 40}) {
    Entries<double> entries;
    for (Index i = 0; i < 300; ++i) {
      for (Index j = std::max(i - width, 0); j < i; ++j) entries[{i, j}] = entries[{j, i}] = 1;
      entries[{i, i}] = 100;
    }
    EXPECT_EQ(System<double>(300, entries).plan(), width == 1);
  }
}

}  // namespace
}  // namespace sluice
