// Parallel loops over arrays and rows. Their results do not depend on how the pieces are timed.
#pragma once

#include <algorithm>
#include <atomic>
#include <numeric>
#include <span>

#include "core/array.hpp"
#include "core/types.hpp"
#include "sluice/runtime/parallel.hpp"

namespace sluice {

/// The fewest light steps that are worth a task.
inline constexpr Offset light_grain = 1 << 15;

/// Calls `body(i)` for each i below `size`.
template <class Body>
void for_each_index(runtime::Runtime& rt, Offset size, Body body) {
  runtime::parallel_chunks(rt, size, light_grain, [&](Offset begin, Offset end) {
    for (Offset i = begin; i < end; ++i) body(i);
  });
}

/// The array of `value(i)` for each i below `size`.
template <class T, class Value>
Array<T> tabulate(runtime::Runtime& rt, Offset size, Value value) {
  Array<T> table(size);
  for_each_index(rt, size, [&](Offset i) { table[i] = static_cast<T>(value(i)); });
  return table;
}

inline Array<Index> inverse_permutation(runtime::Runtime& rt, const Array<Index>& permutation) {
  Array<Index> inverse(permutation.size());
  for_each_index(rt, count(permutation), [&](Index i) { inverse[permutation[i]] = i; });
  return inverse;
}

/// Raises `shared` to `value`, while other threads may do the same.
template <class T>
void raise_to(T& shared, T value) {
  const std::atomic_ref<T> largest(shared);
  T seen = largest.load(std::memory_order_relaxed);
  while (value > seen && !largest.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

/// Calls `body(i, raise)` for each i below `size`, where `raise` does what `raise_to` does. The loop takes about so
/// many `steps`. If those are few it stays on one thread, which is quicker without the atomic operations.
template <class Body>
void for_each_index_raising(runtime::Runtime& rt, Offset size, Offset steps, Body body) {
  if (rt.workers() == 1 || steps < 8 * light_grain) {
    for (Offset i = 0; i < size; ++i) body(i, []<class T>(T& own, T value) { own = std::max(own, value); });
    return;
  }
  runtime::parallel_chunks(rt, size, light_grain * size / steps, [&](Offset begin, Offset end) {
    for (Offset i = begin; i < end; ++i) body(i, []<class T>(T& shared, T value) { raise_to(shared, value); });
  });
}

/// Lowers `shared` to `value` likewise, and says whether it was this call that did.
template <class T>
bool lower_to(T& shared, T value) {
  const std::atomic_ref<T> least(shared);
  for (T seen = least.load(std::memory_order_relaxed); value < seen;) {
    if (least.compare_exchange_weak(seen, value, std::memory_order_relaxed)) return true;
  }
  return false;
}

/// The least i below `size` that passes the test, or `none`. If there is none, every i has been tested.
template <class Test>
Offset first_where(runtime::Runtime& rt, Offset size, Test test) {
  Offset from_end = 0;
  runtime::parallel_chunks(rt, size, light_grain, [&](Offset begin, Offset end) {
    while (begin < end && !test(begin)) ++begin;
    if (begin < end) raise_to(from_end, size - begin);
  });
  return from_end > 0 ? size - from_end : none;
}

/// `first_where` for a test that hardly ever passes, and may be repeated. Its loop has no exit, so it takes vectors.
template <class Test>
Offset first_of_few(runtime::Runtime& rt, Offset size, Test test) {
  std::atomic<bool> found = false;
  runtime::parallel_chunks(rt, size, light_grain, [&](Offset begin, Offset end) {
    const Test own_test = test;
    int passed = 0;
    for (Offset i = begin; i < end; ++i) passed |= own_test(i);
    if (passed != 0) found = true;
  });
  return found ? first_where(rt, size, test) : none;
}

/// Cuts rows into runs of about equal length: run r holds the rows from cuts[r] up to cuts[r + 1].
inline std::vector<Index> even_cuts(runtime::Runtime& rt, std::span<const Offset> starts) {
  const Index rows = count(starts) - 1;
  const Offset work = starts.back() + rows;
  const Offset runs = rt.workers() == 1 ? 1 : std::clamp<Offset>(work / light_grain, 1, 4 * rt.workers());
  std::vector<Index> cuts(runs + 1, rows);
  for (Offset r = 0; r < runs; ++r) {
    const auto before = [&](const Offset& start) { return start + (&start - starts.data()) < work * r / runs; };
    cuts[r] = static_cast<Index>(std::partition_point(starts.begin(), starts.end(), before) - starts.begin());
  }
  return cuts;
}

/// Calls `body(begin, end)` for runs of rows that cover them all.
template <class Body>
void for_row_runs(runtime::Runtime& rt, std::span<const Offset> starts, Body body) {
  const std::vector<Index> cuts = even_cuts(rt, starts);
  runtime::parallel_for(rt, count(cuts) - 1, [&](Offset run) { body(cuts[run], cuts[run + 1]); });
}

/// Calls `body(i)` for each row.
template <class Body>
void for_each_row(runtime::Runtime& rt, std::span<const Offset> starts, Body body) {
  for_row_runs(rt, starts, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

/// The row that holds entry `k`.
inline Index row_of_entry(std::span<const Offset> starts, Offset k) {
  return static_cast<Index>(std::upper_bound(starts.begin(), starts.end(), k) - starts.begin() - 1);
}

/// Turns lengths, stored from place 1 on, into starts.
template <class T>
void lengths_to_starts(Array<T>& starts) {
  starts[0] = 0;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
}

}  // namespace sluice
