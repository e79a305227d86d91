// Whole jobs, and forward errors beside exact solutions.
#include "jobs.hpp"

#include <gmock/gmock.h>

namespace sluice::trial {
namespace {

class WholeJobs : public emulator::HardwareTest {
 protected:
  static bool emulated() { return GetParam() == Hardware::simulated; }

  static Jobs jobs_in(Scalar scalar) {
    return {scalar, [scalar](Options options) {
              return make_solver(GetParam(), make_runtime(GetParam(), {.workers = 2}), scalar, std::move(options));
            }};
  }

  /// The emulator is slow, and so are the sanitizers.
  static void for_each_scalar(const std::function<void(const Jobs&)>& run) {
    for (const Scalar scalar : {Scalar::real64, Scalar::complex32, Scalar::real32, Scalar::complex64}) {
      SCOPED_TRACE(static_cast<int>(scalar));
      run(jobs_in(scalar));
      if (emulated() || SLUICE_SANITIZED) break;
    }
  }
};

TEST_P(WholeJobs, AnUnknownMayUnderflow) {
  const Vector x = jobs_in(Scalar::real64).factored(dense({{3, 0}, {0, 7}}))->solve({1, 1e-320});
  EXPECT_EQ(x, Vector({1.0 / 3, 1e-320 / 7}));
  for_each_scalar(&Jobs::diffusion);
}

TEST_P(WholeJobs, EnclosedFlowKeepsItsVelocity) {
  for_each_scalar([](const Jobs& jobs) {
    for (int side = 4; side < (emulated() || SLUICE_SANITIZED ? 6 : 10); ++side) jobs.cavity(side);
  });
}

TEST_P(WholeJobs, SolvesBesideAnEigenvalueAreLinear) { for_each_scalar(&Jobs::modes); }

TEST_P(WholeJobs, GrowthIsMetWithAnotherOrder) {
  for_each_scalar([](const Jobs& jobs) { jobs.growth(emulated() ? 70 : 120); });
  if (!emulated()) jobs_in(Scalar::real32).growth(140);  // Its entries overflow.
}

TEST_P(WholeJobs, SmallUnknownsAreRightToo) {
  for_each_scalar([](const Jobs& jobs) {
    jobs.queue(Ordering::dissection);
    if (!emulated()) jobs.queue(Ordering::automatic);
    jobs.beside_a_huge_unknown();
  });
}

TEST_P(WholeJobs, ADenseRowCausesNoFill) {
  for_each_scalar([](const Jobs& jobs) { jobs.bordered(emulated() ? 400 : 3000); });
}

TEST_P(WholeJobs, OnlyASystemWithoutASolutionIsCalledNearlySingular) { for_each_scalar(&Jobs::without_a_solution); }

TEST_P(WholeJobs, UnknownsThatMustBeZeroAreExactlySo) {
  // The first half has no right-hand side and does not depend on the second, whose rows have its largest entries.
  constexpr int half = 12;
  Random random(3, Scalar::real64);
  Matrix a{2 * half};
  for (int i = 0; i < a.order; ++i) {
    for (int j = 0; j < (i < half ? half : a.order); ++j) a.add(i, j, random.number() * (i < half ? 0x1p-10 : 1));
  }
  Vector b = random.vector(a.order);
  std::fill_n(b.begin(), half, 0);
  const auto solver = jobs_in(Scalar::real64).make({.ordering = Ordering::natural, .block_size = 8});
  solver->analyze(a.tamed());
  solver->factor(a);
  const Vector x = solver->solve(b);
  EXPECT_EQ(Vector(x.begin(), x.begin() + half), Vector(half));
  EXPECT_LE(backward_error(a, b, x), 1e-14);
  EXPECT_THAT(solver->accuracy().refinement_steps, testing::AllOf(testing::Ge(1), testing::Le(2)));
}

/// Small whole numbers, so that the right-hand side of a chosen solution is exact in every scalar type.
Vector whole_numbers(Vector numbers) {
  for (Number& number : numbers) number = {std::round(4 * number.real()), std::round(4 * number.imag())};
  return numbers;
}

/// The last row becomes the first but for one entry, by this much.
Matrix nearly_singular(const Matrix& regular, double distance) {
  Matrix a{regular.order};
  for (std::size_t e = 0; e < regular.values.size(); ++e) {
    const int i = regular.rows[e];
    a.add(i, regular.cols[e], regular.values[e] * (i == a.order - 1 ? distance : 1));
    if (i == 0) a.add(a.order - 1, regular.cols[e], regular.values[e]);
  }
  return a;
}

/// Rows and columns are graded by powers of two, and each unknown is judged on its own scale. The bound is that of the
/// matrix before grading, so no relaxation can hide behind the large unknowns.
TEST_P(WholeJobs, ForwardErrorsAreAsSmallAsTheConditionAllows) {
  for (unsigned seed = 0; seed < (emulated() || SLUICE_SANITIZED ? 12 : 240) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const auto scalar = static_cast<Scalar>(seed % 4);
    Random random(seed, scalar);
    const Family family = std::array{Family::general, Family::reducible, Family::saddle_point}[seed % 3];
    Matrix a = random.matrix(family, 6 + random.below(50));
    a.values = whole_numbers(a.values);
    if (seed % 5 < 2) a = nearly_singular(a, is_single(scalar) ? 0x1p-8 : 0x1p-32);
    Vector exact = whole_numbers(random.vector(a.order));
    if (seed % 7 < 3) std::fill_n(exact.begin(), a.order / 2, 0);
    const auto operation = static_cast<Operation>(random.below(3));
    Vector b = a.times(exact, operation);
    ASSERT_EQ(rounded(b, scalar), b);
    const double condition =
        Oracle(operation == Operation::plain ? a : Matrix{a.order, a.cols, a.rows, a.values}, b).condition;

    const int spread = is_single(scalar) ? 25 : 250;
    std::vector<double> rows(a.order), cols(a.order);
    for (auto* scales : {&rows, &cols})
      std::ranges::generate(*scales, [&] { return std::exp2(random.below(2 * spread) - spread); });
    for (std::size_t e = 0; e < a.values.size(); ++e) a.values[e] *= rows[a.rows[e]] * cols[a.cols[e]];
    if (operation != Operation::plain) std::swap(rows, cols);
    for (int i = 0; i < a.order; ++i) b[i] *= rows[i];

    const auto solver = jobs_in(scalar).factored(a);
    Vector x = solver->solve(b, operation);
    for (int i = 0; i < a.order; ++i) x[i] *= cols[i];
    const double backward = std::max(solver->accuracy().componentwise_error, epsilon_of(scalar));
    EXPECT_LE(relative_distance(x, exact), 4 * condition * backward);
    EXPECT_FALSE(solver->accuracy().nearly_singular);
  }
}

INSTANTIATE_TEST_SUITE_P(On, WholeJobs, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
