#include "ordering/libraries.hpp"

#include <amd.h>
#include <metis.h>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>

#include "ordering/foreign_call.hpp"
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

/// One call of AMD, with all its arrays.
struct AmdCall {
  explicit AmdCall(const Graph& graph)
      : n(graph.vertices()),
        starts(converted<int>(graph.starts)),
        edges(converted<int>(graph.neighbours, amd_workspace(graph))),
        degrees(n),
        scratch(6 * Offset{n}),
        order(n) {
    for (Index v = 0; v < n; ++v) degrees[v] = graph.degree(v);
  }

  /// The graph is already symmetric, sorted and without a diagonal, which is all that amd_order() adds to amd_2().
  void run() {
    const auto part = [&](Offset k) { return scratch.data() + k * n; };
    amd_2(n, starts.data(), edges.data(), degrees.data(), count(edges), starts[n], part(0), part(1), order.data(),
          part(2), part(3), part(4), part(5), nullptr, nullptr);
  }

  Index n;
  Array<int> starts, edges, degrees, scratch, order;
};

/// One call of METIS, with all its arrays.
struct MetisCall {
  explicit MetisCall(const Graph& graph)
      : n(graph.vertices()),
        starts(converted<idx_t>(graph.starts)),
        edges(converted<idx_t>(graph.neighbours)),
        weights(converted<idx_t>(graph.weights)),
        order(n),
        places(n),
        allowance(6 * edges.size() + 30 * order.size()) {}

  void run() {
    std::array<idx_t, METIS_NOPTIONS> options{};
    METIS_SetDefaultOptions(options.data());
    options[METIS_OPTION_COMPRESS] = 0;  // Twins are merged already.
    int status = METIS_OK;
    call_metis([&] {
      status =
          METIS_NodeND(&n, starts.data(), edges.data(), weights.data(), options.data(), order.data(), places.data());
    });
    if (status == METIS_ERROR_MEMORY) throw Error(Failure::out_of_memory, "METIS ran out of memory");
    if (status != METIS_OK) throw Error(Failure::bad_input, "METIS could not order the matrix: use another ordering");
  }

  idx_t n;
  Array<idx_t> starts, edges, weights, order, places;
  /// Never touched. It counts against the memory limit in place of the coarse graphs, which METIS allocates by itself.
  Array<idx_t> allowance;
};

template <class Call>
Array<Index> order_by(const Graph& graph) {
  constexpr Offset least_edges_for_a_thread = 20'000;  // Fewer are ordered in a moment.
  const auto call = std::make_shared<Call>(graph);
  graph.starts.back() < least_edges_for_a_thread ? call->run() : run_abandonable([call] { call->run(); });
  return converted<Index>(call->order);
}

}  // namespace

bool fits_libraries(const Graph& graph) { return amd_workspace(graph) < std::numeric_limits<int>::max(); }

Array<Index> amd_ordering(const Graph& graph) {
  require_fit(graph, "AMD");
  return graph.vertices() == 0 ? Array<Index>() : order_by<AmdCall>(graph);
}

Array<Index> metis_ordering(const Graph& graph) {
  require_fit(graph, "METIS");
  return graph.neighbours.empty() ? amd_ordering(graph) : order_by<MetisCall>(graph);
}

}  // namespace sluice
