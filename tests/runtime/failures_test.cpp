// The five known failures of task runtimes that docs/runtime.md describes, each with the test that would catch it.
#include <filesystem>
#include <iterator>

#include "runtime/on_gpu.hpp"

namespace sluice::runtime {
namespace {

class KnownFailures : public OnGpu {
 protected:
  /// Twelve temporaries take turns on a GPU that holds four handles.
  void check_temporaries(void (TaskGroup::*drop)(const Handle&)) {
    constexpr std::size_t size = 256;
    start({.gpu_memory_limit = 4 * size * sizeof(Word)});
    std::vector<Data<Word>> temporaries(12);
    for (Data<Word>& temporary : temporaries) temporary = rt_->create<Word>(size, {.pinned = true});
    const Data<Word> sum = create(size);
    Words expected = mixed(size, 0);
    run(mix(gpu, sum, 0));
    const Counters warm = counters();
    for (Word round = 0; round < 1000; ++round) {
      const Data<Word>& temporary = temporaries[round % temporaries.size()];
      submit(mix(gpu, temporary, round, sum));
      submit(mix(gpu, sum, 0, sum, temporary));
      ((*group_).*drop)(temporary);
      expected = mixed(size, 0, expected, mixed(size, round, expected));
    }
    group_->wait();
    EXPECT_EQ(counters().driver_allocations, warm.driver_allocations);
    EXPECT_EQ(counters().pins, warm.pins);
    EXPECT_EQ(counters().bytes_to_host, 0);
    EXPECT_EQ(value_of(sum), expected);
  }
};
SLUICE_ON_EACH_GPU(KnownFailures);

TEST_P(KnownFailures, DeinitializedTemporariesAreNotCopiedBack) {
  check_temporaries(&TaskGroup::deinitialize);
  EXPECT_GT(counters().evictions, 900);
}

TEST_P(KnownFailures, InvalidatedTemporariesAreNotCopiedBack) {
  check_temporaries(&TaskGroup::invalidate);
  EXPECT_GE(counters().cache_hits, 1000);
}

TEST_P(KnownFailures, AWrongFreeIsNamed) {
  void* host = rt_->malloc(100);
  void* device = rt_->malloc_on_node(Node::gpu(), 100);
  int on_stack = 0;
  EXPECT_THAT([&] { rt_->free(&on_stack); }, throws<UsageError>("foreign pointer"));
  EXPECT_THAT([&] { rt_->free(device); }, throws<UsageError>("was allocated on GPU 0, and freed on the host"));
  EXPECT_THAT([&] { rt_->free_on_node(Node::gpu(), host); }, throws<UsageError>("wrong node"));
  EXPECT_THAT([&] { rt_->free_on_node(Node::gpu(1), device); }, throws<UsageError>("wrong node"));
  EXPECT_THAT([&] { rt_->free_on_node(Node::host(), host); }, throws<UsageError>("came from malloc, so it needs free"));
  rt_->free(host);
  rt_->free_on_node(Node::gpu(), device);
  EXPECT_THAT([&] { rt_->free(host); }, throws<UsageError>("double free"));
  EXPECT_THAT([&] { rt_->free_on_node(Node::gpu(), device); }, throws<UsageError>("double free"));
  group_.reset();
  EXPECT_THAT(rt_->shutdown(), testing::IsEmpty());
}

TEST_P(KnownFailures, AWrongRegistrationIsNamed) {
  Words host(10'000);
  const Buffer<Word, Space::device> device(*rt_, 10);
  const Buffer<Word, Space::pinned> pinned(*rt_, 10);
  EXPECT_THAT([&] { rt_->borrow(std::span(host), Node::gpu()); },
              throws<UsageError>("host memory registered as device"));
  EXPECT_THAT([&] { rt_->borrow(pinned.span(), Node::gpu()); }, throws<UsageError>("host memory registered as device"));
  EXPECT_THAT([&] { rt_->borrow(std::span(device.data(), 10)); },
              throws<UsageError>("device memory registered as host"));
  EXPECT_THAT([&] { rt_->pin(device.data(), 80); }, throws<UsageError>("device memory registered as host"));
  EXPECT_THAT([&] { rt_->pin(pinned.data(), 80); }, throws<UsageError>("double pin"));
  EXPECT_THAT([&] { rt_->unpin(host.data()); }, throws<UsageError>("not pinned"));
  rt_->pin(&host[5000], 800);
  EXPECT_THAT([&] { rt_->pin(host.data(), 80'000); }, throws<UsageError>("double pin"));
  rt_->unpin(&host[5000]);
}

TEST_P(KnownFailures, ShutdownReportsWhatWasNeverFreed) {
  Words host(1000);
  const void* pinned = rt_->malloc(100);
  const void* device = rt_->malloc_on_node(Node::gpu(), 200);
  rt_->pin(host.data(), 300);
  group_.reset();
  using testing::FieldsAre;
  EXPECT_THAT(rt_->shutdown(),
              testing::UnorderedElementsAre(FieldsAre(pinned, 100, Node::host()), FieldsAre(device, 200, Node::gpu()),
                                            FieldsAre(host.data(), 300, Node::host())));
  EXPECT_EQ(counters().host_bytes + counters().device_bytes, 0);
}

TEST_P(KnownFailures, MemoryThatAKernelUsesIsNotHandedOut) {
  constexpr std::size_t size = 1000;
  run(mix(gpu, create(size), 0));
  Buffer<Word, Space::device> buffer(*rt_, size);
  Buffer<Word, Space::pinned> pinned(*rt_, size);
  Word* const address = buffer.data();
  Word* const pinned_address = pinned.data();
  kernels_->hold();
  submit({.cuda = [&](TaskContext& c) { kernels_->mix(c.stream(), {address, nullptr, nullptr, size, 0}); }});
  await([&] { return counters().gpu_tasks == 2; });
  buffer = {};  // if this waited for the kernel, the test would never get to let_go()
  pinned = {};
  const Buffer<Word, Space::device> meanwhile(*rt_, size);
  const Buffer<Word, Space::pinned> pinned_meanwhile(*rt_, size);
  EXPECT_NE(meanwhile.data(), address);
  EXPECT_NE(pinned_meanwhile.data(), pinned_address);
  kernels_->let_go();
  group_->wait();
  EXPECT_EQ((Buffer<Word, Space::device>(*rt_, size).data()), address);
  EXPECT_EQ((Buffer<Word, Space::pinned>(*rt_, size).data()), pinned_address);
}

TEST_P(KnownFailures, RepeatedWorkPinsNothingAfterTheFirstTime) {
  std::int64_t pins = 0;
  for (int round = 0; round < 10; ++round) {
    const Buffer<Word, Space::pinned> buffer(*rt_, 400'000 - 1000 * round);
    const Data<Word> pinned = rt_->create<Word>(100'000 - round, {.pinned = true});
    const Data<Word> pageable = create(pinned.size());
    submit(mix(cpu, pageable, 0));
    submit(mix(gpu, pinned, 1, pageable));
    run(mix(cpu, pageable, 2, pinned));
    if (round == 0) pins = counters().pins;
  }
  EXPECT_GT(pins, 1);
  EXPECT_EQ(counters().pins, pins);
}

/// Its destructors run after those of a driver that was loaded later.
struct Statics {
  Buffer<Word, Space::pinned> pinned;
  Buffer<Word, Space::device> device;
  Data<Word> data;
  TaskGraph graph;
  std::optional<Runtime> rt;
} statics;

TEST_P(KnownFailures, BuffersAndRuntimesMayBeStatic) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exit_with_statics = [&] {
    statics.pinned = Buffer<Word, Space::pinned>(*rt_, 100);
    statics.device = Buffer<Word, Space::device>(*rt_, 100);
    statics.data = create(100);
    statics.graph.add(mix(gpu, statics.data, 0));
    for (int round = 0; round < 3; ++round) group_->submit(statics.graph);
    group_->wait();
    group_.reset();
    rt_.reset();
    statics.pinned[99] = 1;
    statics.rt.emplace(Config{.gpus = 1, .backend = simulated_}).malloc_on_node(Node::gpu(), 100);
    std::exit(0);
  };
  EXPECT_EXIT(exit_with_statics(), testing::ExitedWithCode(0), "^$");
}

std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), std::filesystem::directory_iterator());
}

/// Each resource must be given back after all that were taken later.
void expect_mirror_order(const std::vector<SimulatedGpus::Call>& calls) {
  std::vector<const void*> taken;
  for (const SimulatedGpus::Call& call : calls) {
    if (call.takes) {
      taken.push_back(call.object);
      continue;
    }
    ASSERT_FALSE(taken.empty());
    ASSERT_EQ(taken.back(), call.object) << "a " << call.resource << " is given back out of turn";
    taken.pop_back();
  }
  EXPECT_THAT(taken, testing::IsEmpty());
}

using Lifetimes = testing::TestWithParam<int>;
SLUICE_AT_EACH_WORKER_COUNT(Lifetimes);

TEST_P(Lifetimes, AStartThatFailsAtAnyStageIsUndoneInMirrorOrder) {
  std::thread([] {}).join();  // a sanitizer starts a thread of its own with the first one
  const std::ptrdiff_t threads = thread_count();
  int failures = 0;
  int stage = 0;
  for (int lifetime = 0; lifetime < 1000 && !HasFailure(); ++lifetime) {
    const auto gpus = std::make_shared<SimulatedGpus>(SimulatedGpus::Options{.count = 2, .memory = 1 << 16});
    gpus->fail_after(stage);
    Runtime rt({.workers = GetParam(), .gpus = 2, .streams = 2, .backend = gpus});
    parallel_for(rt, 2, [&](std::int64_t) { const Buffer<char> buffer(rt, 100); });
    try {
      EXPECT_EQ(rt.gpus(), 2);
    } catch (const DeviceError&) {
      ++failures;
    }
    EXPECT_THAT(rt.shutdown(), testing::IsEmpty());
    EXPECT_EQ(rt.counters().host_bytes, 0);
    expect_mirror_order(gpus->calls());
    stage = gpus->has_failed_a_call() ? stage + 1 : 0;
  }
  EXPECT_GT(failures, 800);
  await([&] { return thread_count() <= threads; });  // a thread stays listed for a moment after it is joined
}

TEST_P(KnownFailures, AWorkingRuntimeGivesEverythingBack) {
  const std::ptrdiff_t threads = thread_count();
  for (int lifetime = 0; lifetime < 10; ++lifetime) {
    start({});
    const Data<Word> x = rt_->create<Word>(40'000, {.pinned = lifetime % 2 == 0});
    for (const Place place : {cpu, gpu, cpu}) run(mix(place, x, 0, place == gpu ? x : Data<Word>()));
    group_.reset();
    rt_->shutdown();
    EXPECT_EQ(counters().device_bytes, 0);
    if (!simulated_) continue;
    int held = 0;
    for (const SimulatedGpus::Call& call : simulated_->calls()) held += call.takes ? 1 : -1;
    EXPECT_EQ(held, 0);
    EXPECT_EQ(simulated_->calls().back().resource, "device");
  }
  await([&] { return thread_count() <= threads; });
}

}  // namespace
}  // namespace sluice::runtime
