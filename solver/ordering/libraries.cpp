#include "ordering/libraries.hpp"

#include <amd.h>
#include <metis.h>

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>

#include "sluice/error.hpp"

namespace sluice {
namespace {

/// AMD works in the array of edges, and compacts it less often when it has room to spare.
Offset amd_workspace(const Graph& graph) { return graph.starts.back() * 3 / 2 + 2 * Offset{graph.vertices()}; }

void require_fit(const Graph& graph, const std::string& library) {
  if (fits_libraries(graph)) return;
  throw Error(Failure::bad_input, "the matrix has too many entries for " + library + ": use the dissection ordering");
}

template <class To, class From>
Array<To> converted(const Array<From>& from, std::size_t size) {
  Array<To> to(size);
  std::copy(from.begin(), from.end(), to.begin());
  return to;
}

template <class To, class From>
Array<To> converted(const Array<From>& from) {
  return converted<To>(from, from.size());
}

}  // namespace

bool fits_libraries(const Graph& graph) { return amd_workspace(graph) < std::numeric_limits<int>::max(); }

Array<Index> amd_ordering(const Graph& graph) {
  require_fit(graph, "AMD");
  const Index n = graph.vertices();
  if (n == 0) return {};
  Array<int> starts = converted<int>(graph.starts);
  Array<int> edges = converted<int>(graph.neighbours, amd_workspace(graph));
  Array<int> degrees(n);
  for (Index v = 0; v < n; ++v) degrees[v] = graph.degree(v);
  Array<int> scratch(6 * Offset{n});
  const auto part = [&](Offset k) { return scratch.data() + k * n; };
  Array<Index> order(n);
  // The graph is already symmetric, sorted and without a diagonal, which is all that amd_order() would add to amd_2().
  amd_2(n, starts.data(), edges.data(), degrees.data(), count(edges), starts[n], part(0), part(1), order.data(),
        part(2), part(3), part(4), part(5), nullptr, nullptr);
  return order;
}

Array<Index> metis_ordering(const Graph& graph) {
  require_fit(graph, "METIS");
  if (graph.neighbours.empty()) return amd_ordering(graph);
  idx_t n = graph.vertices();
  Array<idx_t> starts = converted<idx_t>(graph.starts);
  Array<idx_t> edges = converted<idx_t>(graph.neighbours);
  Array<idx_t> weights = converted<idx_t>(graph.weights);
  Array<idx_t> order(n);
  Array<idx_t> places(n);
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_COMPRESS] = 0;  // Twins are merged already.

  // METIS draws from the process's one random sequence, so two calls at once would not be repeatable.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  const int status =
      METIS_NodeND(&n, starts.data(), edges.data(), weights.data(), options.data(), order.data(), places.data());
  if (status == METIS_ERROR_MEMORY) throw Error(Failure::out_of_memory, "METIS ran out of memory");
  if (status != METIS_OK) throw Error(Failure::bad_input, "METIS could not order the matrix: use another ordering");
  return converted<Index>(order);
}

}  // namespace sluice
