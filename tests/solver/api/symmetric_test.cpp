// Cholesky, L D L' and the inertia, through the solver's interface.
#include <gmock/gmock.h>

#include "any_solver.hpp"

namespace sluice::trial {
namespace {

using testing::HasSubstr;

Options in_form(Form form) {
  Options options;
  options.form = form;
  options.index_base = 1;
  return options;
}

/// The Laplacian of a square grid with uneven weights, whose null vector is all ones, plus `shift` on the diagonal.
Matrix floating_grid(int side, double shift = 0) {
  Matrix a{side * side};
  for (int i = 0; i < a.order; ++i) {
    a.add(i, i, shift);
    for (const int step : {1, side}) {
      if (i / step % side == 0) continue;
      const double weight = 2 + std::sin(i + step);
      for (const auto& [p, q] : {std::pair(i, i - step), {i - step, i}}) a.add(p, p, weight), a.add(p, q, -weight);
    }
  }
  return a;
}

class Symmetric : public emulator::HardwareTest {
 protected:
  static unsigned seeds(unsigned wanted) {
    return wanted / (GetParam() == Hardware::simulated ? 4 : SLUICE_SANITIZED ? 2 : 1) / (SLUICE_SANITIZED ? 3 : 1);
  }

  static std::unique_ptr<AnySolver> factored(const Matrix& a, Options options, Scalar scalar = Scalar::real64) {
    auto solver = make_solver(GetParam(), make_runtime(GetParam(), {.workers = 2}), scalar, std::move(options));
    solver->analyze(a);
    solver->factor(a);
    return solver;
  }

