// Counts the host's allocations, and fails each in turn. It replaces operator new, and so is a program of its own.
#include <atomic>
#include <cstdlib>

#include "api/checked_solver.hpp"
#include "emulator/hardware.hpp"
#include "systems.hpp"

namespace {

std::atomic<std::int64_t> successes_left = -1;  // negative: no failure is to come
std::atomic<std::int64_t> live_blocks = 0;

}  // namespace

void* operator new(std::size_t bytes) {
  void* block = successes_left.fetch_sub(1) == 0 ? nullptr : std::malloc(std::max<std::size_t>(bytes, 1));
  if (block == nullptr) throw std::bad_alloc();
  ++live_blocks;
  return block;
}

// A sanitizer has its own, whose blocks the function below could not free.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept try {
  return operator new(bytes);
} catch (const std::bad_alloc&) {
  return nullptr;
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  if (block != nullptr) --live_blocks;
  std::free(block);
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }

namespace sluice::trial {
namespace {

using emulator::Hardware;

/// Where a member's initializer throws, GCC 11 leaks the aggregate's earlier members.
#if defined(__clang__) || __GNUC__ >= 12
constexpr bool destroys_partial_aggregates = true;
#else
constexpr bool destroys_partial_aggregates = false;
#endif

struct Setting {
  int workers;
  std::optional<int> block_size;
};

class Allocations : public testing::TestWithParam<Setting> {
 protected:
  /// Returns whether the failure came. Whatever it did, the same solver must then give a right answer.
  bool run_with_failure_after(std::int64_t successes) {
    Options options;
    options.block_size = GetParam().block_size;
    CheckedSolver<Number> solver(emulator::make_runtime(Hardware::cpu, {.workers = GetParam().workers}), options,
                                 emulator::kernel_factory<Number>(Hardware::cpu));
    Vector x(b_.size());
    const auto run = [&] {
      solver.analyze(a_.pattern(), planned_.values);
      solver.factor(a_.values, false);
      solver.factor(a_.values, true);
      solver.solve(b_, x, Operation::transpose);
    };
    bool refused = false;
    successes_left = successes;
    try {
      run();
    } catch (const Error& error) {
      refused = true;
      EXPECT_EQ(error.failure(), Failure::out_of_memory) << error.what();
    }
    const bool failed = successes_left.exchange(-1) < 0;
    if (refused) run();
    EXPECT_LE(backward_error(a_, b_, x, Operation::transpose), 1e-14);
    return failed;
  }

 private:
  Random random_{1, Scalar::complex64};
  const Matrix a_ = random_.matrix(Family::grid, 20);
  const Matrix planned_ = a_.tamed();
  const Vector b_ = random_.vector(a_.order);
};

TEST_P(Allocations, EachFailsInTurn) {
  run_with_failure_after(1 << 30);  // what is made once for a process is no leak
  std::int64_t successes = 0;
  for (bool failed = true; failed && !HasFailure(); ++successes) {
    const std::int64_t before = live_blocks;
    failed = run_with_failure_after(successes);
    const std::int64_t after = live_blocks;
    if (!destroys_partial_aggregates) continue;
    EXPECT_EQ(after, before) << "after " << successes << " allocations";
  }
  EXPECT_GT(successes, 50);
}

INSTANTIATE_TEST_SUITE_P(Of, Allocations, testing::Values(Setting{1, {}}, Setting{1, 6}, Setting{2, 6}),
                         [](const auto& named) { return std::to_string(named.index); });

TEST(SmallSolves, AllocateNothingAndMakeNoTask) {
  Random random(1, Scalar::complex64);
  Matrix chain{50};
  for (int i = 0; i < chain.order; ++i) {
    for (int j = std::max(i - 1, 0); j < std::min(i + 2, chain.order); ++j)
      chain.add(i, j, i == j ? 4 : random.number());
  }
  const std::pair<Matrix, const char*> cases[] = {{chain, "column"}, {cube(7), "multifrontal"}};
  for (const auto& [a, method] : cases) {
    const auto runtime = emulator::make_runtime(Hardware::cpu, {.workers = 4});
    CheckedSolver<Number> solver(runtime, {}, emulator::kernel_factory<Number>(Hardware::cpu));
    solver.analyze(a.pattern(), a.values);
    solver.factor(a.values, false);
    EXPECT_EQ(solver.statistics().method, method);
    const Vector b = random.vector(a.order);
    for (const Operation operation : {Operation::plain, Operation::transpose}) {
      Vector x = b;
      Vector in_place = b;
      solver.solve(x, x, operation);
      const std::int64_t tasks = runtime->counters().cpu_tasks;
      const std::int64_t allocations = successes_left;
      solver.solve(b, x, operation);
      solver.solve(in_place, in_place, operation);
      EXPECT_EQ(successes_left.load(), allocations);
      EXPECT_EQ(runtime->counters().cpu_tasks, tasks);
      EXPECT_EQ(x, in_place);
      EXPECT_LE(backward_error(a, b, x, operation), 1e-14);
    }
  }
}

}  // namespace
}  // namespace sluice::trial
