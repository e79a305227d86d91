// The analysis in which no rank has the whole matrix. Ranks that are threads cut the graph by its numbers, and those of
// MPI by PT-Scotch.
#include <gmock/gmock.h>

#include "solver/distributed/members.hpp"

namespace sluice::trial {
namespace {

using testing::HasSubstr;

class Spread : public MembersTest {
 protected:
  void SetUp() override {
    MembersTest::SetUp();
    if (!support::MpiEnvironment::wanted()) return;
    const auto world = runtime::connect_launched_ranks();
    if (world->size() == 1 || !world->can_separate()) GTEST_SKIP() << "this needs PT-Scotch, and several ranks";
  }

  /// Factors what is `passed` for the matrix, and checks the factors themselves, which refinement would cover for.
  static void expect_factored(const Member& member, BlockSolver<Number>& solver, const Matrix& a, const Matrix& passed,
                              RowBlock own) {
    const Vector b = Random(1, Scalar::complex64).vector(2 * a.order);
    solver.analyze(a.order, own.starts, own.cols, own.values, passed.symmetry);
    for (const Operation operation : {Operation::plain, Operation::adjoint}) {
      solver.factor(own.values, operation != Operation::plain);
      EXPECT_EQ(solver.statistics().ordering, "ptscotch");
      Vector x = own.of(b, a.order);
      solver.apply(x, x, operation);
      const bool is_mixed = solver.statistics().mixed_precision;
      EXPECT_LE(backward_error(a, b, member.joined(x, 2), operation), is_mixed ? 1e-4 : 1e-9);
      x = own.of(b, a.order);
      solver.solve(x, x, operation);
      EXPECT_LE(backward_error(a, b, member.joined(x, 2), operation), 1e-14);
    }
  }
  static void expect_factored(const Member& member, BlockSolver<Number>& solver, const Matrix& a) {
    expect_factored(member, solver, a, a, member.block_of(a));
  }
};

class HostSpread : public Spread {};

TEST_P(Spread, GivesTheFactorsOfEachForm) {
  const Matrix unsymmetric = cube(6), definite = strip(30, 5), indefinite = strip(30, -5);
  on_members({3, 4}, [&](const Member& member) {
    BlockSolver<Number> solver = member.solver({.ordering = Ordering::ptscotch});
    expect_factored(member, solver, unsymmetric);
    EXPECT_EQ(solver.form(), Form::lu);
    EXPECT_EQ(solver.statistics().gpu_flop_share, GetParam() == Hardware::cpu ? 0 : 1);
    expect_factored(member, solver, definite);
    EXPECT_EQ(solver.form(), Form::cholesky);
    const Matrix lower = lower_triangle(indefinite);
    expect_factored(member, solver, indefinite, lower, member.block_of(lower));
    EXPECT_EQ(solver.form(), Form::ldl);
    EXPECT_EQ(solver.inertia(), (Inertia{45, 45, 0}));

    BlockSolver<Number> mixed = member.solver({.ordering = Ordering::ptscotch, .precision = Precision::mixed});
    expect_factored(member, mixed, unsymmetric);
    EXPECT_TRUE(mixed.statistics().mixed_precision);
  });
}

TEST_P(HostSpread, TakesAnyPatternAndAnyDiagonal) {
  on_members({2, 5}, [&](const Member& member) {
    BlockSolver<Number> solver = member.solver({.ordering = Ordering::ptscotch});
    Random random(4, Scalar::complex64);
    for (int family = 0; family < families; ++family) {
      SCOPED_TRACE(family);
      Matrix a = random.matrix(static_cast<Family>(family), 20 + 15 * family);
      // Only a matching could scale that family's own matrices.
      if (static_cast<Family>(family) == Family::badly_scaled) a = random.with_wild_rows(cube(5), 0, 125);
      expect_factored(member, solver, a);
      const Oracle oracle(a, random.vector(a.order));
      EXPECT_NEAR(solver.determinant().log_magnitude, oracle.log_magnitude, 1e-7);
      EXPECT_NEAR(std::abs(solver.determinant().phase - oracle.phase), 0, 1e-7);
    }
    for (int family = 0; family < symmetric_families; ++family) {
      SCOPED_TRACE(family);
      const Matrix a = random.matrix(static_cast<SymmetricFamily>(family), 60, true);
      expect_factored(member, solver, a);
      EXPECT_EQ(solver.inertia(), dense_inertia(a));
    }
  });
}

TEST_P(HostSpread, PartsSeparatorsAndBlocksMayBeEmpty) {
  Matrix diagonal{20}, with_loose_unknowns = cube(4);
  for (int i = 0; i < 20; ++i) diagonal.add(i, i, i + 1);
  for (int k = 0; k < 30; ++k, ++with_loose_unknowns.order)
    with_loose_unknowns.add(with_loose_unknowns.order, with_loose_unknowns.order, 2);
  on_members({7}, [&](const Member& member) {
    BlockSolver<Number> solver = member.solver({.ordering = Ordering::ptscotch});
    for (const Matrix& a : {dense({{3}}), dense({{1, 2, 3}, {0, 1, 4}, {5, 6, 0}}), diagonal, with_loose_unknowns}) {
      SCOPED_TRACE(a.order);
      expect_factored(member, solver, a);
      expect_factored(member, solver, a, a, {a, 0, member.transport.rank() == 0 ? a.order : 0});
    }
  });
}

TEST_P(HostSpread, TheLeaderCanStillTakeOver) {
  const Matrix a = strip(20, 5);
  const std::string path = testing::TempDir() + "spread.sluice";
  on_members({3}, [&](const Member& member) {
    BlockSolver<Number> solver = member.solver({.ordering = Ordering::ptscotch});
    RowBlock own = member.block_of(a);
    expect_factored(member, solver, a);
    solver.save(path);
    if (member.transport.rank() == 0) {
      Solver<Number> loaded({.threads = 1, .gpus = 0});
      loaded.load(path);
      const Vector b(a.order, 1);
      Vector x(a.order);
      loaded.apply(b, x);
      EXPECT_LE(backward_error(a, b, x), 1e-14);
    }

    Matrix unsymmetric = a;
    unsymmetric.values[1] *= 2;
    solver.factor(member.block_of(unsymmetric).values, true);
    EXPECT_EQ(solver.form(), Form::lu);
    EXPECT_EQ(solver.statistics().ordering, "dissection");
  });
}

TEST_P(HostSpread, AMistakeIsNamed) {
  on_members({3}, [&](const Member& member) {
    BlockSolver<Number> solver = member.solver({.ordering = Ordering::ptscotch, .form = Form::ldl});
    const auto refusal_of = [&](const Matrix& a) {
      const RowBlock own = member.block_of(a);
      return refusal(Failure::bad_input,
                     [&] { solver.analyze(a.order, own.starts, own.cols, own.values, a.symmetry); });
    };
    Matrix a = strip(10, 5);
    a.add(29, 0, 1);
    EXPECT_THAT(refusal_of(a), HasSubstr("differs from its mirror image"));
    a.values.back() = NAN;
    EXPECT_THAT(refusal_of(a), HasSubstr("row 29, column 0 is NaN"));
    a = lower_triangle(strip(10, 5));
    a.add(0, 29, 1);
    EXPECT_THAT(refusal_of(a), HasSubstr("row 0, column 29 lies above"));
    EXPECT_THAT(refusal(Failure::bad_input, [&] { solver.factor({}, false); }), HasSubstr("analyze first"));
  });
  EXPECT_THAT(refusal(Failure::bad_input, [] { Solver<double>({.ordering = Ordering::ptscotch}); }),
              HasSubstr("blocks of rows"));
}

TEST_P(HostSpread, IsTakenWhereTheLeaderHasNoRoomForTheMatrix) {
  if (support::MpiEnvironment::wanted()) GTEST_SKIP() << "a few ranks have no room for their shares either";
  const Matrix a = strip(16'000, 5, 0.3);
  const std::size_t limit = a.values.size() * sizeof(Number) * 3 / 2;
  const auto on_each = [&](const Member& member) {
    const RowBlock own = member.block_of(a);
    BlockSolver<Number> gathering = member.solver({.ordering = Ordering::dissection});
    refusal(Failure::out_of_memory,
            [&] { guarded([&] { gathering.analyze(a.order, own.starts, own.cols, own.values, a.symmetry); }); });
    BlockSolver<Number> solver = member.solver({.memory_limit = limit});
    expect_factored(member, solver, a);
    EXPECT_THAT(refusal(Failure::out_of_memory, [&] { solver.factor(Vector(own.values.size(), NAN), true); }),
                HasSubstr("rank 0 needs the whole matrix"));
  };
  on_members({16}, on_each, limit);
}

INSTANTIATE_TEST_SUITE_P(, HostSpread, testing::Values(Hardware::cpu), emulator::hardware_name);
INSTANTIATE_TEST_SUITE_P(, Spread, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
