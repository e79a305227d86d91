#include <atomic>
#include <numeric>

#include "runtime/on_workers.hpp"

namespace sluice::runtime {
namespace {

using Parallel = OnWorkers;
SLUICE_AT_EACH_WORKER_COUNT(Parallel);

TEST_P(Parallel, VisitsEachIndexOnce) {
  for (const int count : {0, 1, 2, 7, 10'000}) {
    std::vector<int> visits(count);
    parallel_for(rt_, count, [&](std::int64_t i) { ++visits[i]; });
    EXPECT_THAT(visits, testing::Each(1));
  }
}

TEST_P(Parallel, ChunksDoNotDependOnTheWorkerCount) {
  std::vector<std::int64_t> ends(4);
  parallel_chunks(rt_, 10, 3, [&](std::int64_t begin, std::int64_t end) { ends[begin / 3] = end; });
  EXPECT_THAT(ends, testing::ElementsAre(3, 6, 9, 10));
}

std::int64_t count_leaves(Runtime& rt, int depth) {
  if (depth == 0) return 1;
  std::array<std::int64_t, 3> leaves{};
  parallel_for(rt, 3, [&](std::int64_t i) { leaves[i] = count_leaves(rt, depth - 1); });
  return std::accumulate(leaves.begin(), leaves.end(), std::int64_t{0});
}

TEST_P(Parallel, NestsInLoopsAndInTasks) {
  EXPECT_EQ(count_leaves(rt_, 8), 6561);
  std::atomic<std::int64_t> total = 0;
  for (int i = 0; i < 20; ++i) group_.submit({.cpu = [&](TaskContext&) { total += count_leaves(rt_, 4); }});
  group_.wait();
  EXPECT_EQ(total, 20 * 81);
}

TEST_P(Parallel, UsesEveryWorker) {
  std::atomic<int> arrived = 0;
  std::vector<int> seen(rt_.workers());
  parallel_for(rt_, rt_.workers(), [&](std::int64_t) {
    ++seen[rt_.worker_index()];
    ++arrived;
    await([&] { return arrived == rt_.workers(); });
  });
  EXPECT_THAT(seen, testing::Each(1));
}

TEST_P(Parallel, RethrowsAndCanBeUsedAgain) {
  const auto fail_once = [](std::int64_t i) {
    if (i == 37) throw std::range_error("piece 37");
  };
  EXPECT_THAT([&] { parallel_for(rt_, 100, fail_once); }, throws<std::range_error>("piece 37"));
  EXPECT_EQ(count_leaves(rt_, 3), 27);
}

}  // namespace
}  // namespace sluice::runtime
