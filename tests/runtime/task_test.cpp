#include <atomic>
#include <numeric>

#include "runtime/on_workers.hpp"

namespace sluice::runtime {
namespace {

using Tasks = OnWorkers;
SLUICE_AT_EACH_WORKER_COUNT(Tasks);

Task assign(const Data<int>& x, int value) {
  return {.data = {write(x)}, .cpu = [=](TaskContext& context) { *context[x] = value; }};
}

TEST_P(Tasks, WritersRunInSubmissionOrder) {
  const auto log = rt_.adopt(std::vector<int>(1001));
  for (int i = 1; i <= 1000; ++i) {
    group_.submit({.data = {read_write(log)}, .priority = i, .cpu = [=](TaskContext& context) {
                     context[log][++context[log][0]] = i;
                   }});
  }
  std::vector<int> expected(1001);
  std::iota(expected.begin(), expected.end(), 0);
  expected[0] = 1000;
  EXPECT_THAT(acquire(log).span(), testing::ElementsAreArray(expected));
}

TEST_P(Tasks, ReadersRunTogether) {
  const auto x = rt_.create<int>(1);
  group_.submit(assign(x, 5));
  std::atomic<int> sum = 0;
  for (int i = 0; i < rt_.workers(); ++i) {
    group_.submit({.data = {read(x)}, .cpu = [&](TaskContext& context) {
                     sum += *context[x];
                     await([&] { return sum == 5 * rt_.workers(); });
                   }});
  }
  group_.wait();
  EXPECT_EQ(rt_.counters().cpu_tasks, rt_.workers() + 1);
}

TEST_P(Tasks, MaySubmitTasks) {
  std::atomic<int> leaves = 0;
  std::function<Task(int)> tree = [&](int depth) -> Task {
    return {.cpu = [&, depth](TaskContext& context) {
      if (depth == 0) ++leaves;
      for (int child = 0; child < 2 && depth > 0; ++child) context.submit(tree(depth - 1));
    }};
  };
  group_.submit(tree(10));
  group_.wait();
  EXPECT_EQ(leaves, 1024);
}

TEST_P(Tasks, MayWaitForGroupsOfTheirOwn) {
  std::atomic<int> done = 0;
  for (int i = 0; i < 10; ++i) {
    group_.submit({.cpu = [&](TaskContext&) {
      TaskGroup inner(rt_);
      for (int j = 0; j < 10; ++j) inner.submit({.cpu = [&](TaskContext&) { ++done; }});
      inner.wait();
    }});
  }
  group_.wait();
  EXPECT_EQ(done, 100);
}

TEST_P(Tasks, AFailureIsRethrownAndSkipsWhatFollows) {
  int value = 1;
  const auto x = rt_.borrow(std::span(&value, 1));
  group_.submit({.data = {read_write(x)}, .cpu = [](TaskContext&) { throw std::range_error("first"); }});
  group_.submit(assign(x, 2));
  EXPECT_THAT([&] { group_.wait(); }, throws<std::range_error>("first"));
  EXPECT_EQ(value, 1);
  group_.submit(assign(x, 3));
  group_.wait();
  EXPECT_EQ(value, 3);
}

TEST_P(Tasks, CancellingSkipsWhatHasNotStarted) {
  const auto x = rt_.adopt(std::vector{1});
  Acquired<int> held = acquire(x, Mode::read_write);
  group_.submit(assign(x, 2));
  group_.cancel();
  held.release();
  EXPECT_THROW(group_.wait(), Cancelled);
  EXPECT_EQ(acquire(x)[0], 1);
}

TEST_P(Tasks, ThePollMayEndAnEndlessWait) {
  Task again;
  again.cpu = [&](TaskContext& context) { context.submit(again); };
  group_.submit(again);
  EXPECT_THROW(group_.wait([&] { group_.cancel(); }), Cancelled);
}

TEST_P(Tasks, SeveralThreadsMaySubmitAndWait) {
  const auto sum = rt_.adopt(std::vector{0});
  const auto add = [&] {
    TaskGroup group(rt_);
    for (int i = 0; i < 500; ++i) {
      group.submit({.data = {read_write(sum)}, .cpu = [&](TaskContext& context) { ++*context[sum]; }});
    }
    group.wait();
  };
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) thread = std::thread(add);
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(acquire(sum)[0], 2000);
}

TEST_P(Tasks, ScratchIsPrivate) {
  const auto work = rt_.create<int>(1000);
  std::atomic<int> intact = 0;
  for (int i = 0; i < 100; ++i) {
    group_.submit({.data = {scratch(work)}, .cpu = [&, i](TaskContext& context) {
                     std::fill_n(context[work], 1000, i);
                     std::this_thread::yield();
                     intact += std::count(context[work], context[work] + 1000, i) == 1000;
                   }});
  }
  group_.wait();
  EXPECT_EQ(intact, 100);
  EXPECT_EQ(rt_.counters().host_bytes, 0);
}

TEST_P(Tasks, SubmissionIsThrottled) {
  Runtime rt({.workers = GetParam(), .gpus = 0, .max_submitted_tasks = 16});
  TaskGroup group(rt);
  std::atomic<int> done = 0;
  for (int submitted = 1; submitted <= 1000; ++submitted) {
    group.submit({.cpu = [&](TaskContext&) { ++done; }});
    ASSERT_LE(submitted - done, 16);
  }
  group.wait();
}

TEST_P(Tasks, MistakesAreNamed) {
  const auto x = rt_.create<int>(1);
  const auto run = [&](const Task& task) {
    return [this, task] {
      group_.submit(task);
      group_.wait();
    };
  };
  const Body nothing = [](TaskContext&) {};
  EXPECT_THAT(run({.name = "peek", .data = {read(x)}, .cpu = nothing}), throws<UsageError>("'peek' reads data that"));
  EXPECT_THAT(run({.cpu = [&](TaskContext& context) { context[x]; }}), throws<UsageError>("does not name"));
  EXPECT_THAT(run({.data = {write(x), scratch(x)}, .cpu = nothing}), throws<UsageError>("both as scratch"));
  EXPECT_THAT(run({}), throws<UsageError>("no CPU body"));
  EXPECT_THAT(run({.cuda = nothing}), throws<DeviceError>("no GPU"));

  const int constant = 1;
  const auto fixed = rt_.borrow(std::span(&constant, 1));
  EXPECT_THAT(run({.data = {write(fixed)}, .cpu = nothing}), throws<UsageError>("read-only"));
  Runtime other({.workers = 1, .gpus = 0});
  EXPECT_THAT(run(assign(other.create<int>(1), 1)), throws<UsageError>("another runtime"));
}

}  // namespace
}  // namespace sluice::runtime
