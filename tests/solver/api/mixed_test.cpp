// Factors in single precision for systems in double precision.
#include "any_solver.hpp"

namespace sluice::trial {
namespace {

class Mixed : public emulator::HardwareTest {
 protected:
  /// A block size keeps small matrices from the column LU, which has no mixed precision.
  static std::unique_ptr<AnySolver> factored(const Matrix& a, Scalar scalar = Scalar::real64) {
    Options options;
    options.precision = Precision::mixed;
    options.block_size = 40;
    auto solver = make_solver(GetParam(), make_runtime(GetParam()), scalar, options);
    solver->analyze(a);
    solver->factor(a);
    return solver;
  }
};

Matrix hilbert(int order) {
  Matrix a{order};
  for (int i = 0; i < order; ++i) {
    for (int j = 0; j < order; ++j) a.add(i, j, 1.0 / (1 + i + j));
  }
  return a;
}

TEST_P(Mixed, ReachesDoublePrecisionWithoutFallingBack) {
  for (const Family family : {Family::general, Family::zero_diagonal, Family::saddle_point, Family::grid}) {
    for (const Scalar scalar : {Scalar::real64, Scalar::complex64}) {
      Random random(static_cast<unsigned>(family), scalar);
      const Matrix a = random.matrix(family, 90);
      const auto solver = factored(a, scalar);
      for (const auto& [operation, columns] : {std::pair(Operation::plain, 1), std::pair(Operation::adjoint, 3)}) {
        const Vector b = random.vector(a.order * columns);
        EXPECT_LE(backward_error(a, b, solver->solve(b, operation), operation), 1e-14);
        EXPECT_GT(solver->accuracy().refinement_steps, 0);
        solver->refactor(a);
      }
      EXPECT_TRUE(solver->statistics().mixed_precision);
    }
  }
}

TEST_P(Mixed, NumbersOutsideTheRangeOfSinglePrecisionAreScaledIntoIt) {
  Matrix a = cube(4);
  for (Number& value : a.values) value *= 1e120;
  Vector b = Random(1, Scalar::real64).vector(2 * a.order);
  for (int i = 0; i < a.order; ++i) b[i] *= 1e200;
  const auto solver = factored(a);
  EXPECT_LE(backward_error(a, b, solver->solve(b)), 1e-14);
  EXPECT_NEAR(solver->determinant().log_magnitude,
              Oracle(cube(4), Vector(a.order)).log_magnitude + a.order * std::log(1e120), 1e-3);
  EXPECT_TRUE(solver->statistics().mixed_precision);
}

TEST_P(Mixed, FallsBackRatherThanTakeManyStepsOfGmres) {
  Matrix a{40};  // Rounding spoils each of its blocks in another way, and GMRES would need a step for each.
  for (int i = 0; i < a.order; i += 2) {
    a.add(i, i, 1), a.add(i, i + 1, 1), a.add(i + 1, i, 1 + 0x1p-24 * (1 - 0.02 * (i + 1)));
    a.add(i + 1, i + 1, 1 + 0x1p-24 * (1 + 0.001 * (i + 1) * (i + 1)));
  }
  const auto solver = factored(a);
  EXPECT_TRUE(solver->statistics().mixed_precision);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  EXPECT_EQ(solver->accuracy().gmres_steps, 10);
  EXPECT_FALSE(solver->statistics().mixed_precision);
}

TEST_P(Mixed, FallsBackWhenRoundingMakesTheMatrixSingular) {
  const Matrix a = dense({{1, 1}, {1, 1 + 1e-10}});
  const auto solver = factored(a);
  EXPECT_FALSE(solver->statistics().mixed_precision);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
}

TEST_P(Mixed, FallsBackWhenRefinementStalls) {
  Random random(1, Scalar::real64);
  Matrix a{100};  // a matrix of rank 1 hides one that is too small for single precision to see
  const Vector u = random.vector(a.order);
  for (int i = 0; i < a.order; ++i) {
    for (int j = 0; j < a.order; ++j) a.add(i, j, u[i] * u[j] + 1e-10 * random.number());
  }
  const auto solver = factored(a);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  EXPECT_FALSE(solver->statistics().mixed_precision);
}

TEST_P(Mixed, EstimatesDoNotTrustFactorsThatMissTheMatrix) {
  const Matrix a = hilbert(9);
  const double condition = Oracle(a, Vector(a.order)).condition;
  EXPECT_NEAR(factored(a)->condition_estimate(), condition, condition / 2);
}

TEST_P(Mixed, NeedsLessMemory) {
  const auto bytes = [](Precision precision) {
    Options options;
    options.precision = precision;
    const auto solver = make_solver(GetParam(), make_runtime(GetParam()), Scalar::real64, options);
    solver->analyze(cube(30));
    const Forecast& forecast = solver->statistics().forecast;
    return static_cast<double>(GetParam() == Hardware::cpu ? forecast.peak_host_bytes : forecast.peak_device_bytes);
  };
  EXPECT_LT(bytes(Precision::mixed), 0.65 * bytes(Precision::full));
}

TEST_P(Mixed, MeansNothingInSinglePrecision) {
  EXPECT_FALSE(factored(cube(3), Scalar::real32)->statistics().mixed_precision);
}

INSTANTIATE_TEST_SUITE_P(On, Mixed, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
