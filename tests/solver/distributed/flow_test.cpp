// Where the data of a solver on row blocks go: between the ranks that have and need them, and to and from their GPUs.
#include <gmock/gmock.h>

#include "solver/distributed/members.hpp"

namespace sluice::trial {
namespace {

/// With a few blocks that single precision spoils, so that refinement stalls and GMRES is needed.
Matrix with_spoilt_blocks(Matrix a) {
  for (int k = 0; k < 2; ++k) {
    const int i = std::exchange(a.order, a.order + 2);
    a.add(i, i, 1), a.add(i, i + 1, 1), a.add(i + 1, i, 1 + 0x1p-24 * (1 - 0.02 * (2 * k + 1)));
    a.add(i + 1, i + 1, 1 + 0x1p-24 * (1 + 0.001 * (2 * k + 1) * (2 * k + 1)));
  }
  return a;
}

class Flow : public MembersTest {};
class HostFlow : public MembersTest {};

// Among 8 ranks, each has an eighth of an array and works on about an eighth. One that gathered it would move seven.
TEST_P(HostFlow, NoRankMovesHalfOfTheMatrixOrOfAVector) {
  struct Case {
    Matrix a;
    Form form;
    Precision precision = Precision::full;
    bool as_triangle = false;
    bool needs_gmres = false;
  };
  const std::vector<Case> cases = {{strip(3000, 5, 0.3), Form::lu},
                                   {strip(3000, 5), Form::cholesky},
                                   {strip(3000, -5), Form::ldl, Precision::full, true},
                                   {strip(3000, 5), Form::cholesky, Precision::mixed},
                                   {with_spoilt_blocks(strip(6000, 5, 0.3)), Form::lu, Precision::mixed, false, true}};
  on_members({8}, [&](const Member& member) {
    for (const Case& given : cases) {
      if (SLUICE_SANITIZED && given.form == Form::cholesky) continue;  // whose messages are those of L D L'
      SCOPED_TRACE(&given - cases.data());
      const Matrix& a = given.a;
      const Matrix passed = given.as_triangle ? lower_triangle(a) : a;
      RowBlock own = member.block_of(passed);
      const auto expect_under_half_of = [&](std::size_t numbers, const char* what, const std::function<void()>& work) {
        const std::size_t bytes = member.transport.bytes_of(work);
        EXPECT_LT(member.transport.size() >= 8 ? bytes : 0, numbers * sizeof(Number) / 2) << what;
      };
      BlockSolver<Number> solver = member.solver({.precision = given.precision});
      solver.analyze(a.order, own.starts, own.cols, own.values, passed.symmetry);
      solver.factor(own.values, false);
      for (Number& value : own.values) value *= 2;
      expect_under_half_of(a.values.size(), "refactor", [&] { solver.factor(own.values, true); });

      const Vector exact = Random(1, Scalar::complex64).vector(a.order);
      for (const Operation operation : {Operation::plain, Operation::transpose, Operation::adjoint}) {
        const Vector b = a.times(exact, operation);
        Vector x = own.of(b, a.order);
        expect_under_half_of(a.order, "solve", [&] { solver.solve(x, x, operation); });
        for (Number& value : x) value *= 2;
        EXPECT_LE(backward_error(a, b, member.joined(x), operation), 1e-14);
        EXPECT_EQ(solver.accuracy().gmres_steps > 0, given.needs_gmres);
      }
      Vector x = own.of(exact, a.order);
      expect_under_half_of(a.order, "apply", [&] { solver.apply(x, x, Operation::plain); });
      expect_under_half_of(a.order, "form", [&] { EXPECT_EQ(solver.form(), given.form); });
      EXPECT_EQ(solver.statistics().mixed_precision, given.precision == Precision::mixed);
      if (given.needs_gmres) continue;
      expect_under_half_of(a.order, "determinant", [&] { solver.determinant(); });
      expect_under_half_of(a.order, "condition", [&] { solver.condition_estimate(); });
      if (given.form == Form::lu) continue;
      const Offset negative = given.form == Form::ldl ? a.order / 2 : 0;  // the diagonal dominates
      expect_under_half_of(a.order, "inertia", [&] {
        EXPECT_EQ(solver.inertia(), (Inertia{a.order - negative, negative, 0}));
      });
    }
  });
}

TEST_P(HostFlow, TheLeaderTakesOverWhatTheRanksCannotFinish) {
  Matrix spoilt = strip(40, 5);
  for (int k = 0; k < 20; ++k) spoilt = with_spoilt_blocks(std::move(spoilt));
  for (std::size_t e = spoilt.values.size() - 1, k = 0; k < 40; e -= 4, ++k) spoilt.values[e] += 0x1p-30 * k;
  on_members({3}, [&](const Member& member) {
    BlockSolver<Number> solver = member.solver({.precision = Precision::mixed});
    const auto expect_solved = [&](const Matrix& a) {
      const Vector b = Random(1, Scalar::complex64).vector(2 * a.order);
      Vector x = member.block_of(a).of(b, a.order);
      solver.solve(x, x, Operation::plain);
      EXPECT_LE(backward_error(a, b, member.joined(x, 2)), 1e-14);
    };
    const RowBlock own = member.block_of(spoilt);
    solver.analyze(spoilt.order, own.starts, own.cols, own.values, spoilt.symmetry);
    solver.factor(own.values, false);
    expect_solved(spoilt);
    EXPECT_EQ(solver.accuracy().refactorizations, 1);
    EXPECT_FALSE(solver.statistics().mixed_precision);

    // The one entry that ends the symmetry may lie within a rank's rows or between those of two.
    const Matrix symmetric = strip(20, 5);
    for (std::size_t e = 1; e < symmetric.values.size(); e += 13) {
      if (symmetric.rows[e] == symmetric.cols[e]) continue;
      const RowBlock first = member.block_of(symmetric);
      solver.analyze(symmetric.order, first.starts, first.cols, first.values, symmetric.symmetry);
      solver.factor(first.values, false);
      Matrix a = symmetric;
      a.values[e] *= 1 + 1e-9;
      solver.factor(member.block_of(a).values, true);
      EXPECT_EQ(solver.form(), Form::lu);
      expect_solved(a);
      a.values[e] = NAN;
      EXPECT_THAT(
          refusal(Failure::bad_input, [&] { solver.factor(member.block_of(a).values, true); }),
          testing::EndsWith("row " + std::to_string(a.rows[e]) + ", column " + std::to_string(a.cols[e]) + " is NaN"));
    }
  });
}

TEST_P(HostFlow, TheRanksEstimateWhatOneRankDoes) {
  on_members({2, 5}, [&](const Member& member) {
    member.team.lead([&] {
      for (const Family family : {Family::grid, Family::zero_diagonal}) {
        Random random(2, Scalar::complex64);
        const Matrix a = random.matrix(family, 150);
        const Vector b = random.vector(a.order);
        std::vector<std::array<double, 3>> estimates;
        for (distributed::Team* team : {&member.team, static_cast<distributed::Team*>(nullptr)}) {
          const auto solver =
              make_solver(GetParam(), member.team.runtime(), Scalar::complex64, {.block_size = 8}, team);
          solver->analyze(a);
          solver->factor(a);
          const Vector x = solver->solve(b, Operation::adjoint);
          estimates.push_back({solver->condition_estimate(), solver->solution_condition(b, x, Operation::adjoint),
                               solver->forward_error_bound(b, Vector(a.order, 1))});
        }
        for (int k = 0; k < 3; ++k) EXPECT_NEAR(estimates[0][k] / estimates[1][k], 1, 1e-8) << k;
      }
    });
  });
}

TEST_P(Flow, TheCallersArraysMayLieOnTheGpu) {
  const Matrix a = strip(12, 5, 0.3);
  const Vector b = Random(1, Scalar::complex64).vector(2 * a.order);
  on_members({1, 3}, [&](const Member& member) {
    const Options options{.arrays_on_gpu = true};
    runtime::Runtime& rt = *member.team.runtime();
    const CallerArrays<Number> arrays(member.team.devices<Number>(), options);
    std::vector<runtime::Buffer<Number, runtime::Space::device>> buffers;
    const auto upload = [&](const Vector& numbers) {
      const std::span<Number> array(buffers.emplace_back(rt, numbers.size()).data(), numbers.size());
      arrays.fill(array, rt.adopt(Vector(numbers)), 0, 0);
      return array;
    };
    const auto download = [&](std::span<const Number> array) {
      return member.joined(arrays.with_values(array, [](auto own) { return Vector(own.begin(), own.end()); }), 2);
    };

    const RowBlock own = member.block_of(a);
    BlockSolver<Number> solver = member.solver(options);
    const std::span<const Number> values = upload(own.values);
    const bool errs = member.transport.rank() + 1 == member.transport.size();
    EXPECT_THAT(refusal(Failure::bad_input,
                        [&] {
                          guarded([&] {
                            solver.analyze(a.order, own.starts, own.cols, errs ? own.values : values, a.symmetry);
                          });
                        }),
                testing::HasSubstr("host memory"));
    solver.analyze(a.order, own.starts, own.cols, values, a.symmetry);
    solver.factor(values, false);
    const std::span<Number> sides = upload(own.of(b, a.order)), x = upload(Vector(sides.size()));
    solver.solve(sides, x, Operation::plain);
    EXPECT_LE(backward_error(a, b, download(x)), 1e-14);
    solver.apply(sides, x, Operation::transpose);
    EXPECT_LE(backward_error(a, b, download(x), Operation::transpose), 1e-13);
    EXPECT_EQ(download(sides), b);
    solver.solve(sides, sides, Operation::adjoint);
    EXPECT_LE(backward_error(a, b, download(sides), Operation::adjoint), 1e-14);
    EXPECT_EQ(solver.statistics().gpu_flop_share, 1);
  });
}

INSTANTIATE_TEST_SUITE_P(, HostFlow, testing::Values(Hardware::cpu), emulator::hardware_name);
INSTANTIATE_TEST_SUITE_P(, Flow, testing::Values(Hardware::simulated, Hardware::cuda), emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
