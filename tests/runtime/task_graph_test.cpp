#include <atomic>

#include "runtime/on_gpu.hpp"

namespace sluice::runtime {
namespace {

class Replay : public OnGpu {
 protected:
  static constexpr std::size_t size = 512;
  static constexpr std::size_t width = 11;

  /// Three sweeps of a stencil over `width` handles, which takes every lane. The second sweep runs on `middle`.
  void record(Place middle) {
    for (std::size_t i = 0; i < 2 * width; ++i) {
      expected_.push_back(mixed(size, i));
      cells_.push_back(rt_->adopt(mixed(size, i)));
    }
    for_each_step([&](std::size_t sweep, std::size_t out, std::size_t a, std::size_t b) {
      Task task = mix(sweep == 1 ? middle : gpu, cells_[out], sweep, cells_[a], cells_[b]);
      task.urgent = out % 5 == 0;
      task.cuda = [this, body = task.cuda](TaskContext& context) {
        ++calls_;
        body(context);
      };
      graph_.add(std::move(task));
    });
  }

  void replay() {
    group_->submit(graph_);
    for_each_step([&](std::size_t sweep, std::size_t out, std::size_t a, std::size_t b) {
      expected_[out] = mixed(size, sweep, expected_[a], expected_[b]);
    });
  }

  void check_cells() {
    group_->wait();
    for (std::size_t i = 0; i < cells_.size(); ++i) EXPECT_EQ(value_of(cells_[i]), expected_[i]) << "cell " << i;
  }

  TaskGraph graph_;
  std::vector<Data<Word>> cells_;
  std::vector<Words> expected_;
  std::atomic<std::size_t> calls_ = 0;

 private:
  template <class Visit>
  static void for_each_step(const Visit& visit) {
    for (std::size_t sweep = 0; sweep < 3; ++sweep) {
      const std::size_t from = sweep % 2 * width;
      for (std::size_t i = 0; i < width; ++i) visit(sweep, width - from + i, from + i, from + (i + 1) % width);
    }
  }
};
SLUICE_ON_EACH_GPU(Replay);

TEST_P(Replay, GpuTasksBecomeOneLaunch) {
  record(gpu);
  for (Word round = 0; round < 10; ++round) {
    replay();
    submit(mix(round % 2 == 0 ? gpu : cpu, cells_[3], round, cells_[width]));
    expected_[3] = mixed(size, round, expected_[width]);
  }
  check_cells();
  EXPECT_EQ(counters().graph_launches, 9);
  EXPECT_EQ(calls_, 2 * graph_.size());
}

TEST_P(Replay, CpuTasksRunBetweenTheLaunches) {
  record(cpu);
  for (int round = 0; round < 5; ++round) replay();
  check_cells();
  EXPECT_EQ(counters().graph_launches, 2 * 4);
  EXPECT_EQ(counters().cpu_tasks, 5 * width);
}

TEST_P(Replay, FollowsDataThatHasMoved) {
  record(gpu);
  for (int round = 0; round < 3; ++round) replay();
  group_->wait();
  group_->invalidate(cells_[width]);
  group_->wait();
  const Buffer<Word, Space::device> in_its_place(*rt_, size);
  for (int round = 0; round < 7; ++round) replay();
  check_cells();
  // The bodies run for one round and a capture, and after the move for four rounds and a capture.
  EXPECT_EQ(calls_, (2 + 5) * graph_.size());
}

TEST_P(Replay, PagesIfItsDataDoesNotFit) {
  start({.gpu_memory_limit = 6 * size * sizeof(Word)});
  record(gpu);
  for (int round = 0; round < 3; ++round) replay();
  check_cells();
  EXPECT_EQ(counters().graph_launches, 0);
}

TEST_P(Replay, KeepsScratchPrivate) {
  const Data<Word> work = create(size);
  for (Word salt = 0; salt < 20; ++salt) {
    const Data<Word> out = cells_.emplace_back(create(size));
    expected_.push_back(mixed(size, 0, mixed(size, salt)));
    graph_.add({.data = {scratch(work), write(out)}, .place = gpu, .cuda = [=, this](TaskContext& c) {
                  kernels_->mix(c.stream(), {c[work], nullptr, nullptr, size, salt});
                  kernels_->mix(c.stream(), {c[out], c[work], nullptr, size, 0});
                }});
  }
  for (int round = 0; round < 4; ++round) {
    group_->submit(graph_);
    check_cells();
  }
  EXPECT_EQ(counters().graph_launches, 3);
}

TEST_P(Replay, ABodyThatFailsWhileCapturedIsRunInstead) {
  record(gpu);
  int calls = 0;
  graph_.add({.place = gpu, .cuda = [&](TaskContext&) {
                if (++calls == 2) throw DeviceError("not while capturing");
              }});
  for (int round = 0; round < 4; ++round) replay();
  check_cells();
  EXPECT_EQ(counters().graph_launches, 0);
}

TEST_P(Replay, MistakesAreNamed) {
  const auto run_recorded = [&](Body body) {
    graph_ = {};
    graph_.add({.place = gpu, .cuda = std::move(body)});
    group_->submit(graph_);
    group_->wait();
  };
  EXPECT_THAT([&] { run_recorded([](TaskContext& c) { c.submit({}); }); }, throws<UsageError>("cannot submit"));
  EXPECT_THAT([&] { run_recorded([&](TaskContext&) { rt_->malloc(1); }); }, throws<UsageError>("cannot allocate"));
  EXPECT_THAT([&] { graph_.add({}); }, throws<UsageError>("cannot grow"));
  start({});
  EXPECT_THAT([&] { group_->submit(graph_); }, throws<UsageError>("belongs to the runtime"));
}

}  // namespace
}  // namespace sluice::runtime
