// Seeded random systems over family, order, scalar type, block size, threads and hardware.
#include "any_solver.hpp"

namespace sluice::trial {
namespace {

/// Everything about one trial follows from its seed.
struct Case {
  Scalar scalar;
  Random random;
  Family family;
  Options options;
  runtime::Config config;

  explicit Case(unsigned seed)
      : scalar(static_cast<Scalar>(seed % 4)), random(seed, scalar), family(static_cast<Family>(seed % families)) {
    options.block_size = std::array<std::optional<int>, 6>{{{}, {}, 2, 7, 40, 1000}}[random.below(6)];
    options.ordering =
        std::array{Ordering::automatic, Ordering::amd, Ordering::dissection, Ordering::natural}[random.below(4)];
    config.workers = std::array{1, 2, 8}[random.below(3)];
    config.gpus = 1 + random.below(3);
  }

  std::unique_ptr<AnySolver> solver(Hardware hardware) const {
    return make_solver(hardware, make_runtime(hardware, config), scalar, options);
  }
  int order_up_to(int largest) {
    return 6 + random.below(std::min(largest, 12 * options.block_size.value_or(largest)));
  }
  double limit() const { return 45 * epsilon_of(scalar); }
};

class Property : public emulator::HardwareTest {
 protected:
  /// The emulator is slow, and so are the sanitizers.
  static unsigned seeds(unsigned wanted) {
    return wanted / (GetParam() == Hardware::simulated ? 4 : 1) / (SLUICE_SANITIZED ? 3 : 1);
  }
  static int largest_order() { return GetParam() == Hardware::simulated ? 160 : 260; }
};

void expect_solves(AnySolver& solver, const Matrix& a, Case& c, Operation operation, int columns) {
  const Vector b = rounded(a.times(c.random.vector(a.order * columns), operation), c.scalar);
  const Vector x = solver.solve(b, operation);
  EXPECT_LE(backward_error(a, b, x, operation), c.limit());
  EXPECT_LE(solver.accuracy().componentwise_error, c.limit());
}

/// The upper rungs of the ladder would hide wrong factors.
void expect_plain_refinement(const AnySolver& solver) {
  EXPECT_LE(solver.accuracy().refinement_steps, 2);
  EXPECT_EQ(solver.accuracy().gmres_steps, 0);
  EXPECT_EQ(solver.accuracy().refactorizations, 0);
}

TEST_P(Property, RandomSystemsAreSolved) {
  for (unsigned seed = 0; seed < seeds(112) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Case c(seed);
    const Matrix a = c.random.matrix(c.family, c.order_up_to(largest_order()));
    const auto solver = c.solver(GetParam());
    solver->analyze(a);
    solver->factor(a);
    expect_solves(*solver, a, c, Operation::plain, 1);
    expect_solves(*solver, a, c, seed % 3 == 0 ? Operation::transpose : Operation::adjoint, 1 + c.random.below(5));
    if (c.family != Family::badly_scaled) expect_plain_refinement(*solver);
    EXPECT_EQ(solver->statistics().gpu_flop_share, GetParam() == Hardware::cpu ? 0 : 1);
  }
}

TEST_P(Property, ForcedDelaysAgreeWithDenseLu) {
  std::int64_t delayed = 0;
  for (unsigned seed = 1000; seed < 1000 + seeds(168) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Case c(seed);
    if (c.family == Family::badly_scaled) continue;
    c.options.pivot_threshold = 0.25;
    const Matrix a = c.random.matrix(c.family, c.order_up_to(largest_order()));
    const Vector b = c.random.vector(a.order);
    const Oracle oracle(a, b);
    const double tolerance = 100 * oracle.condition * epsilon_of(c.scalar);

    const auto solver = c.solver(GetParam());
    solver->analyze(a.tamed());
    for (int round = 0; round < 2; ++round) {  // the second follows the pivots that the first found
      solver->refactor(a);
      EXPECT_LE(relative_distance(solver->solve(b), oracle.x), tolerance);
      expect_plain_refinement(*solver);
      expect_solves(*solver, a, c, Operation::adjoint, 1 + 3 * round);
      expect_plain_refinement(*solver);
      const Determinant<Number> determinant = solver->determinant();
      EXPECT_LE(std::abs(determinant.phase - oracle.phase), std::min(tolerance, 0.1));
      EXPECT_NEAR(determinant.log_magnitude, oracle.log_magnitude, a.order * tolerance);
    }
    EXPECT_FALSE(solver->statistics().matched) << "the first plan was given up";
    delayed += solver->statistics().delayed_pivots;
  }
  EXPECT_GT(delayed, seeds(168));
}

TEST_P(Property, RefactorizationFollowsNewValues) {
  for (unsigned seed = 2000; seed < 2000 + seeds(28) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Case c(seed);
    Matrix a = c.random.matrix(c.family, c.order_up_to(largest_order()));
    const auto solver = c.solver(GetParam());
    solver->analyze(a);
    for (int round = 0; round < 5; ++round) {
      solver->refactor(a);
      expect_solves(*solver, a, c, round % 2 == 0 ? Operation::plain : Operation::transpose, 1);
      for (Number& value : a.values) value *= round == 2 ? std::exp2(c.random.below(7) - 3) : -1;
    }
  }
}

TEST_P(Property, OrdersUpToFive) {
  for (unsigned seed = 3000; seed < 3000 + seeds(168) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Case c(seed);
    const Matrix a = c.random.matrix(c.family, static_cast<int>(seed % 6));
    const auto solver = c.solver(GetParam());
    solver->analyze(a);
    solver->factor(a);
    expect_solves(*solver, a, c, static_cast<Operation>(c.random.below(3)), 1 + c.random.below(2));
    EXPECT_GE(solver->condition_estimate(), 0.999);
    if (c.family == Family::badly_scaled) continue;  // The oracle cannot invert those.
    const double condition = a.order == 0 ? 1 : Oracle(a, Vector(a.order)).condition;
    EXPECT_GE(solver->condition_estimate(), condition / 3);
    EXPECT_LE(solver->condition_estimate(), 1.01 * condition);
  }
}

/// Rounding may or may not leave an exact zero. Either the solver refuses, or its answer holds and its estimate warns.
TEST_P(Property, RankDeficiencyIsNeverSilent) {
  int refused = 0;
  for (unsigned seed = 4000; seed < 4000 + seeds(56) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Case c(seed);
    const Matrix regular = c.random.matrix(c.family, c.order_up_to(40));
    Matrix a{regular.order};  // its last row is twice its first
    for (std::size_t e = 0; e < regular.values.size(); ++e) {
      if (regular.rows[e] != a.order - 1) a.add(regular.rows[e], regular.cols[e], regular.values[e]);
      if (regular.rows[e] == 0) a.add(a.order - 1, regular.cols[e], 2.0 * regular.values[e]);
    }
    const Vector b = c.random.vector(a.order);
    const auto solver = c.solver(GetParam());
    try {
      solver->analyze(a);
      solver->factor(a);
      EXPECT_LE(backward_error(a, b, solver->solve(b)), is_single(c.scalar) ? 5e-4 : 1e-12);
      EXPECT_GT(solver->condition_estimate(), 0.1 / epsilon_of(c.scalar));
    } catch (const Error& error) {
      EXPECT_TRUE(error.failure() == Failure::singular || error.failure() == Failure::inaccurate) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST_P(Property, EstimatesAreNearTheTruth) {
  for (unsigned seed = 5000; seed < 5000 + seeds(28) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Case c(seed);
    if (c.family == Family::badly_scaled) continue;
    const Matrix a = c.random.matrix(c.family, c.order_up_to(60));
    const Vector b = c.random.vector(a.order);
    const Oracle oracle(a, b);
    const auto solver = c.solver(GetParam());
    solver->analyze(a);
    solver->factor(a);
    EXPECT_LE(solver->condition_estimate(), 1.01 * oracle.condition);
    EXPECT_GE(solver->condition_estimate(), oracle.condition / 3);

    Vector x = solver->solve(b);
    x[0] += 0.01;
    x = rounded(x, c.scalar);
    EXPECT_GE(solver->forward_error_bound(b, x), relative_distance(oracle.x, x) / 3);
    EXPECT_LE(solver->forward_error_bound(b, x), relative_distance(oracle.x, x) * oracle.condition);
  }
}

TEST_P(Property, TheSameInputGivesTheSameBits) {
  for (unsigned seed = 6000; seed < 6000 + seeds(28) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Case c(seed);
    c.options.deterministic = true;
    const Matrix a = c.random.matrix(c.family, c.order_up_to(largest_order()));
    const Vector b = c.random.vector(a.order);
    const auto solve = [&] {
      const auto solver = c.solver(GetParam());
      solver->analyze(c.family == Family::badly_scaled ? a : a.tamed());
      solver->factor(a);
      return solver->solve(b);
    };
    EXPECT_EQ(solve(), solve());
  }
}

INSTANTIATE_TEST_SUITE_P(On, Property, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
