// Reducible matrices with large blocks, each of which is factored by itself.
#include <gmock/gmock.h>

#include "any_solver.hpp"

namespace sluice::trial {
namespace {

class Segments : public emulator::HardwareTest {
 protected:
  static std::unique_ptr<AnySolver> factored(const Matrix& a, Scalar scalar = Scalar::real64, Options options = {}) {
    auto solver = make_solver(GetParam(), make_runtime(GetParam(), {.workers = 2}), scalar, std::move(options));
    solver->analyze(a);
    solver->factor(a);
    return solver;
  }
};

Matrix chain(int order) {
  Matrix a{order};
  for (int i = 0; i < order; ++i) {
    a.add(i, i, i == 5 ? -4 : 4);
    if (i > 0) a.add(i, i - 1, -1), a.add(i - 1, i, 0.5);
  }
  return a;
}

/// The blocks on the diagonal, and in each row one entry further right. `rows` then renumbers the rows.
Matrix coupled(const std::vector<Matrix>& blocks, Random& random, const std::function<int(int, int)>& rows) {
  Matrix a;
  for (const Matrix& block : blocks) a.order += block.order;
  for (int first = 0; const Matrix& block : blocks) {
    const int end = first + block.order;
    for (std::size_t e = 0; e < block.values.size(); ++e)
      a.add(rows(first + block.rows[e], a.order), first + block.cols[e], block.values[e]);
    for (int i = first; i < end && end < a.order; ++i)
      a.add(rows(i, a.order), end + random.below(a.order - end), random.number() / 4.0);
    first = end;
  }
  return a;
}

int unmoved(int row, int /*order*/) { return row; }

TEST_P(Segments, CouplingCausesNoFillAndAllOperationsAgree) {
  const Matrix large = GetParam() == Hardware::simulated ? chain(1000) : cube(10);
  const std::vector<Matrix> blocks = {chain(1), large, chain(7), chain(1), chain(1200), chain(2)};
  for (const Scalar scalar : {Scalar::real64, Scalar::complex32}) {
    if (GetParam() == Hardware::simulated && is_single(scalar)) continue;  // the emulator is slow
    Random random(1, scalar);
    const Matrix a = coupled(blocks, random, [](int row, int order) {
      return row == 3 ? order - 1 : row == order - 1 ? 3 : row;
    });
    const auto solver = factored(a, scalar);
    Determinant<Number> expected{.phase = -1};  // two rows have changed places
    std::int64_t entries = a.order;
    for (const Matrix& block : blocks) {
      const auto alone = factored(block);
      entries += alone->statistics().factor_entries;
      expected.phase *= alone->determinant().phase;
      expected.log_magnitude += alone->determinant().log_magnitude;
    }
    EXPECT_LE(solver->statistics().factor_entries, 1.05 * entries);
    EXPECT_LE(std::abs(solver->determinant().phase - expected.phase), 1e-3);
    EXPECT_NEAR(solver->determinant().log_magnitude, expected.log_magnitude, 1e4 * epsilon_of(scalar) + 1e-9);
    for (const Operation operation : {Operation::plain, Operation::adjoint}) {
      const Vector b = random.vector(a.order * (operation == Operation::plain ? 3 : 2));
      EXPECT_LE(backward_error(a, b, solver->solve(b, operation), operation), 45 * epsilon_of(scalar));
      EXPECT_LE(solver->accuracy().refinement_steps, 1);
      solver->refactor(a);
    }
  }
}

TEST_P(Segments, ManySmallBlocksAreNotFilledInByWhatCouplesThem) {
  if (GetParam() != Hardware::cpu) GTEST_SKIP() << "the tests put every front on the GPU";
  Random random(4, Scalar::real64);
  const Matrix a = coupled(std::vector(40, cube(4)), random, unmoved);
  const auto solver = factored(a);
  EXPECT_LE(solver->statistics().factor_entries, a.order * 64 / 2);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
}

TEST_P(Segments, ASingularBlockIsNamedByTheCallersColumn) {
  Random random(2, Scalar::real64);
  const Matrix a = coupled({chain(1000), dense({{1, 1}, {1, 1}})}, random, unmoved);
  EXPECT_THAT(refusal(Failure::singular, [&] { factored(a); }), testing::ContainsRegex("column 100[01]"));
}

TEST_P(Segments, ProgressCountsAllOfThemAndMixedPrecisionIsRefined) {
  if (GetParam() == Hardware::simulated) GTEST_SKIP() << "the emulator is slow";
  Random random(3, Scalar::real64);
  const Matrix a = coupled({cube(10), cube(10)}, random, unmoved);
  Progress last;
  Options options;
  options.precision = Precision::mixed;
  options.progress = [&](const Progress& now) {
    EXPECT_GE(now.flops_done, last.flops_done);
    last = now;
    return true;
  };
  const auto solver = factored(a, Scalar::real64, options);
  EXPECT_GE(last.flops_done, 0.49 * solver->statistics().forecast.factor_flops);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  EXPECT_TRUE(solver->statistics().mixed_precision);
}

INSTANTIATE_TEST_SUITE_P(On, Segments, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
