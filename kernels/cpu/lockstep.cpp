#include "lockstep_group.hpp"

namespace sluice::kernels::lockstep {
namespace {

/// One thread takes all lanes, in loops that the compiler turns into vectors.
struct OneThread {
  static constexpr int width = lanes;

  static int first_lane() { return 0; }
  static void take_maxima(double* /*values*/) {}
  static bool any(bool flag) { return flag; }

  template <class Body>
  static void each(Index count, Body body) {
    for (Index i = 0; i < count; ++i) body(i);
  }

  template <class Body>
  static void in_order(const Recurrence& recurrence, Body body) {
    each(recurrence.size, body);
  }
};

}  // namespace

template <class T>
void factor_on_cpu(const Factoring<T>& job, Offset group) {
  Group<OneThread, T>({}, job.groups, group).factor(job);
}

template <class T>
void solve_on_cpu(const Solving<T>& job, Offset group, T* work) {
  Group<OneThread, T>({}, job.groups, group).solve(job, work);
}

#define SLUICE_INSTANTIATE(T)                               \
  template void factor_on_cpu(const Factoring<T>&, Offset); \
  template void solve_on_cpu(const Solving<T>&, Offset, T*);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::kernels::lockstep
