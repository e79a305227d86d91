// Matrices that are ordered by their pattern alone, whatever their values make of the diagonal.
#include <gmock/gmock.h>

#include "any_solver.hpp"

namespace sluice::trial {
namespace {

/// The optimality conditions of a control problem: each step has a state, a control and a constraint, whose diagonal
/// entry is stored but zero.
Matrix control_chain(int steps, Random& random) {
  Matrix a{3 * steps};
  const auto couple = [&](int i, int j, Number value) { a.add(i, j, value), a.add(j, i, value); };
  for (int k = 0; k < steps; ++k) {
    const int state = k, control = steps + k, constraint = 2 * steps + k;
    a.add(state, state, random.number() / 1024.0);
    a.add(control, control, random.number());
    a.add(constraint, constraint, 0);
    couple(constraint, state, random.number() * 2.0);
    couple(constraint, control, random.number() / 4.0);
    if (k > 0) couple(constraint, state - 1, random.number() / 2.0);
  }
  return a;
}

std::unique_ptr<AnySolver> on_two_cores(Scalar scalar = Scalar::real64) {
  return make_solver(Hardware::cpu, make_runtime(Hardware::cpu, {.workers = 2}), scalar);
}

TEST(VerySparse, AChainWithAWeakDiagonalAgreesWithDenseAlgebra) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    const Scalar scalar = seed % 2 == 0 ? Scalar::real64 : Scalar::complex64;
    Random random(seed, scalar);
    const auto solver = on_two_cores(scalar);
    for (int round = 0; round < 3; ++round) {
      const Matrix a = control_chain(40, random);
      if (round == 0) solver->analyze(a);
      round == 0 ? solver->factor(a) : solver->refactor(a);
      const Vector b = random.vector(a.order);
      const Oracle oracle(a, b);
      EXPECT_LE(relative_distance(solver->solve(b), oracle.x), 1e-13 * oracle.condition) << seed;
      EXPECT_EQ(solver->statistics().method, "column") << seed;
      EXPECT_LE(std::abs(solver->determinant().phase - oracle.phase), 1e-9) << seed;
      EXPECT_NEAR(solver->determinant().log_magnitude, oracle.log_magnitude, 1e-9) << seed;
    }
  }
}

TEST(VerySparse, PivotingAddsLittleFillToALongChainWithWildRows) {
  Random random(1, Scalar::real64);
  const Matrix tame = control_chain(5000, random);
  for (const Matrix& a : {tame, random.with_wild_rows(tame, 0, tame.order)}) {
    const auto solver = on_two_cores();
    solver->analyze(a);
    solver->factor(a);
    EXPECT_EQ(solver->statistics().method, "column");
    EXPECT_LE(solver->statistics().factor_entries, 2 * std::ssize(a.values));
    EXPECT_LE(error_of_a_solve(*solver, a), 1e-13);
  }
}

TEST(VerySparse, LongRowsThatWouldBecomePivotsEarlyGetAnOrderFromTheMatching) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    Random random(seed, Scalar::real64);
    const auto number = [&] { return random.number() * std::ldexp(1.0, random.below(24) - 12); };
    Matrix a{400};
    for (int i = 0; i < a.order; ++i) {
      a.add(i, i, number() * 0x1p-30);
      if (i > 0) a.add(i, i - 1, number()), a.add(i - 1, i, number());
      if (i > 1 && random.below(3) == 0) a.add(i, 0, number()), a.add(0, i, number());
    }
    const auto solver = on_two_cores();
    solver->analyze(a);
    const std::int64_t forecast = solver->statistics().forecast.factor_entries;
    solver->factor(a);
    EXPECT_LE(solver->statistics().factor_entries, 2 * forecast) << seed;
    EXPECT_LE(error_of_a_solve(*solver, a), 1e-13) << seed;
  }
}

TEST(VerySparse, TheAnalysisStillFindsAStructurallySingularMatrix) {
  Matrix star{9000};
  for (int i = 1; i < star.order; ++i) {
    star.add(i, 0, 1), star.add(0, i, 1);
    if (i > 2) star.add(i, i, 4);
  }
  EXPECT_THAT(refusal(Failure::singular, [&] { on_two_cores()->analyze(star); }), testing::HasSubstr("rank is 8999"));
}

}  // namespace
}  // namespace sluice::trial
