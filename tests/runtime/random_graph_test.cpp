// Random task graphs must give what running their tasks one after the other gives.
#include <random>

#include "runtime/on_gpu.hpp"

namespace sluice::runtime {
namespace {

class RandomGraph : public OnGpu {
 protected:
  /// A handle, and the value that sequential execution gives it; empty for none.
  struct Variable {
    Data<Word> data;
    Words expected;
    Words borrowed{};
  };

  static constexpr std::array<std::size_t, 3> sizes{8, 700, 2048};
  static constexpr std::size_t of_each_size = 8;
  /// Three of the largest handles fill it.
  static constexpr std::size_t tight_limit = 3 * sizes.back() * sizeof(Word);

  void check(const Config& config, const std::vector<Place>& places, int steps) {
    start(config);
    places_ = places;
    std::erase_if(places_, [&](Place place) { return place.index >= rt_->gpus(); });
    make_variables();
    for (int step = 0; step < steps && !HasFailure(); ++step) take_step();
    group_->wait();
    for (const Variable& variable : variables_) {
      if (variable.expected.empty()) continue;
      if (!variable.borrowed.empty()) {
        EXPECT_EQ(variable.borrowed, variable.expected);
      }
      EXPECT_EQ(value_of(variable.data), variable.expected);
    }
    variables_.clear();
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  Place some_place() { return places_[below(places_.size())]; }

  void make_variables() {
    variables_.resize(sizes.size() * of_each_size);
    for (std::size_t v = 0; v < variables_.size(); ++v) {
      Variable& variable = variables_[v];
      const std::size_t size = sizes[v / of_each_size];
      if (v % 4 == 0) {
        variable.borrowed = variable.expected = mixed(size, v);
        variable.data = rt_->borrow(std::span(variable.borrowed));
      } else {
        variable.data = rt_->create<Word>(size, {.pinned = v % 4 == 1});
      }
    }
  }

  /// A variable of the same size as number `v` that has a value, or none.
  Variable input_for(std::size_t v) {
    const Variable& input = variables_[v / of_each_size * of_each_size + below(of_each_size)];
    return input.expected.empty() ? Variable() : Variable{input.data, input.expected};
  }

  Task random_task(std::size_t v) {
    Variable& out = variables_[v];
    const Variable a = input_for(v);
    const Variable b = input_for(v);
    const Word salt = random_();
    out.expected = mixed(out.data.size(), salt, a.expected, b.expected);
    Task task = mix(some_place(), out.data, salt, a.data, b.data);
    task.priority = static_cast<std::int64_t>(below(5));
    task.urgent = below(4) == 0;
    return task;
  }

  void take_step() {
    const std::size_t v = below(variables_.size());
    Variable& variable = variables_[v];
    switch (below(24)) {
      case 0: return group_->prefetch(variable.data, some_place());
      case 1: return group_->wont_use(variable.data);
      case 2:
        below(2) == 0 ? group_->deinitialize(variable.data) : group_->invalidate(variable.data);
        return variable.expected.clear();
      case 3:
        if (variable.expected.empty() || below(4) != 0) return;
        EXPECT_EQ(value_of(variable.data), variable.expected);
        return;
      case 4:
        if (!variable.borrowed.empty()) return;
        variable = {create(variable.data.size()), {}};  // drops a handle that tasks may still name
        return;
      case 5: {
        TaskGraph graph;
        for (int i = 0; i < 4; ++i) graph.add(random_task(below(variables_.size())));
        return group_->submit(graph);
      }
      default: return submit(random_task(v));
    }
  }

  std::minstd_rand random_{static_cast<unsigned>(GetParam().workers + GTEST_FLAG_GET(random_seed))};
  std::vector<Place> places_;
  std::vector<Variable> variables_;
};
SLUICE_ON_EACH_GPU(RandomGraph);

TEST_P(RandomGraph, OnTheCpu) {
  for (const Scheduler scheduler : {Scheduler::eager, Scheduler::ws}) check({.scheduler = scheduler}, {cpu}, 2000);
}

TEST_P(RandomGraph, OnOneGpu) {
  check({}, {gpu}, 2000);
  EXPECT_EQ(counters().evictions, 0);
}

TEST_P(RandomGraph, OnEveryUnitWithEachScheduler) {
  for (const Scheduler scheduler : {Scheduler::eager, Scheduler::ws, Scheduler::dmda}) {
    check({.gpus = 3, .scheduler = scheduler}, {cpu, gpu, Place::gpu(1), Place::gpu(2), Place::any(), Place::any()},
          700);
  }
}

TEST_P(RandomGraph, WhilePaging) {
  for (const std::size_t limit : {tight_limit, 2 * tight_limit}) {
    check({.gpus = 2, .gpu_memory_limit = limit}, {cpu, gpu, gpu, gpu, Place::gpu(1), Place::any()}, 1000);
    EXPECT_GT(counters().evictions, 0);
    EXPECT_LE(counters().peak_device_slab_bytes, rt_->gpus() * limit);
  }
}

TEST_P(RandomGraph, WithOneStreamAndNothingPinned) {
  check({.streams = 1, .pinned_memory_limit = 0, .max_submitted_tasks = 8}, {cpu, gpu}, 1000);
  EXPECT_EQ(counters().pins, 0);
}

}  // namespace
}  // namespace sluice::runtime