  static Inertia inertia_of(const Matrix& a, Form form, Scalar scalar = Scalar::real64) {
    const auto solver = make_solver(GetParam(), make_runtime(GetParam(), {.workers = 2}), scalar, in_form(form));
    refusal(Failure::singular, [&] { solver->analyze(a), solver->factor(a); });
    return solver->inertia();
  }
};

TEST_P(Symmetric, RandomSystemsAgreeWithDenseAlgebra) {
  std::int64_t delayed = 0;
  for (unsigned seed = 0; seed < seeds(192) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const auto scalar = static_cast<Scalar>(seed % 4);
    Random random(seed, scalar);
    const bool hermitian = scalar == Scalar::real32 || scalar == Scalar::real64 || random.below(2) == 0;
    const auto family = static_cast<SymmetricFamily>(seed / 4 % symmetric_families);
    Options options = in_form(Form::ldl);
    options.block_size = std::array<std::optional<int>, 5>{{{}, {}, 2, 7, 40}}[random.below(5)];
    options.ordering = std::array{Ordering::amd, Ordering::dissection, Ordering::natural}[random.below(3)];
    options.pivot_threshold = 0.25;
    options.precision = random.below(4) == 0 ? Precision::mixed : Precision::full;
    const int largest = std::min(GetParam() == Hardware::simulated ? 120 : 220, 12 * options.block_size.value_or(99));
    const Matrix a = random.matrix(family, 2 + random.below(largest), hermitian);
    const auto solver =
        make_solver(GetParam(), make_runtime(GetParam(), {.workers = 1 + random.below(3), .gpus = 1 + random.below(2)}),
                    scalar, options);
    solver->analyze(hermitian && random.below(2) == 0 ? a.tamed(true) : a);  // a plan for other values leads to delays
    expect_symmetric_answers(*solver, a, hermitian, scalar);
    delayed += solver->statistics().delayed_pivots;
  }
  EXPECT_GT(delayed, 0);
}

TEST_P(Symmetric, PlannedPairsNeedNoDelay) {
  Random random(5, Scalar::real64);
  const Matrix a = random.matrix(SymmetricFamily::zero_diagonal, 150, true);
  for (const std::optional<int> block_size : {std::optional<int>(), std::optional(5)}) {
    Options options = in_form(Form::ldl);
    options.block_size = block_size;
    const auto solver = factored(a, options);
    EXPECT_EQ(solver->statistics().delayed_pivots, 0);
    EXPECT_EQ(solver->statistics().factor_entries, solver->statistics().forecast.factor_entries);
    EXPECT_EQ(solver->inertia(), (Inertia{75, 75, 0}));
  }
}

TEST_P(Symmetric, ADefiniteMatrixMayHaveLargeMultipliers) {
  const double tiny = 0x1p-20;  // the second pivot, whose multipliers are 2^9 and 2^8
  const Matrix a = dense({{1, 1, 0, 0}, {1, 1 + tiny, 0x1p-11, 0x1p-12}, {0, 0x1p-11, 1, 0}, {0, 0x1p-12, 0, 1}});
  Options options = in_form(Form::automatic);
  options.ordering = Ordering::natural;
  options.block_size = 2;
  const auto solver = factored(a, options);
  EXPECT_EQ(solver->form(), Form::cholesky);
  EXPECT_NEAR(solver->determinant().log_magnitude, std::log(tiny * (1 - 0.25 - 0.0625)), 1e-9);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-12);
}

TEST_P(Symmetric, TheFormFollowsTheValues) {
  Options options = in_form(Form::automatic);
  options.block_size = 16;  // which keeps the column LU away
  const auto solver = factored(floating_grid(6, 1), options, Scalar::complex64);
  const auto expect_form = [&](Matrix a, Form form, const std::function<void(Matrix&)>& change = {}) {
    if (change) change(a);
    solver->refactor(a);
    EXPECT_EQ(solver->form(), form);
    EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  };
  expect_form(floating_grid(6, 1), Form::cholesky);
  expect_form(floating_grid(6, -30), Form::cholesky);
  expect_form(floating_grid(6, -3), Form::ldl);
  expect_form(floating_grid(6, 1), Form::cholesky, [](Matrix& a) { a.values[3] *= 1 + 0x1p-50; });
  expect_form(floating_grid(6, 1), Form::ldl, [](Matrix& a) { a.values[0] = {1, 1}; });
  EXPECT_THAT(refusal(Failure::bad_input, [&] { solver->inertia(); }), HasSubstr("needs a Hermitian matrix"));
  expect_form(floating_grid(6, 1), Form::lu, [](Matrix& a) { a.values[3] *= 1 + 0x1p-30; });
  expect_form(floating_grid(6, -3), Form::lu);
  EXPECT_EQ(solver->inertia(), dense_inertia(floating_grid(6, -3)));
}

TEST_P(Symmetric, AnEntryOfRoundingErrorsNeedsNoMirrorImage) {
  Matrix a = floating_grid(6, 1);
  a.add(3, 30, 1e-17);
  a.add(35, 2, -1e-17);
  const auto solver = factored(a, in_form(Form::cholesky));
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
}

TEST_P(Symmetric, AFormThatDoesNotFitNamesTheCause) {
  const auto refused = [&](Failure failure, const Matrix& a, Form form, Scalar scalar = Scalar::real64) {
    Options options = in_form(form);
    options.ordering = Ordering::natural;
    return refusal(failure, [&] { factored(a, options, scalar); });
  };
  EXPECT_THAT(refused(Failure::indefinite, dense({{1, 0, 0}, {0, 1, 2}, {0, 2, 1}}), Form::cholesky),
              HasSubstr("column 3"));
  EXPECT_THAT(refused(Failure::indefinite, dense({{-1, 0, 0}, {0, 1, 0}, {0, 0, -1}}), Form::cholesky),
              HasSubstr("column 2"));
  EXPECT_THAT(refused(Failure::bad_input, dense({{1, 2}, {3, 1}}), Form::ldl),
              HasSubstr("row 1, column 2 holds 2 and row 2, column 1 holds 3"));
  EXPECT_THAT(refused(Failure::bad_input, dense({{9, {0, 1}}, {{0, 1}, 9}}), Form::cholesky, Scalar::complex64),
              HasSubstr("Hermitian"));
}

TEST_P(Symmetric, AHugeColumnHidesNoAsymmetry) {
  const auto bordered = [](double mirror) { return dense({{1, 5, 1e15}, {mirror, 1, 2e15}, {1e15, 2e15, 0}}); };
  const Matrix a = bordered(-3);
  const auto names_the_entry = HasSubstr("row 1, column 2 holds 5 and row 2, column 1 holds -3");
  EXPECT_THAT(refusal(Failure::bad_input, [&] { factored(a, in_form(Form::ldl)); }), names_the_entry);
  EXPECT_THAT(refusal(Failure::bad_input, [&] { factored(a, in_form(Form::automatic))->inertia(); }), names_the_entry);
  EXPECT_NEAR(factored(a, {})->determinant().log_magnitude, std::log(1e30), 1e-12);
  const auto solver = factored(bordered(5), in_form(Form::ldl));
  EXPECT_THAT(refusal(Failure::bad_input, [&] { solver->refactor(a), solver->determinant(); }), names_the_entry);
}

TEST_P(Symmetric, TheHalvesOfABipartiteMatrixAreFactoredApart) {
  const Matrix half = floating_grid(8, 1);
  Matrix a{.order = 2 * half.order};
  for (std::size_t e = 0; e < half.values.size(); ++e) {
    a.add(half.rows[e], half.order + half.cols[e], half.values[e]);
    a.add(half.order + half.cols[e], half.rows[e], half.values[e]);
  }
  const auto solver = factored(a, {});
  EXPECT_EQ(solver->form(), Form::lu);
  EXPECT_EQ(solver->inertia(), (Inertia{half.order, half.order, 0}));
}

TEST_P(Symmetric, OneTriangleStandsForBoth) {
  for (const bool hermitian : {false, true}) {
    const Matrix whole = Random(2, Scalar::complex64).matrix(SymmetricFamily::saddle_point, 30, hermitian);
    for (const int side : {1, -1}) {
      Matrix triangle{.order = whole.order,
                      .symmetry = hermitian ? Pattern::Symmetry::hermitian : Pattern::Symmetry::symmetric};
      for (std::size_t e = whole.values.size(); e-- > 0;) {
        for (int half = 0; half < 2 && side * (whole.rows[e] - whole.cols[e]) >= 0; ++half)
          triangle.add(whole.rows[e], whole.cols[e], whole.values[e] / 2.0);
      }
      EXPECT_LE(error_of_a_solve(*factored(triangle, in_form(Form::ldl), Scalar::complex64), whole), 1e-14);
      triangle.add(side > 0 ? 28 : 29, side > 0 ? 29 : 28, 1);
      EXPECT_THAT(refusal(Failure::bad_input, [&] { factored(triangle, {}); }), HasSubstr("should be one triangle"));
    }
  }
}

TEST_P(Symmetric, TheInertiaOfASingularMatrixCountsItsZeros) {
  for (const Form form : {Form::automatic, Form::ldl}) {
    EXPECT_EQ(inertia_of(dense({{1, 0, 0}, {0, 0, 0}, {0, 0, -1}}), form), (Inertia{1, 1, 1}));
    EXPECT_EQ(inertia_of(dense({{1, 1}, {1, 1}}), form), (Inertia{1, 0, 1}));
    EXPECT_EQ(inertia_of(dense({{0, 0}, {0, 0}}), form), (Inertia{0, 0, 2}));
    EXPECT_EQ(inertia_of(dense({{1e-200, 0}, {0, -1e200}}), form), (Inertia{1, 1, 0}));
    EXPECT_EQ(inertia_of(dense({{1e-20, 0, 1, 0}, {0, 1e-20, 1, 0}, {1, 1, 0, 0}, {0, 0, 0, 0}}), form),
              (Inertia{2, 1, 1}));
    EXPECT_EQ(inertia_of(floating_grid(7), form), (Inertia{48, 0, 1}));
    EXPECT_EQ(inertia_of(floating_grid(7), form, Scalar::real32), (Inertia{48, 0, 1}));
    EXPECT_EQ(inertia_of(floating_grid(7, -1e-11), form), (Inertia{48, 1, 0}));

    Matrix kkt = floating_grid(5, 1);  // with three constraints, of which the last is a combination of the others
    kkt.order += 3;
    for (int j = 0; j < 25; j += 2) {
      const std::array row = {std::sin(j), std::cos(j), 0.3 * std::sin(j) - 0.7 * std::cos(j)};
      for (int c = 0; c < 3; ++c) kkt.add(25 + c, j, row[c]), kkt.add(j, 25 + c, row[c]);
    }
    EXPECT_EQ(inertia_of(kkt, form), (Inertia{25, 2, 1}));
  }
}

TEST_P(Symmetric, BadScalingGivesNoZeroASign) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    Matrix kkt = dense({{1, -1, 4, 1, 3, 2},
                        {-1, 1, 0, 2, 6, 4},
                        {4, 0, 1, 0, 0, 0},  // one constraint, three times
                        {1, 2, 0, 0, 0, 0},
                        {3, 6, 0, 0, 0, 0},
                        {2, 4, 0, 0, 0, 0}});
    Random random(seed, Scalar::real64);
    std::array<int, 6> exponents{};
    for (int& exponent : exponents) exponent = random.below(17) - 8;
    for (std::size_t e = 0; e < kkt.values.size(); ++e)
      kkt.values[e] *= std::ldexp(1, exponents[kkt.rows[e]] + exponents[kkt.cols[e]]);
    EXPECT_EQ(inertia_of(kkt, Form::ldl), (Inertia{2, 2, 2})) << seed;
  }
}

TEST_P(Symmetric, FactorsThatArePagedOutGiveTheSameAnswers) {
  if (GetParam() == Hardware::cpu) GTEST_SKIP() << "it needs a GPU";
  const Matrix a = Random(3, Scalar::real64).matrix(SymmetricFamily::mixed_diagonal, 260, true);
  Options options = in_form(Form::ldl);
  options.block_size = 16;
  const auto runtime = make_runtime(GetParam(), {.workers = 2, .gpu_memory_limit = 128 << 10});
  const auto solver = make_solver(GetParam(), runtime, Scalar::real64, options);
  solver->analyze(a);
  expect_symmetric_answers(*solver, a, true, Scalar::real64);
  EXPECT_GT(runtime->counters().evictions, 0);
}

INSTANTIATE_TEST_SUITE_P(On, Symmetric, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
