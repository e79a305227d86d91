// As OpenBLAS is loaded, it starts a thread for each further CPU of the process. The solver never uses them. They would
// spin for a tenth of a second, and each takes 128 MiB of address space, for which under `ulimit -v` it waits for ever.
// No variable can be set that early, so OpenBLAS is shown a single CPU instead.
#include "start.hpp"

#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>

#include <array>

namespace sluice::cli {
namespace {

/// Room for 8192 hardware threads, which is the most that Linux supports.
using CpuMask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

constinit CpuMask mask_at_start{};
constinit bool is_confined = false;

[[maybe_unused]] void confine_to_one_cpu(int /*count*/, char** /*words*/, char** /*variables*/) {
  const int cpu = sched_getcpu();
  if (cpu < 0 || sched_getaffinity(0, sizeof mask_at_start, mask_at_start.data()) != 0) return;
  CpuMask one{};
  CPU_SET_S(cpu, sizeof one, one.data());
  is_confined = sched_setaffinity(0, sizeof one, one.data()) == 0;
}

#if !defined(SLUICE_ADDRESS_SANITIZER) && !defined(SLUICE_THREAD_SANITIZER)  // They have not started by then.
/// The loader calls the functions of this section before it initializes any library.
[[gnu::section(".preinit_array"), gnu::used]] void (*const before_libraries)(int, char**, char**) = confine_to_one_cpu;
#endif

}  // namespace

void finish_loading() {
  if (is_confined) sched_setaffinity(0, sizeof mask_at_start, mask_at_start.data());
  // The C library sets 64 MiB of address space aside for the heap of each thread, which a tight limit cannot spare.
  constexpr rlim_t tight_limit = rlim_t{2} << 30;
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < tight_limit) mallopt(M_ARENA_MAX, 1);
}

}  // namespace sluice::cli
