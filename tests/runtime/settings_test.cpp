#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sluice/runtime/transport.hpp>
#include <thread>

#include "core/machine.hpp"
#include "runtime/on_gpu.hpp"

namespace sluice::runtime {
namespace {

/// Sets an environment variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { unsetenv(name_); }

 private:
  const char* name_;
};

TEST(Settings, AMalformedVariableIsRefusedByName) {
  for (const char* name : {"SLUICE_NCPU", "SLUICE_NCUDA", "SLUICE_WORKERS_CUDAID", "SLUICE_NWORKER_PER_CUDA",
                           "SLUICE_WORKERS_NOBIND", "SLUICE_LIMIT_CPU_MEM", "SLUICE_LIMIT_CUDA_MEM",
                           "SLUICE_LIMIT_PINNED_MEM", "SLUICE_LIMIT_MAX_SUBMITTED_TASKS", "SLUICE_SCHED"}) {
    for (const char* value : {"many", "-1", "1x", "1.5", "99999999999"}) {
      const Variable variable(name, value);
      EXPECT_THAT([] { const Runtime rt; }, throws<UsageError>(name)) << value;
    }
  }
}

TEST(Settings, OmpNumThreadsLowersTheDefaultAndYieldsToOurOwn) {
  const Variable unset("SLUICE_NCPU", "");
  const auto workers_with = [](const char* value, const Config& config = {}) {
    const Variable threads("OMP_NUM_THREADS", value);
    return Runtime(config).workers();
  };
  EXPECT_EQ(workers_with("1"), 1);
  EXPECT_EQ(workers_with("1,4"), 1);
  for (const char* value : {"100000", "0", "many"}) EXPECT_EQ(workers_with(value), workers_with("")) << value;
  EXPECT_EQ(workers_with("1", {.workers = 3}), 3);
  const Variable ours("SLUICE_NCPU", "5");
  EXPECT_EQ(workers_with("1"), 5);
}

TEST(Settings, LaunchersAreKnownByTheirVariables) {
  EXPECT_FALSE(launch().may_have_others());
  for (const char* name : {"PMIX_RANK", "PMI_ID"}) {
    const Variable rank(name, "0");
    EXPECT_TRUE(launch().may_have_others()) << name;
    const Variable step_rank("SLURM_PROCID", "0"), step("SLURM_STEP_NUM_TASKS", "1");
    EXPECT_FALSE(launch().may_have_others()) << name;
  }
}

TEST(Settings, VariablesFillWhatTheConfigLeavesOut) {
  const Variable workers("SLUICE_NCPU", "5");
  const Variable scheduler("SLUICE_SCHED", "eager");
  const Variable memory("SLUICE_LIMIT_CPU_MEM", "64");
  const Variable gpu_memory("SLUICE_LIMIT_CUDA_MEM", "3");
  const Variable ids("SLUICE_WORKERS_CUDAID", "2, 0");
  const auto gpus = std::make_shared<SimulatedGpus>(SimulatedGpus::Options{.count = 3});
  Runtime rt({.backend = gpus});
  EXPECT_EQ(rt.workers(), 5);
  EXPECT_EQ(rt.scheduler(), Scheduler::eager);
  EXPECT_EQ(rt.memory_limit(), std::size_t{64} << 20);
  ASSERT_EQ(rt.gpus(), 2);
  EXPECT_EQ(rt.gpu_memory(1), std::size_t{3} << 20);

  const Resources found = describe({.workers = 3, .scheduler = Scheduler::ws, .backend = gpus});
  EXPECT_EQ(found.workers, 3);
  EXPECT_EQ(found.scheduler, Scheduler::ws);
  ASSERT_EQ(found.gpus.size(), 3U);
  EXPECT_TRUE(found.gpus[0].used && !found.gpus[1].used && found.gpus[2].used);
}

TEST(Settings, TheWorkersFollowTheAffinityMask) {
  const Variable unset("SLUICE_NCPU", ""), unset_too("OMP_NUM_THREADS", "");
  std::thread([] {
    detail::set_allowed_cpus(std::vector{detail::allowed_cpus().back()});
    EXPECT_EQ(Runtime({.gpus = 0}).workers(), 1);
  }).join();
}

TEST(Settings, TheTightestControlGroupCounts) {
  const std::filesystem::path root = testing::TempDir() + "sluice_cgroup_" + std::to_string(getpid());
  const auto put = [&](const char* file, const char* text) {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  };
  put("a/cpu.max", "250000 100000\n");
  put("a/memory.max", "max\n");
  put("a/b/cpu.max", "max 100000\n");
  put("a/b/memory.max", "4096\n");
  put("cpu/old/cpu.cfs_quota_us", "50000\n");
  put("cpu/old/cpu.cfs_period_us", "100000\n");
  put("memory/old/memory.limit_in_bytes", "8192\n");
  using testing::FieldsAre;
  EXPECT_THAT(detail::read_cgroup_limits("0::/a/b\n", root), FieldsAre(2.5, 4096U));
  EXPECT_THAT(detail::read_cgroup_limits("4:cpu,cpuacct:/old\n3:memory:/old\n", root), FieldsAre(0.5, 8192U));
  EXPECT_THAT(detail::read_cgroup_limits("0::/\n", root), FieldsAre(std::nullopt, std::nullopt));
  std::filesystem::remove_all(root);
}

TEST(Settings, WorkersThatFillTheMaskGetACpuEachAndTheCallerKeepsAll) {
  const std::vector<int> cpus = detail::allowed_cpus();
  const int workers = static_cast<int>(cpus.size());
  Runtime rt({.workers = workers, .gpus = 0, .bind_workers = true});
  std::atomic<int> arrived = 0;
  std::vector<std::vector<int>> masks(workers);
  TaskGroup group(rt);
  for (int k = 0; k < workers; ++k) {
    group.submit({.cpu = [&](TaskContext& c) {
      // A thread is bound by the one that starts it, which has done so by the time that it runs a task itself.
      for (++arrived; arrived < workers;) std::this_thread::yield();
      masks[c.worker()] = detail::allowed_cpus();
    }});
  }
  group.wait();
  EXPECT_EQ(masks[0], cpus);
  std::set<std::vector<int>> distinct(masks.begin(), masks.end());
  EXPECT_EQ(distinct.size(), cpus.size());
  for (int worker = 1; worker < workers; ++worker) EXPECT_EQ(masks[worker].size(), 1U);
}

}  // namespace
}  // namespace sluice::runtime
