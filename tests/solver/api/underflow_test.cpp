// Factorizations flush underflow to zero, and nothing else may notice.
#include "sluice/kernels/underflow.hpp"

#include <gtest/gtest.h>

#include "any_solver.hpp"
#include "api/factored_matrix.hpp"
#include "sluice/kernels/blas.hpp"

namespace sluice::trial {
namespace {

using kernels::cpu::Underflow;
using kernels::cpu::UnderflowScope;

/// So sparse that it is factored by columns.
Matrix ring(int order) {
  Matrix a{order};
  for (int i = 0; i < order; ++i) {
    a.add(i, i, 4);
    a.add(i, (i + 1) % order, -1);
    a.add((i + 1) % order, i, -1);
  }
  return a;
}

Matrix dominant_cube() {
  Matrix a = cube(10);
  for (int i = 0; i < a.order; ++i) a.add(i, i, 250);
  return a;
}

struct Decaying {
  Matrix matrix;
  std::optional<int> block_size;
  std::string method;

  std::unique_ptr<AnySolver> analyzed(int workers, Options options = {}) const {
    options.block_size = block_size;
    auto solver =
        make_solver(Hardware::cpu, make_runtime(Hardware::cpu, {.workers = workers}), Scalar::real32, options);
    solver->analyze(matrix);
    EXPECT_EQ(solver->statistics().method, method);
    return solver;
  }
};

std::vector<Decaying> decaying_systems() {
  return {{ring(1000), {}, "column"}, {dominant_cube(), {}, "multifrontal"}, {dominant_cube(), 16, "multifrontal"}};
}

#ifdef __SSE2__
TEST(Underflowing, AFactorizationMeetsNoSubnormalOperand) {
  const kernels::cpu::SingleThreadedBlas as_in_a_public_call;
  for (const Decaying& each : decaying_systems()) {
    const auto rt = make_runtime(Hardware::cpu, {.workers = 1});  // The flags are this thread's.
    Devices<float> devices(*rt, kernels::make_cuda_kernels<float>);
    Options options;
    options.block_size = each.block_size;
    std::vector<float> values;
    for (const Number& value : each.matrix.values) values.push_back(static_cast<float>(value.real()));
    FactoredMatrix<float> matrix(devices, nullptr, options, each.matrix.pattern(), values);
    matrix.analyze();
    for (const bool reuse_pivots : {false, true}) {
      _MM_SET_EXCEPTION_STATE(0);
      matrix.factor(values, reuse_pivots);
      EXPECT_EQ(_MM_GET_EXCEPTION_STATE() & (_MM_EXCEPT_UNDERFLOW | _MM_EXCEPT_DENORM), _MM_EXCEPT_UNDERFLOW)
          << each.method;
      EXPECT_EQ(UnderflowScope::current(), Underflow::gradual);
    }
  }
}
#endif

TEST(Underflowing, TheDeterminantSurvivesValuesThatShrinkToItsEdge) {
  for (const Decaying& each : decaying_systems()) {
    const auto solver = each.analyzed(2);
    solver->factor(each.matrix);
    const double before = solver->determinant().log_magnitude;
    Matrix shrunk = each.matrix;
    for (Number& value : shrunk.values) value *= 0x1p-124;
    solver->refactor(shrunk);
    EXPECT_NEAR(solver->determinant().log_magnitude, before - shrunk.order * 124 * std::log(2), 1e-4);
  }
}

TEST(Underflowing, AMatrixMayBeSubnormal) {
  for (Decaying each : decaying_systems()) {
    for (Number& value : each.matrix.values) value *= 0x1p-140;
    const auto solver = each.analyzed(2);
    solver->factor(each.matrix);
    const Vector x(each.matrix.order, 0x1p100);
    EXPECT_LE(relative_distance(solver->solve(each.matrix.times(x)), x), 1e-5);
  }
}

TEST(Underflowing, ASolutionMayBeSubnormal) {
  for (const Decaying& each : decaying_systems()) {
    const auto solver = each.analyzed(2);
    solver->factor(each.matrix);
    const Vector x(each.matrix.order, 0x1p-128);
    EXPECT_LE(relative_distance(solver->solve(each.matrix.times(x)), x), 1e-4);
  }
}

TEST(Underflowing, TheProgressCallbackHasGradualUnderflow) {
  for (const Decaying& each : decaying_systems()) {
    std::vector<Underflow> seen;
    Options options;
    options.progress = [&](const Progress&) { return seen.push_back(UnderflowScope::current()), true; };
    const auto solver = each.analyzed(1, options);
    for (int round = 0; round < 2; ++round) solver->refactor(each.matrix);
    EXPECT_GE(seen.size(), 2);
    EXPECT_EQ(std::ranges::count(seen, Underflow::to_zero), 0);
  }
}

}  // namespace
}  // namespace sluice::trial
