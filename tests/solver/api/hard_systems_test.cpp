// Systems that are made to defeat one part of the pivoting or one rung of the ladder.
#include <gmock/gmock.h>

#include "any_solver.hpp"

namespace sluice::trial {
namespace {

class HardSystems : public emulator::HardwareTest {
 protected:
  static std::unique_ptr<AnySolver> solver_for(const Matrix& planned, Options options) {
    auto solver = make_solver(GetParam(), make_runtime(GetParam(), {.workers = 2}), Scalar::real64, std::move(options));
    solver->analyze(planned);
    return solver;
  }

  static Options in_natural_order(std::optional<int> block_size) {
    Options options;
    options.ordering = Ordering::natural;
    options.block_size = block_size;
    return options;
  }
};

TEST_P(HardSystems, APivotShrinksToNothingBetweenRefactorizations) {
  for (const std::optional<int> block_size : {std::optional<int>(), std::optional(2), std::optional(100)}) {
    Matrix a = dense({{4, 1, 0.5}, {1, 4, 1}, {0.5, 1, 4}});
    const auto solver = solver_for(a, in_natural_order(block_size));
    for (const double pivot : {4.0, 1e-17, 0.0, 4.0}) {
      a.values[0] = pivot;
      solver->refactor(a);
      EXPECT_LE(error_of_a_solve(*solver, a), 1e-15) << pivot;
      EXPECT_EQ(solver->accuracy().refinement_steps, 0);
    }
  }
}

TEST_P(HardSystems, ALateRowSwapReachesTheBlocksOnItsLeft) {
  constexpr int n = 12;
  Random random(5, Scalar::real64);
  std::vector<Vector> rows;
  for (int i = 0; i < n; ++i) {
    rows.push_back(random.vector(n));
    rows[i][i] = 1e5;
  }
  std::swap(rows[n - 2], rows[n - 1]);
  const Matrix a = dense(rows);
  const auto solver = solver_for(a.tamed(), in_natural_order(4));
  solver->factor(a);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-15);
  EXPECT_EQ(solver->accuracy().refinement_steps, 0);
  EXPECT_EQ(solver->determinant().phase, -1.0);
}

TEST_P(HardSystems, ASaddlePointDelaysThousandsOfPivots) {
  // Each constraint comes first, has nothing on its diagonal, and waits for the unknowns of its own group.
  const int groups = GetParam() == Hardware::simulated ? 1 : 20;
  constexpr int size = 300;
  constexpr int constraints = 200;
  Random random(6, Scalar::real64);
  Matrix a{groups * (size + constraints)};
  for (int g = 0; g < groups; ++g) {
    const int first = groups * constraints + g * size;
    for (int i = 0; i < size * size; ++i)
      a.add(first + i / size, first + i % size, i % (size + 1) == 0 ? 512 : random.number());
    for (int k = 0; k < constraints; ++k) {
      a.add(g * constraints + k, g * constraints + k, 0);
      a.add(g * constraints + k, first + k, 1);
      a.add(first + k, g * constraints + k, 1);
    }
  }
  Options options = in_natural_order(1000);
  options.ordering = Ordering::amd;
  const auto solver = solver_for(a.tamed(), options);
  solver->factor(a);
  EXPECT_GE(solver->statistics().delayed_pivots, constraints / 2 * groups);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  EXPECT_EQ(solver->accuracy().gmres_steps, 0);
}

TEST_P(HardSystems, APlanThatNoLongerSuitsTheValuesIsMadeAgainAtOnce) {
  if (GetParam() == Hardware::simulated) GTEST_SKIP() << "the emulator is too slow for so many flops";
  const Matrix planned = cube(16);
  const Matrix a = Random(7, Scalar::real64).with_wild_rows(planned, 0, planned.order);
  for (const bool has_pivots : {false, true}) {
    const auto solver = solver_for(planned, {});
    const double forecast = solver->statistics().forecast.factor_flops;
    if (has_pivots) solver->factor(planned);
    solver->refactor(a);
    EXPECT_EQ(solver->statistics().delayed_pivots, 0);
    EXPECT_LT(solver->statistics().factor_flops, 1.1 * forecast);
    EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  }
}

TEST_P(HardSystems, ManyChildrenReachTheSameRowsOfTheirParent) {
  constexpr int blocks = 70, size = 20, hubs = 3;
  Random random(3, Scalar::real64);
  Matrix a{blocks * size + hubs};
  for (int i = 0; i < a.order; ++i) {
    const bool is_hub = i >= blocks * size;
    a.add(i, i, is_hub ? 500 : 30);
    for (int j = is_hub ? 0 : i / size * size; j < i; ++j) {
      const Vector pair = random.vector(2);
      a.add(i, j, pair[0]);
      a.add(j, i, pair[1]);
    }
  }
  const auto solver = solver_for(a, in_natural_order(std::nullopt));
  solver->factor(a);
  for (const int columns : {1, 3}) {
    EXPECT_LE(error_of_a_solve(*solver, a, columns), 8e-15);
    EXPECT_EQ(solver->accuracy().refinement_steps, 0);
  }
}

TEST_P(HardSystems, TheEliminationTreeIsAMillionDeep) {
  Matrix a{GetParam() == Hardware::simulated ? 3000 : 1'000'000};
  for (int i = 0; i < a.order; ++i) {
    a.add(i, i, 4);
    if (i > 0) a.add(i, i - 1, -1);
    if (i > 0) a.add(i - 1, i, -2);
  }
  const auto solver = solver_for(a, in_natural_order(1000));
  solver->factor(a);
  EXPECT_EQ(solver->statistics().method, "multifrontal");
  Vector b(a.order, 1);
  b.front() = 2;
  b.back() = 3;
  EXPECT_LE(relative_distance(solver->solve(b), Vector(a.order, 1)), 1e-14);
}

/// With a threshold that accepts anything, tiny pivots ruin the factors.
Matrix with_tiny_pivots(int pairs, double pivot = 0x1p-70) {
  Random random(7, Scalar::real64);
  std::vector<Vector> rows;
  for (int i = 0; i < 3 * pairs + 3; ++i) rows.push_back(random.vector(3 * pairs + 3));
  for (int i = 0; i < pairs; ++i) {
    std::fill_n(rows[i].begin(), pairs, 0);
    rows[i][i] = pivot;
  }
  return dense(rows);
}

TEST_P(HardSystems, GmresMendsFactorsThatRefinementCannot) {
  const Matrix a = with_tiny_pivots(1);
  Options options = in_natural_order(100);
  options.pivot_threshold = 1e-30;
  Matrix milder = a;
  milder.values[0] = 0x1p-53;
  const auto solver = solver_for(a.tamed(), options);
  solver->factor(milder);
  EXPECT_LE(error_of_a_solve(*solver, milder), 1e-14);
  EXPECT_GT(solver->accuracy().gmres_steps, 0);
  EXPECT_EQ(solver->accuracy().refactorizations, 0);
}

TEST_P(HardSystems, AStricterFactorizationFollowsWhenGmresFails) {
  const Matrix a = with_tiny_pivots(30);
  Options options = in_natural_order(100);
  options.pivot_threshold = 1e-30;
  const auto solver = solver_for(a.tamed(), options);
  solver->factor(a);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  EXPECT_EQ(solver->accuracy().refactorizations, 1);

  solver->refactor(a);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  EXPECT_EQ(solver->accuracy().refactorizations, 0);
}

TEST_P(HardSystems, ManyColumnsThatNeedGmresGetStricterFactorsInstead) {
  const Matrix a = with_tiny_pivots(8, 0x1p-50);
  Options options = in_natural_order(100);
  options.pivot_threshold = 1e-30;
  const auto solver = solver_for(a.tamed(), options);
  solver->factor(a);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  EXPECT_GE(solver->accuracy().gmres_steps, 8);
  EXPECT_EQ(solver->accuracy().refactorizations, 0);
  EXPECT_LE(error_of_a_solve(*solver, a, 32), 1e-14);
  EXPECT_EQ(solver->accuracy().refactorizations, 1);
}

TEST_P(HardSystems, ValuesLeaveTheRangeThatWasScaledFor) {
  Matrix a = Random(8, Scalar::real64).matrix(Family::general, 30);
  for (Number& value : a.values) value *= 0x1p900;
  const auto solver = solver_for(a, {});
  for (Number& value : a.values) value = value * 0x1p-900 * 0x1p-900;
  solver->factor(a);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
}

TEST_P(HardSystems, TheDeterminantDoesNotRestOnAScalingForOtherValues) {
  const Matrix planned = cube(GetParam() == Hardware::simulated ? 3 : 5);
  const double of_planned = Oracle(planned, Vector(planned.order)).log_magnitude;
  for (unsigned seed = 0; seed < (GetParam() == Hardware::simulated ? 1 : 20); ++seed) {
    const Matrix a = Random(seed, Scalar::real64).with_wild_rows(planned, 0, planned.order);
    double expected = of_planned;
    for (std::size_t k = 0; k < a.values.size(); ++k) {
      if (a.rows[k] == a.cols[k]) expected += std::log(std::abs(a.values[k] / planned.values[k]));
    }
    const auto solver = solver_for(planned, {});
    solver->factor(a);
    EXPECT_NEAR(solver->determinant().log_magnitude, expected, 1e-9) << seed;
    EXPECT_EQ(solver->determinant().phase, Number(1));
  }
}

TEST_P(HardSystems, ZeroAndUnitRightHandSidesRaiseNoAlarm) {
  const Matrix a = Random(9, Scalar::real64).matrix(Family::reducible, 80);
  const auto solver = solver_for(a, {});
  solver->factor(a);
  Vector b(a.order);
  EXPECT_EQ(solver->solve(b), b);
  for (int i = 0; i < a.order; i += 13) {
    b.assign(a.order, 0);
    b[i] = 1;
    EXPECT_LE(relative_distance(solver->solve(b), Oracle(a, b).x), 1e-14);
    EXPECT_EQ(solver->accuracy().refactorizations, 0);
  }
}

TEST_P(HardSystems, AZeroPivotColumnIsNamedAndTheSolverLivesOn) {
  for (const std::optional<int> block_size : {std::optional<int>(), std::optional(2)}) {
    Matrix a = dense({{1, 0, 0, 0}, {0, 1, 0, 2}, {0, 0, 1, 0}, {0, 2, 0, 4}});
    Options options = in_natural_order(block_size);
    options.index_base = 1;
    const auto solver = solver_for(a, options);
    EXPECT_THAT(refusal(Failure::singular, [&] { solver->factor(a); }), testing::ContainsRegex("column [24]"));
    EXPECT_THAT(refusal(Failure::bad_input, [&] { solver->solve(Vector(4)); }), testing::HasSubstr("no factors"));
    a.values.back() = 5;
    solver->refactor(a);
    EXPECT_LE(error_of_a_solve(*solver, a), 1e-15);
  }
}

TEST_P(HardSystems, ASolutionThatOverflowsIsAFailure) {
  const Matrix a = dense({{0x1p-1000, 0}, {0, 1}});
  const auto solver = solver_for(a, {});
  solver->factor(a);
  EXPECT_THAT(refusal(Failure::inaccurate, [&] { solver->solve({0x1p100, 1}); }), testing::HasSubstr("overflows"));
}

TEST_P(HardSystems, ManyRightHandSidesGoInBlocks) {
  const Matrix a = cube(5);
  Options options;
  options.block_size = 24;
  const auto solver = solver_for(a, options);
  solver->factor(a);
  EXPECT_LE(error_of_a_solve(*solver, a, 34), 1e-14);
  EXPECT_EQ(solver->accuracy().refinement_steps, 0);
}

TEST_P(HardSystems, OnlyTheColumnsThatNeedItAreRefined) {
  const Matrix a = cube(4);
  Options options;
  options.precision = Precision::mixed;
  const auto solver = solver_for(a, options);
  solver->factor(a);
  Vector x(5 * a.order);  // Three columns are zero, and are done at once.
  Vector b = x;
  for (const int j : {1, 4}) {
    const Vector column = Random(j, Scalar::real64).vector(a.order);
    std::ranges::copy(column, x.begin() + j * a.order);
    std::ranges::copy(a.times(column), b.begin() + j * a.order);
  }
  EXPECT_LE(relative_distance(solver->solve(b), x), 1e-13);
  EXPECT_GT(solver->accuracy().refinement_steps, 0);
  EXPECT_EQ(solver->accuracy().gmres_steps + solver->accuracy().refactorizations, 0);
}

INSTANTIATE_TEST_SUITE_P(On, HardSystems, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
