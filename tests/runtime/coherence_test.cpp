// Which copies are made, and which are evicted.
#include "runtime/on_gpu.hpp"

namespace sluice::runtime {
namespace {

class Coherence : public OnGpu {
 protected:
  static constexpr std::size_t size = 1024;
  static constexpr std::int64_t bytes = size * sizeof(Word);

  void read_on_gpu(const Data<Word>& x) {
    run({.data = {read(x)}, .cuda = [](TaskContext&) {}});
  }
  /// Fills a GPU that holds three of them.
  std::array<Data<Word>, 3> fill_gpu() {
    start({.gpu_memory_limit = 3 * bytes});
    std::array filling{create(size), create(size), create(size)};
    for (std::size_t i = 0; i < filling.size(); ++i) run(mix(gpu, filling[i], i));
    return filling;
  }
};
SLUICE_ON_EACH_GPU(Coherence);

TEST_P(Coherence, AValueIsCopiedOnceForAllItsReaders) {
  const Data<Word> x = rt_->adopt(mixed(size, 1));
  const Data<Word> y = create(size);
  for (int i = 0; i < 5; ++i) submit(mix(gpu, y, 2, x));
  for (int i = 0; i < 5; ++i) submit(mix(cpu, create(size), 0, x, y));
  group_->wait();
  EXPECT_EQ(counters().bytes_to_device, bytes);
  EXPECT_EQ(counters().bytes_to_host, bytes);
  run(mix(cpu, x, 3));
  run(mix(gpu, y, 4, x));
  EXPECT_EQ(value_of(y), mixed(size, 4, mixed(size, 3)));
}

TEST_P(Coherence, TransfersOfAnySizeGoThroughPinnedMemory) {
  for (const bool pinned : {false, true}) {
    for (const std::size_t count : {1, 32'768, 32'769, 200'001, 2'300'003}) {
      const Data<Word> x = rt_->create<Word>(count, {.pinned = pinned});
      submit(mix(cpu, x, 1));
      submit(mix(gpu, x, 2, x));
      EXPECT_TRUE(value_of(x) == mixed(count, 2, mixed(count, 1))) << count << " words, pinned: " << pinned;
    }
  }
  EXPECT_EQ(simulated_ ? simulated_->pageable_copies() : 0, 0);
}

TEST_P(Coherence, APrefetchMakesTheCopyAheadOfItsUse) {
  const Data<Word> x = rt_->adopt(mixed(size, 1));
  group_->prefetch(x, gpu);
  group_->wait();
  EXPECT_EQ(counters().bytes_to_device, bytes);
  submit(mix(gpu, x, 2, x));
  group_->prefetch(x, cpu);
  group_->wait();
  EXPECT_EQ(counters().bytes_to_device, bytes);
  EXPECT_EQ(counters().bytes_to_host, bytes);
}

TEST_P(Coherence, BorrowedMemoryIsUpToDateAfterTheWait) {
  Words on_host = mixed(size, 1);
  const Buffer<Word, Space::device> on_device(*rt_, size);
  const Data<Word> x = rt_->borrow(std::span(on_host));
  submit(mix(gpu, x, 2, x));
  run(mix(cpu, rt_->borrow(std::span(on_device.data(), size), Node::gpu()), 3));
  EXPECT_EQ(on_host, mixed(size, 2, mixed(size, 1)));
  EXPECT_EQ(value_of(rt_->borrow(std::span(on_device.data(), size), Node::gpu())), mixed(size, 3));
}

TEST_P(Coherence, TheLeastRecentlyUsedIsWrittenBackAndEvicted) {
  const auto [a, b, c] = fill_gpu();
  read_on_gpu(a);
  run(mix(gpu, create(size), 0));
  EXPECT_EQ(counters().evictions, 1);
  EXPECT_EQ(counters().bytes_to_host, bytes);
  read_on_gpu(a);
  read_on_gpu(c);
  EXPECT_EQ(counters().bytes_to_device, 0);
  EXPECT_EQ(value_of(b), mixed(size, 1));
  EXPECT_EQ(counters().bytes_to_host, bytes);
}

TEST_P(Coherence, AValueThatAnotherGpuIsReplacingIsNotWrittenBack) {
  start({.gpus = 2, .gpu_memory_limit = size * sizeof(Word)});
  if (rt_->gpus() < 2) GTEST_SKIP() << "there is only one GPU";
  const Data<Word> x = create(size);
  run(mix(gpu, x, 1));
  std::atomic<bool> replacing = false;
  Task replace = mix(Place::gpu(1), x, 2);
  replace.cuda = [&, body = replace.cuda](TaskContext& c) {
    replacing = true;
    await([&] { return counters().evictions > 0; });
    body(c);
  };
  submit(std::move(replace));
  await([&] { return replacing.load(); });
  run(mix(gpu, create(size), 3));
  EXPECT_EQ(counters().bytes_to_host, 0);
  EXPECT_EQ(value_of(x), mixed(size, 2));
}

TEST_P(Coherence, WontUseKeepsTheValueAndGoesFirst) {
  const auto [a, b, c] = fill_gpu();
  group_->wont_use(c);
  run(mix(gpu, create(size), 0));
  read_on_gpu(a);
  read_on_gpu(b);
  EXPECT_EQ(counters().bytes_to_device, 0);
  EXPECT_EQ(value_of(c), mixed(size, 2));
}

TEST_P(Coherence, DeinitializeKeepsTheStorageAndInvalidateReturnsIt) {
  const auto [a, b, c] = fill_gpu();
  group_->deinitialize(a);
  group_->wait();
  EXPECT_EQ(counters().device_bytes, 3 * bytes);
  group_->invalidate(b);
  group_->wait();
  EXPECT_EQ(counters().device_bytes, 2 * bytes);
  for (const Data<Word>& dropped : {a, b}) {
    EXPECT_THAT([&] { value_of(dropped); }, throws<UsageError>("has no value"));
    EXPECT_THAT([&] { read_on_gpu(dropped); }, throws<UsageError>("has no value"));
  }
}

TEST_P(Coherence, ABufferEvictsData) {
  const auto [a, b, c] = fill_gpu();
  const Buffer<Word, Space::device> all(*rt_, 3 * size);
  EXPECT_EQ(counters().evictions, 3);
  EXPECT_EQ(value_of(b), mixed(size, 1));
  EXPECT_THAT([&] { rt_->malloc_on_node(Node::gpu(), 1); }, throws<OutOfMemory>("out of memory on GPU 0"));
}

}  // namespace
}  // namespace sluice::runtime
