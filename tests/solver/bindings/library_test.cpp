// The shared library as a simulation uses it: for many rounds, from several threads, and with its own arithmetic.
#include <gtest/gtest.h>
#include <malloc.h>

#include <cfenv>
#include <thread>

#include "cube.hpp"
#include "sluice/runtime.hpp"
#include "sluice/sluice.hpp"

namespace {

TEST(Library, KeepsMemoryFlatOverTenThousandRounds) {
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  if (heap_bytes() == 0) GTEST_SKIP() << "a sanitizer has replaced the allocator";
  for (const int side : {3, 7}) {  // The column method, and fronts.
    const auto runtime = std::make_shared<sluice::runtime::Runtime>();
    sluice::Solver<double> solver(runtime, {});
    Cube cube(side);
    cube.start(solver);
    for (int round = 0; round < 100; ++round) cube.refactor_and_solve(solver, 1 + round % 7);
    const std::size_t warm = heap_bytes() + runtime->counters().host_bytes;
    for (int round = 0; round < 10'000; ++round) cube.refactor_and_solve(solver, 1 + round % 7);
    // One leaked allocation a round would add 320,000 bytes or more.
    EXPECT_LT(heap_bytes() + runtime->counters().host_bytes, warm + 100'000) << solver.statistics().method;
  }
}

TEST(Library, LetsSolversOnSeveralThreadsShareARuntime) {
  const auto runtime = std::make_shared<sluice::runtime::Runtime>(sluice::runtime::Config{.workers = 3});
  std::vector<std::jthread> threads;
  for (const int side : {4, 9, 12, 14}) {
    threads.emplace_back([&runtime, side] {
      sluice::Solver<double> solver(runtime, {});
      Cube cube(side);
      cube.start(solver);
      for (int round = 1; round <= 5; ++round) cube.refactor_and_solve(solver, round);
    });
  }
}

constexpr int fatal_exceptions = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

TEST(Library, SetsOffNoTrapOfTheCaller) {
  sluice::Solver<double> solver;
  const std::vector<int> diagonal = {0, 1};
  const std::vector<double> values = {1e-300, 1}, b = {1e300, 0};
  std::vector<double> x(2);
  feenableexcept(fatal_exceptions);
  solver.analyze(sluice::Pattern::triplets(2, diagonal, diagonal), values);
  solver.factor(values);
  EXPECT_THROW(solver.solve(b, x), sluice::Error);  // x overflows.
  EXPECT_EQ(std::fetestexcept(fatal_exceptions), 0);
  EXPECT_EQ(fedisableexcept(fatal_exceptions), fatal_exceptions);
}

TEST(Library, GivesTheSameBitsInAnyRoundingMode) {
  const auto solution = [](int rounding) {
    std::vector<double> x(14 * 14 * 14, 0.1);
    const Cube cube(14);
    std::fesetround(rounding);
    const auto runtime = std::make_shared<sluice::runtime::Runtime>(sluice::runtime::Config{.workers = 3});
    sluice::runtime::parallel_for(*runtime, 3, [](std::int64_t) {});  // The workers start outside the solver.
    sluice::Solver<double> solver(runtime, {});
    cube.start(solver);
    solver.solve(x, x);
    EXPECT_EQ(std::fegetround(), rounding);
    return x;
  };
  const std::vector<double> upward = solution(FE_UPWARD);
  EXPECT_TRUE(upward == solution(FE_TONEAREST));
}

}  // namespace
