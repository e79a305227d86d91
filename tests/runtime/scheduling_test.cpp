// Where and when tasks run, and how the trace shows it.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/engine.hpp"
#include "runtime/on_gpu.hpp"

namespace sluice::runtime {
namespace {

std::string text_of(const std::filesystem::path& file) {
  std::ifstream in(file);
  std::ostringstream text;
  text << in.rdbuf();
  return text.str();
}

TEST(Schedulers, AThreadThatIsLateStillRunsOneTask) {
  Runtime rt({.workers = 1, .gpus = 0});
  TaskGroup group(rt);
  int done = 0;
  for (int task = 0; task < 3; ++task) group.submit({.cpu = [&](TaskContext&) { ++done; }});
  rt.engine().workers().work_until([] { return false; }, nullptr, std::chrono::steady_clock::now());
  EXPECT_EQ(done, 1);
  group.wait();
}

TEST(Schedulers, EachRunsTheHighestPriorityFirst) {
  for (const Scheduler scheduler : {Scheduler::eager, Scheduler::ws, Scheduler::dmda}) {
    Runtime rt({.workers = 1, .gpus = 0, .scheduler = scheduler});
    TaskGroup group(rt);
    std::vector<int> order;
    for (const int k : {2, 5, 1, 4, 3})
      group.submit({.priority = k, .cpu = [&, k](TaskContext&) { order.push_back(k); }});
    group.wait();
    EXPECT_THAT(order, testing::ElementsAre(5, 4, 3, 2, 1));
  }
}

TEST(Schedulers, IdleWorkersSleep) {
  Runtime rt({.workers = 4, .gpus = 0});
  parallel_for(rt, 4, [](std::int64_t) {});
  await([] {
    int sleeping = 0;
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
      sleeping += text_of(thread.path() / "stat").find("(sluice worker) S") != std::string::npos;
    }
    return sleeping == 3;
  });
  std::atomic<int> awake = 0;
  parallel_for(rt, 4, [&](std::int64_t) {
    ++awake;
    await([&] { return awake == 4; });
  });
  EXPECT_EQ(awake, 4);
}

using Scheduling = OnGpu;
SLUICE_ON_EACH_GPU(Scheduling);

TEST_P(Scheduling, WsFollowsTheData) {
  start({.scheduler = Scheduler::ws});
  for (const Place place : {cpu, gpu}) {
    const Data<Word> x = create(1000);
    run(mix(place, x, 0));
    const std::int64_t before = counters().gpu_tasks;
    run(mix(Place::any(), create(1000), 1, x));
    EXPECT_EQ(counters().gpu_tasks - before, place == gpu ? 1 : 0);
  }
}

TEST_P(Scheduling, DmdaMovesDataOnlyForWorkThatPaysForIt) {
  start({.scheduler = Scheduler::dmda});
  const Data<Word> x = create(1000);
  run(mix(cpu, x, 0));
  for (const double flops : {1e2, 1e12}) {
    Task task = mix(Place::any(), create(1000), 1, x);
    task.cost = {.flops = flops};
    run(std::move(task));
    EXPECT_EQ(counters().gpu_tasks, flops > 1e6 ? 1 : 0);
  }
}

TEST_P(Scheduling, TheTraceHasALaneForEachWorkerStreamAndDirection) {
  const std::string file = testing::TempDir() + "sluice_trace_" + std::to_string(getpid());
  start({.trace_file = file});
  const Data<Word> x = create(1000);
  const Data<Word> y = create(1000);
  submit(mix(cpu, x, 0));
  submit(mix(gpu, y, 1, x));
  Task last = mix(cpu, x, 2, y);
  last.name = R"(a "name")";
  run(std::move(last));
  group_.reset();
  rt_->shutdown();
  const std::string trace = text_of(file);
  std::filesystem::remove(file);
  using testing::HasSubstr;
  EXPECT_THAT(trace, HasSubstr("worker " + std::to_string(GetParam().workers - 1)));
  for (const char* part : {"GPU 0 stream", "GPU 0 to device", "GPU 0 to host", R"("a \u0022name\u0022")"}) {
    EXPECT_THAT(trace, HasSubstr(part));
  }
}

TEST(Trace, APathFollowsDataAndSubmittersEvenWithoutWaiting) {
  const std::string file = testing::TempDir() + "sluice_path_" + std::to_string(getpid());
  Runtime rt({.gpus = 0, .trace_file = file});
  const Data<int> x = rt.create<int>(1);
  TaskGroup group(rt);
  const auto run = [&](std::vector<Access> data, double flops, const std::function<void()>& body) {
    group.submit(
        {.name = "step", .data = std::move(data), .cost = {.flops = flops}, .cpu = [body](TaskContext&) { body(); }});
    group.wait();
  };
  run({write(x)}, 1, [] {});
  run({read(x)}, 20, [] {});
  run({read(x)}, 10, [] {});
  run({write(x)}, 300, [&] { group.submit({.name = "child", .cost = {.flops = 4000}, .cpu = [](TaskContext&) {}}); });
  rt.write_trace();
  const std::string trace = text_of(file);
  std::filesystem::remove(file);
  for (const char* path : {"11}", "21}", "321}", "4321}"}) {
    EXPECT_THAT(trace, testing::HasSubstr(std::string(R"("path_flops":)") + path));
  }
}

TEST(Trace, AFileThatCannotBeWrittenIsNamed) {
  Runtime rt({.gpus = 0, .trace_file = "/dev/null/trace.json"});
  EXPECT_THAT([&] { rt.write_trace(); }, throws<Error>("/dev/null/trace.json"));
}

}  // namespace
}  // namespace sluice::runtime
