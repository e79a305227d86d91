// What follows a computation into its tasks and loops: the owner of its arrays, and its interruption.
#include <atomic>
#include <cfenv>

#include "runtime/on_workers.hpp"

namespace sluice::runtime {
namespace {

class InScope : public OnWorkers {
 protected:
  const std::thread::id caller_ = std::this_thread::get_id();
  const std::function<bool()> interrupt_ = [this] {
    EXPECT_EQ(std::this_thread::get_id(), caller_);
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
    return true;
  };
};
SLUICE_AT_EACH_WORKER_COUNT(InScope);

[[noreturn]] void pass_checkpoints() {
  for (;;) checkpoint();
}

TEST_P(InScope, AnInterruptionReachesEveryPieceOfALoop) {
  const Scope scope(rt_, interrupt_);
  EXPECT_THROW(parallel_for(rt_, 20, [](std::int64_t) { pass_checkpoints(); }), Cancelled);
}

TEST_P(InScope, AnInterruptionReachesTheHelpersOfAnIdleCaller) {
  if (GetParam() == 1) return;
  const Scope scope(rt_, interrupt_);
  std::atomic<bool> helped = false;
  const auto piece = [&](std::int64_t) {
    if (std::this_thread::get_id() == caller_) return await([&] { return helped.load(); });
    helped = true;
    pass_checkpoints();
  };
  EXPECT_THROW(parallel_for(rt_, 2, piece), Cancelled);
}

TEST_P(InScope, AnInterruptionEndsItsOwnTasksAndNoOthers) {
  int others = 0;
  {
    const Scope scope(rt_, interrupt_);
    TaskGroup group(rt_);
    for (int task = 0; task < 20; ++task) {
      group.submit({.cpu = [](TaskContext& context) {
        std::fesetround(FE_UPWARD);
        await([&] { return context.cancelled(); });
        EXPECT_EQ(std::fegetround(), FE_UPWARD);
        std::fesetround(FE_TONEAREST);
      }});
    }
    EXPECT_THROW(group.wait(), Cancelled);
    group_.submit({.cpu = [&](TaskContext&) { checkpoint(), ++others; }});
    group_.wait();
  }
  parallel_for(rt_, 1, [&](std::int64_t) { ++others; });
  EXPECT_EQ(others, 2);
}

TEST_P(InScope, WhatTheCallbackThrowsComesOut) {
  const std::function<bool()> fail = []() -> bool { throw std::domain_error("the caller's own"); };
  const Scope scope(rt_, fail);
  EXPECT_THROW(parallel_for(rt_, 20, [](std::int64_t) { pass_checkpoints(); }), std::domain_error);
}

TEST_P(InScope, ArraysCountAgainstTheirRuntimeAndMayOutliveIt) {
  constexpr std::size_t bytes = 1 << 20;
  std::vector<void*> arrays(4);
  {
    Runtime rt({.workers = GetParam(), .gpus = 0, .memory_limit = 4 * bytes});
    const Scope scope(rt);
    const ArrayRecycling recycling(rt);
    parallel_for(rt, 3, [&](std::int64_t k) { arrays[k] = allocate_array(bytes); });
    TaskGroup group(rt);
    group.submit({.cpu = [&](TaskContext&) { arrays[3] = allocate_array(bytes); }});
    group.wait();
    EXPECT_EQ(rt.counters().host_bytes, 4 * bytes);
    EXPECT_THAT([] { allocate_array(bytes); }, throws<OutOfMemory>("limit of 4.0 MiB"));
    EXPECT_THROW(Buffer<char>(rt, bytes), OutOfMemory);
    EXPECT_THROW(rt.adopt(std::vector<char>(bytes)), OutOfMemory);
    release_array(arrays.back(), bytes);
    arrays.pop_back();
    EXPECT_EQ(rt.counters().host_bytes, 3 * bytes);
    EXPECT_EQ(rt_.counters().peak_host_bytes, 0);
  }
  for (void* array : arrays) {
    std::fill_n(static_cast<char*>(array), bytes, 1);
    release_array(array, bytes);
  }
}

}  // namespace
}  // namespace sluice::runtime
