// As OpenBLAS is loaded, it starts a thread for each further CPU of the process. The solver never uses them. They would
// spin for a tenth of a second, and each takes 128 MiB of address space, for which under `ulimit -v` it waits for ever.
// No variable can be set that early, so OpenBLAS is shown a single CPU instead.
//
// Its build for OpenMP takes that space regardless. All that can be done is to notice that it is stuck.
#include "start.hpp"

#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>

#include "arguments.hpp"

namespace sluice::cli {
namespace {

/// Room for 8192 hardware threads, which is the most that Linux supports.
using CpuMask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

constinit CpuMask mask_at_start{};
constinit bool is_confined = false;
constinit bool is_timed = false;

rlim_t address_space() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur;
}

void give_up_loading(int /*signal*/) {
  constexpr std::string_view message =
      "sluice: error: out of memory: OpenBLAS cannot start within 'ulimit -v'; raise that, or set OMP_NUM_THREADS=1\n";
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, message.data(), message.size());
  _exit(static_cast<int>(Status::failed));
}

/// Loading takes milliseconds of the processor's time, however slow the disk is.
void limit_the_time_to_load() {
  const itimerval two_seconds{.it_interval = {}, .it_value = {2, 0}};
  std::signal(SIGPROF, give_up_loading);
  is_timed = setitimer(ITIMER_PROF, &two_seconds, nullptr) == 0;
}

void confine_to_one_cpu() {
  const int cpu = sched_getcpu();
  if (cpu < 0 || sched_getaffinity(0, sizeof mask_at_start, mask_at_start.data()) != 0) return;
  CpuMask one{};
  CPU_SET_S(cpu, sizeof one, one.data());
  is_confined = sched_setaffinity(0, sizeof one, one.data()) == 0;
}

[[maybe_unused]] void prepare_loading(int /*count*/, char** /*words*/, char** /*variables*/) {
  confine_to_one_cpu();
  if (address_space() != RLIM_INFINITY) limit_the_time_to_load();
}

#if !defined(SLUICE_ADDRESS_SANITIZER) && !defined(SLUICE_THREAD_SANITIZER)  // They have not started by then.
/// The loader calls the functions of this section before it initializes any library.
[[gnu::section(".preinit_array"), gnu::used]] void (*const before_libraries)(int, char**, char**) = prepare_loading;
#endif

}  // namespace

void finish_loading() {
  if (const itimerval never{}; is_timed) setitimer(ITIMER_PROF, &never, nullptr);
  if (is_confined) sched_setaffinity(0, sizeof mask_at_start, mask_at_start.data());
  // The C library sets 64 MiB of address space aside for the heap of each thread, which a tight limit cannot spare.
  constexpr rlim_t tight_limit = rlim_t{2} << 30;
  if (address_space() < tight_limit) mallopt(M_ARENA_MAX, 1);
}

}  // namespace sluice::cli
