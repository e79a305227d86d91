// Parallel sums and filters. Their results do not depend on the number of threads.
#pragma once

#include "core/loops.hpp"

namespace sluice {

/// The result of `part(begin, end)` for each of the fixed chunks that cover the numbers below `size`.
template <class Part>
auto by_chunks(runtime::Runtime& rt, Offset size, Part part) {
  std::vector<decltype(part(0, 0))> results((size + light_grain - 1) / light_grain);
  runtime::parallel_chunks(rt, size, light_grain,
                           [&](Offset begin, Offset end) { results[begin / light_grain] = part(begin, end); });
  return results;
}

/// The `size` + 1 sums of the first 0, 1, 2, ... of the whole numbers `term(i)`.
template <class T, class Term>
Array<T> running_sums(runtime::Runtime& rt, Offset size, Term term) {
  Array<T> sums(size + 1);
  sums[0] = 0;
  std::vector<T> before = by_chunks(rt, size, [&](Offset begin, Offset end) {
    T sum = 0;
    for (Offset i = begin; i < end; ++i) sums[i + 1] = sum += static_cast<T>(term(i));
    return sum;
  });
  std::exclusive_scan(before.begin(), before.end(), before.begin(), T{0});
  runtime::parallel_chunks(rt, size, light_grain, [&](Offset begin, Offset end) {
    const T sum = before[begin / light_grain];
    for (Offset i = begin; i < end && sum != 0; ++i) sums[i + 1] += sum;
  });
  return sums;
}

/// The numbers below `size` that pass the test, ascending.
template <class Test>
Array<Index> indices_where(runtime::Runtime& rt, Index size, Test test) {
  const std::vector<std::vector<Index>> parts = by_chunks(rt, size, [&](Index begin, Index end) {
    std::vector<Index> passed;
    for (Index i = begin; i < end; ++i) {
      if (test(i)) passed.push_back(i);
    }
    return passed;
  });
  std::size_t total = 0;
  for (const std::vector<Index>& part : parts) total += part.size();
  Array<Index> all(total);
  auto end = all.begin();
  for (const std::vector<Index>& part : parts) end = std::copy(part.begin(), part.end(), end);
  return all;
}

}  // namespace sluice
