// How tasks run on a GPU.
#include <atomic>
#include <set>

#include "runtime/on_gpu.hpp"

namespace sluice::runtime {
namespace {

using GpuTasks = OnGpu;
SLUICE_ON_EACH_GPU(GpuTasks);

TEST_P(GpuTasks, AChainIsEnqueuedWithoutWaitingForTheDevice) {
  const Data<Word> x = create(100);
  run(mix(gpu, x, 0));
  kernels_->hold();
  Words expected = mixed(100, 0);
  for (int step = 1; step <= 20; ++step) {
    Task task = mix(gpu, x, step, x);
    task.urgent = step % 3 == 0;
    submit(std::move(task));
    expected = mixed(100, step, expected);
  }
  await([&] { return counters().gpu_tasks == 21; });
  kernels_->let_go();
  EXPECT_EQ(value_of(x), expected);
}

TEST_P(GpuTasks, IndependentOnesSpreadOverTheLanes) {
  run(mix(gpu, create(1), 0));
  kernels_->hold();
  std::array<std::set<int>, 2> lanes;
  for (int i = 0; i < 24; ++i) {
    Task task = mix(gpu, create(1), 0);
    task.urgent = i % 2 == 1;
    task.cuda = [&lanes, i, body = task.cuda](TaskContext& context) {
      lanes[i % 2].insert(context.lane());
      body(context);
    };
    submit(std::move(task));
  }
  await([&] { return counters().gpu_tasks == 25; });
  kernels_->let_go();
  group_->wait();
  EXPECT_THAT(lanes[0], testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
  EXPECT_THAT(lanes[1], testing::ElementsAre(8, 9, 10, 11));
  EXPECT_EQ(rt_->lanes(), 12);
}

TEST_P(GpuTasks, ThoseThatAreReadyTogetherStartByPriority) {
  const Data<Word> gate = create(1);
  std::vector<int> order;
  Acquired<Word> held = acquire(gate, Mode::write);
  held[0] = 0;
  submit(mix(gpu, gate, 0));
  for (const int priority : {2, 5, 1, 4, 3}) {
    submit({.data = {read(gate)}, .priority = priority, .cuda = [&order, priority](TaskContext&) {
              order.push_back(priority);
            }});
  }
  held.release();
  group_->wait();
  EXPECT_THAT(order, testing::ElementsAre(5, 4, 3, 2, 1));
}

TEST_P(GpuTasks, ScratchIsPrivateAndReturned) {
  const Data<Word> work = create(500);
  std::vector<Data<Word>> results;
  for (Word salt = 0; salt < 30; ++salt) {
    const Data<Word> out = results.emplace_back(create(500));
    submit({.data = {scratch(work), write(out)}, .cuda = [=, this](TaskContext& c) {
              kernels_->mix(c.stream(), {c[work], nullptr, nullptr, 500, salt});
              kernels_->mix(c.stream(), {c[out], c[work], nullptr, 500, 0});
            }});
  }
  group_->wait();
  EXPECT_EQ(counters().device_bytes, 30 * work.bytes());
  for (Word salt = 0; salt < 30; ++salt) EXPECT_EQ(value_of(results[salt]), mixed(500, 0, mixed(500, salt)));
}

TEST_P(GpuTasks, ABodyThatAllocatesWaitsForRoom) {
  start({.gpu_memory_limit = 64 << 10});
  const Data<Word> x = create(2048);
  Words expected;
  for (Word salt = 0; salt < 30; ++salt) {
    submit({.data = {salt == 0 ? write(x) : read_write(x)}, .cuda = [=, this](TaskContext& c) {
              const Buffer<Word, Space::device> work(*rt_, 2048);
              kernels_->mix(c.stream(), {work.data(), salt == 0 ? nullptr : c[x], nullptr, 2048, salt});
              kernels_->mix(c.stream(), {c[x], work.data(), nullptr, 2048, 0});
            }});
    expected = mixed(2048, 0, mixed(2048, salt, expected));
  }
  EXPECT_EQ(value_of(x), expected);
  group_->wait();
}

TEST_P(GpuTasks, AnExceptionFailsTheGroupAndNotTheDevice) {
  const Data<Word> x = create(10);
  submit({.data = {write(x)}, .cuda = [](TaskContext&) { throw std::range_error("in a body"); }});
  submit(mix(gpu, x, 1, x));
  EXPECT_THAT([&] { group_->wait(); }, throws<std::range_error>("in a body"));
  EXPECT_EQ(counters().gpu_tasks, 1);
  run(mix(gpu, x, 2));
  EXPECT_EQ(value_of(x), mixed(10, 2));
}

TEST_P(GpuTasks, MistakesAreNamed) {
  start({.gpu_memory_limit = 1 << 20});
  EXPECT_THAT([&] { run(mix(gpu, create(1), 0, create(1))); }, throws<UsageError>("has no value"));
  EXPECT_THAT([&] { run(mix(Place::gpu(1), create(1), 0)); }, throws<DeviceError>("there is no GPU 1"));
  EXPECT_THAT([&] { run(mix(gpu, create(1 << 18), 0)); }, throws<OutOfMemory>("'mix' needs 2.0 MiB of the 1.0 MiB"));
  EXPECT_THAT([&] { run({.cuda = [&](TaskContext&) { group_->wait(); }}); }, throws<UsageError>("must not wait"));
  const Buffer<char, Space::device> hog(*rt_, 768 << 10);
  EXPECT_THAT([&] { run(mix(gpu, create(1 << 16), 0)); }, throws<OutOfMemory>("taken by buffers"));
}

TEST_P(GpuTasks, ALostDeviceFailsWhatDependsOnIt) {
  if (!simulated_) GTEST_SKIP() << "it would end the use of the real GPU in this process";
  const Data<Word> x = create(10);
  // The fault waits for the next launch. If it came during its own, x would not be lost but never written.
  const auto launched = std::make_shared<std::atomic<bool>>(false);
  const auto fault = [launched] {
    await([&] { return launched->load(); });
    throw std::range_error("illegal access");
  };
  submit({.data = {write(x)}, .cuda = [=](TaskContext& c) { support::simulated_stream(c.stream()).enqueue(fault); }});
  submit({.data = {read(x)}, .cuda = [=](TaskContext&) { *launched = true; }});
  for (int i = 0; i < 10; ++i) submit(mix(i % 2 == 0 ? gpu : cpu, create(10), 0, x));
  EXPECT_THAT([&] { group_->wait(); }, throws<DeviceError>("illegal access"));
  EXPECT_EQ(counters().cpu_tasks, 0);
  EXPECT_THAT([&] { value_of(x); }, throws<DeviceError>("illegal access"));
  EXPECT_THAT([&] { run(mix(gpu, x, 0)); }, throws<DeviceError>("illegal access"));
  run(mix(cpu, x, 3));
  EXPECT_EQ(value_of(x), mixed(10, 3));
}

/// Does not open a device until it is told to.
struct SlowGpus : SimulatedGpus {
  std::unique_ptr<Device> open(int id) override {
    await([&] { return may_open.load(); });
    return SimulatedGpus::open(id);
  }
  std::atomic<bool> may_open = false;
};

TEST(GpuStart, OnlyATaskThatNeedsAGpuStartsIt) {
  const auto gpus = std::make_shared<SimulatedGpus>();
  Runtime rt({.workers = 1, .backend = gpus});
  TaskGroup group(rt);
  group.submit({.cpu = [](TaskContext&) {}, .cuda = [](TaskContext&) {}});
  group.wait();
  EXPECT_THAT(gpus->calls(), testing::IsEmpty());
  group.submit({.cuda = [](TaskContext&) {}});
  group.wait();
  EXPECT_EQ(rt.counters().gpu_tasks, 1);
}

TEST(GpuStart, SubmittingDoesNotWaitForIt) {
  for (const bool succeeds : {true, false}) {
    const auto gpus = std::make_shared<SlowGpus>();
    if (!succeeds) gpus->fail_after(0);
    Runtime rt({.workers = 1, .backend = gpus});
    TaskGroup group(rt);
    group.submit({.place = Place::gpu(), .cuda = [](TaskContext&) {}});
    gpus->may_open = true;
    if (succeeds) {
      group.wait();
    } else {
      EXPECT_THAT([&] { group.wait(); }, throws<DeviceError>("does not start"));
    }
    EXPECT_EQ(rt.gpus(), succeeds ? 1 : 0);
    EXPECT_EQ(rt.counters().gpu_tasks, succeeds ? 1 : 0);
  }
}

}  // namespace
}  // namespace sluice::runtime
