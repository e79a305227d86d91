// What is left when a rung of the ladder fails, and what the last rung allows.
#include <gmock/gmock.h>

#include "jobs.hpp"
#include "solve/rescue.hpp"

namespace sluice::trial {
namespace {

std::unique_ptr<AnySolver> factored_on_cpu(const Matrix& a, Options options) {
  auto solver =
      make_solver(Hardware::cpu, make_runtime(Hardware::cpu, {.workers = 1}), Scalar::real64, std::move(options));
  solver->analyze(a);
  solver->factor(a);
  return solver;
}

TEST(Recovery, TheStatisticsFollowASolveThatFails) {
  const Matrix a = cube(8);
  const auto solver = factored_on_cpu(a, {.precision = Precision::mixed, .tolerance = 1e-30});
  ASSERT_TRUE(solver->statistics().mixed_precision);
  EXPECT_THAT(refusal(Failure::inaccurate, [&] { error_of_a_solve(*solver, a); }), testing::HasSubstr("not reached"));
  EXPECT_EQ(solver->accuracy().refactorizations, 2);
  EXPECT_FALSE(solver->statistics().mixed_precision);
}

/// Single precision cannot see what keeps it regular.
Matrix too_hard_for_single_precision() {
  Random random(1, Scalar::real64);
  Matrix a{100};
  const Vector u = random.vector(a.order);
  for (int i = 0; i < a.order * a.order; ++i) {
    a.add(i / a.order, i % a.order, u[i / a.order] * u[i % a.order] + 1e-10 * random.number());
  }
  return a;
}

TEST(Recovery, MixedFactorsOutliveAFallbackThatDoesNotFit) {
  const Matrix a = too_hard_for_single_precision();
  const Matrix regular = cube(14);
  const auto peak = factored_on_cpu(regular, {.precision = Precision::mixed})->statistics().forecast.peak_host_bytes;
  Matrix both = regular;
  both.order += a.order;
  for (std::size_t e = 0; e < a.values.size(); ++e)
    both.add(regular.order + a.rows[e], regular.order + a.cols[e], a.values[e]);
  const auto solver = factored_on_cpu(both, {.precision = Precision::mixed, .memory_limit = peak * 13 / 10});
  EXPECT_THAT(refusal(Failure::out_of_memory, [&] { error_of_a_solve(*solver, both); }), testing::HasSubstr("limit"));

  Vector b = Random(2, Scalar::real64).vector(regular.order);
  b.resize(both.order);
  EXPECT_LE(backward_error(both, b, solver->solve(b)), 1e-14);
  EXPECT_TRUE(solver->statistics().mixed_precision);
}

TEST(Recovery, FactorsComeBackAfterAFallbackIsCancelled) {
  const Matrix a = too_hard_for_single_precision();
  bool goes_on = true;
  const auto solver =
      factored_on_cpu(a, {.precision = Precision::mixed, .progress = [&](const Progress&) { return goes_on; }});
  goes_on = false;
  EXPECT_THAT(refusal(Failure::cancelled, [&] { error_of_a_solve(*solver, a); }), testing::HasSubstr("cancelled"));
  goes_on = true;
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
}

TEST(Recovery, ASolutionThatPassesOutlivesARungWithoutMemory) {
  const Matrix a = too_hard_for_single_precision();
  bool has_memory = true;
  const auto progress = [&](const Progress&) { return has_memory ? true : throw std::bad_alloc(); };
  const auto solver = factored_on_cpu(a, {.precision = Precision::mixed, .tolerance = 1e-5, .progress = progress});
  has_memory = false;
  const double error = error_of_a_solve(*solver, a);
  EXPECT_GT(error, 1e-14);
  EXPECT_NEAR(solver->accuracy().componentwise_error, error, error / 100);
}

/// The relaxed error of x for the rows x0 = 0, x0 + x1 = 1 and x2 = huge.
double relaxed(double noise, double huge) {
  runtime::Runtime rt({.workers = 1});
  const SparseRows pattern{{0, 1, 3, 4}, {0, 0, 1, 2}};
  StoredMatrix<double> matrix(rt, pattern);
  std::ranges::fill(matrix.new_values(), 1);
  const std::vector<double> b = {0, 1, huge};
  return relaxed_error<double>(matrix, {b, {noise, 1 - noise, huge}, {.componentwise = 1}}, 1e-12);
}

TEST(Relaxation, GoesByTheRowsOwnNeighbours) {
  EXPECT_NEAR(relaxed(0x1p-50, 1), 0x1p-51, 1e-20);
  EXPECT_NEAR(relaxed(0x1p-20, 1e15), 0x1p-21, 1e-12);
}

}  // namespace
}  // namespace sluice::trial
