#include "ordering/shapes.hpp"

#include <array>
#include <utility>

#include "core/loops.hpp"

namespace sluice {
namespace {

/// Each of the lists holds `own` items besides the neighbours.
bool are_even(runtime::Runtime& rt, const Array<Offset>& starts, Index own) {
  const Index lists = count(starts) - 1;
  const double mean = static_cast<double>(starts.back()) / lists - own;
  const auto most = static_cast<Offset>((mean > 20 ? 16 : 4) * mean) + own;
  return mean > 3.5 && first_where(rt, lists, [&](Index v) { return starts[v + 1] - starts[v] > most; }) == none;
}

}  // namespace

bool has_even_degrees(runtime::Runtime& rt, const Graph& graph) {
  return graph.vertices() > 0 && are_even(rt, graph.starts, 0);
}

bool has_even_rows(runtime::Runtime& rt, const SparseRows& pattern) {
  return pattern.order() > 0 && are_even(rt, pattern.starts, 1);
}

bool is_chain(const SparseRows& pattern, Index rows) {
  constexpr Index most_waiting = 32;
  constexpr Index ring = 64;
  Array<std::uint8_t> seen(pattern.order(), 0);
  std::array<Index, ring> waiting{};
  for (Index root = 0, head = 0, tail = 0; root < pattern.order() && head < rows; ++root) {
    if (std::exchange(seen[root], 1) != 0) continue;
    for (waiting[tail++ % ring] = root; head < std::min(tail, rows);) {
      for (const Index j : pattern.row(waiting[head++ % ring])) {
        waiting[tail % ring] = j;
        tail += 1 - std::exchange(seen[j], 1);
        if (tail - head >= most_waiting) return false;
      }
    }
  }
  return true;
}

}  // namespace sluice
