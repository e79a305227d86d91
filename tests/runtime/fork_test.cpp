// A runtime in the child of a fork, which has none of its threads.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

#include "runtime/on_gpu.hpp"

namespace sluice::runtime {
namespace {

#ifdef SLUICE_THREAD_SANITIZER
constexpr bool child_may_start_threads = false;
#else
constexpr bool child_may_start_threads = true;
#endif

/// Whether a child process gets through `work` without a failed expectation, a crash or a hang.
bool passes_in_child(const std::function<void()>& work) noexcept {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    work();
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

/// Ends only if every worker is alive: each task waits for all the others to begin.
void meet_on_all_workers(Runtime& rt) {
  std::atomic<int> arrived = 0;
  TaskGroup group(rt);
  for (int task = 0; task < rt.workers(); ++task) {
    group.submit({.cpu = [&](TaskContext&) {
      ++arrived;
      await([&] { return arrived == rt.workers(); });
    }});
  }
  group.wait();
}

class Fork : public OnWorkers {};
SLUICE_AT_EACH_WORKER_COUNT(Fork);

TEST_P(Fork, TheChildKeepsTheDataAndGetsWorkersOfItsOwn) {
  if (!child_may_start_threads) GTEST_SKIP() << "ThreadSanitizer allows no threads after a fork";
  const Data<Word> data = rt_.adopt(Words{1, 2, 3});
  for (int round = 0; round < 3; ++round) {
    meet_on_all_workers(rt_);
    EXPECT_TRUE(passes_in_child([&] {
      Runtime other({.workers = GetParam(), .gpus = 0});  // Its threads take the stacks of those that are gone.
      meet_on_all_workers(other);
      meet_on_all_workers(rt_);
      EXPECT_EQ(value_of(data), (Words{1, 2, 3}));
      EXPECT_TRUE(rt_.shutdown().empty());
    }));
  }
}

class ForkWithGpu : public OnGpu {};
SLUICE_ON_EACH_GPU(ForkWithGpu);

TEST_P(ForkWithGpu, TheChildIsRefusedAndTheParentGoesOn) {
  const Data<Word> data = create(4);
  run(mix(gpu, data, 7));
  EXPECT_TRUE(passes_in_child([&] {
    EXPECT_THAT([&] { run(mix(gpu, data, 8)); }, throws<DeviceError>("after fork"));
    EXPECT_THAT([&] { value_of(data); }, throws<DeviceError>("after fork"));
    EXPECT_THAT([&] { rt_->malloc(100); }, throws<DeviceError>("after fork"));
  }));
  EXPECT_EQ(value_of(data), mixed(4, 7));
}

}  // namespace
}  // namespace sluice::runtime
