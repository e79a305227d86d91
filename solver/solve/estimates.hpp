// How far a small backward error can be trusted. All norms are maximum norms.
#pragma once

#include "solve/host_system.hpp"

namespace sluice {

/// ||M|| ||inverse(M)||. The estimate is never too large, and seldom more than 3 times too small.
template <class T>
double estimate_condition(const HostSystem<T>& system);

/// Skeel's condition number || |inverse(M)| (|M||x| + |b|) || / ||x||, which no scaling of the rows changes. For
/// several columns it is a bound on the largest of theirs.
template <class T>
double estimate_solution_condition(const HostSystem<T>& system, std::span<const T> b, std::span<const T> x);

/// || |inverse(M)| (|r| + rounding errors in r) || / ||x||, which bounds the relative error of x, as in LAPACK.
template <class T>
double estimate_forward_error(const HostSystem<T>& system, std::span<const T> b, std::span<const T> x);

enum class Estimate { condition, solution_condition, forward_error };

/// One of the three. The first takes no vectors.
template <class T>
double estimate(Estimate what, const HostSystem<T>& system, std::span<const T> b, std::span<const T> x) {
  if (what == Estimate::condition) return estimate_condition(system);
  return what == Estimate::forward_error ? estimate_forward_error(system, b, x)
                                         : estimate_solution_condition(system, b, x);
}

}  // namespace sluice
