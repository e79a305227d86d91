// Compiled once for each instruction set, under the rules of table.cpp.
#include "cpu/vector/lockstep.hpp"

#include "lockstep_group.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {
namespace {

/// One thread takes all lanes, in loops that the compiler turns into vectors.
struct OneThread {
  static constexpr int width = lockstep::lanes;

  static int first_lane() { return 0; }
  static void take_maxima(double* /*values*/) {}
  /// GCC drops the calls to a function that only prefetches, unless it is inlined first.
  [[gnu::always_inline]] static void prefetch(const void* address) { __builtin_prefetch(address); }
  static bool any(bool flag) { return flag; }

  template <class Body>
  static void each(Index count, Body body) {
    for (Index i = 0; i < count; ++i) body(i);
  }

  template <class Body>
  static void in_order(const lockstep::Recurrence& recurrence, Body body) {
    each(recurrence.size, body);
  }
};

}  // namespace

template <class T>
[[gnu::flatten]] void factor_group(const lockstep::Factoring<T>& job, Offset group) {
  lockstep::Group<OneThread, T>({}, job.groups, group).factor(job);
}

template <class T>
[[gnu::flatten]] void solve_group(const lockstep::Solving<T>& job, Offset group, T* work) {
  lockstep::Group<OneThread, T>({}, job.groups, group).solve(job, work);
}

#define INSTANTIATE(T)                                               \
  template void factor_group(const lockstep::Factoring<T>&, Offset); \
  template void solve_group(const lockstep::Solving<T>&, Offset, T*);
SLUICE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET
