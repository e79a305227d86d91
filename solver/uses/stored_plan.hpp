#pragma once

#include "api/plan.hpp"
#include "supernodes/host_factors.hpp"

namespace sluice {

/// Loaded factors of a matrix with this pattern, and their statistics.
template <class T>
Plan<T> stored_plan(runtime::Runtime& rt, SharedSupernodes<T> factors, const SparseRows& pattern) {
  Statistics s;
  s.order = pattern.order();
  s.entries = pattern.entries();
  s.method = s.ordering = "stored";
  s.mixed_precision = factors->rounded;
  s.symmetric = factors->is_symmetric();
  s.threads = rt.workers();
  s.factor_entries = factors->coupling.entries();
  for (const Supernode<T>& node : factors->nodes)
    s.factor_entries += node.size() - (s.symmetric ? Offset{node.pivots} * (node.pivots - 1) / 2 : 0);
  Plan<T> plan{make_host_factors(rt, factors), std::move(s), factors->scaling, factors->symmetry, factors, true};
  plan.statistics.forecast = {plan.statistics.factor_entries, 0, plan.factors->peak_host_bytes()};
  return plan;
}

}  // namespace sluice
