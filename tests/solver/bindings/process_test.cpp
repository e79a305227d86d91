// The shared library as a guest in a process: interruptions, forks, signals, and the memory that it may take.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "cube.hpp"
#include "sluice/runtime.hpp"

namespace {

using sluice::Failure;
using sluice::Ordering;

std::optional<Failure> failure_of(const std::function<void()>& call) {
  try {
    call();
    return std::nullopt;
  } catch (const sluice::Error& error) {
    return error.failure();
  }
}

/// Only a call that lasts 50 ms is asked, so each phase gets more work until it does.
TEST(Process, EveryPhaseCanBeInterruptedAndTheSolverGoesOn) {
  for (const Ordering ordering : {Ordering::automatic, Ordering::dissection, Ordering::amd, Ordering::metis}) {
    bool stop = true;
    sluice::Solver<double> solver({.threads = 2, .gpus = 0, .ordering = ordering, .interrupted = [&] { return stop; }});
    std::optional<Failure> failure;
    for (int side = 32; !failure; side += side / 2) failure = failure_of([&] { Cube(side).analyze(solver); });
    EXPECT_EQ(failure, Failure::cancelled);

    stop = false;
    Cube cube(12);
    cube.start(solver);
    if (ordering == Ordering::automatic) {
      stop = true;
      failure.reset();
      for (std::vector<double> x(12 * 12 * 12 * 256, 1.0); !failure; x.assign(2 * x.size(), 1.0)) {
        failure = failure_of([&] { solver.solve(x, x); });
      }
      EXPECT_EQ(failure, Failure::cancelled);
      stop = false;
    }
    cube.refactor_and_solve(solver, 2);
  }
}

TEST(Process, TheMemoryLimitCoversTheAnalysis) {
  const auto runtime = std::make_shared<sluice::runtime::Runtime>(sluice::runtime::Config{.memory_limit = 3 << 20});
  sluice::Solver<double> solver(runtime, {.gpus = 0});
  EXPECT_EQ(failure_of([&] { Cube(24).analyze(solver); }), Failure::out_of_memory);
  EXPECT_EQ(runtime->counters().host_bytes, 0);
  Cube cube(6);
  cube.start(solver);
  cube.refactor_and_solve(solver, 2);
}

TEST(Process, MetisLeavesRandAndTheSignalsAsTheyWere) {
  struct sigaction own = {}, before = {}, after = {};
  own.sa_sigaction = [](int, siginfo_t*, void*) {};
  own.sa_flags = SA_SIGINFO;
  sigaction(SIGTERM, &own, &before);
  // NOLINTBEGIN(cert-msc*,concurrency-mt-unsafe): this generator is the subject.
  std::srand(7);
  const int first = std::rand();
  std::srand(7);
  sluice::Solver<double> solver({.gpus = 0, .ordering = Ordering::metis});
  Cube(8).analyze(solver);
  EXPECT_EQ(std::rand(), first);
  // NOLINTEND(cert-msc*,concurrency-mt-unsafe)
  sigaction(SIGTERM, &before, &after);
  EXPECT_EQ(after.sa_sigaction, own.sa_sigaction);
  EXPECT_NE(after.sa_flags & SA_SIGINFO, 0);
}

TEST(Process, TheChildOfAForkSolvesWhateverAnotherThreadWasDoing) {
#if defined(SLUICE_THREAD_SANITIZER) || defined(SLUICE_ADDRESS_SANITIZER)
  GTEST_SKIP() << "the sanitizers' own locks do not survive a fork";
#endif
  const auto solve = [](Ordering ordering) {
    sluice::Solver<double> solver({.threads = 1, .gpus = 0, .ordering = ordering});
    Cube cube(5);
    cube.start(solver);
    for (int round = 0; round < 5; ++round) cube.refactor_and_solve(solver, 2);
  };
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) solve(Ordering::metis), solve(Ordering::automatic);
  });
  for (int round = 0; round < 60; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      solve(Ordering::metis);
      _exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0) << "in round " << round;
  }
}

}  // namespace
