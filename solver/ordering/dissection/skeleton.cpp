#include "ordering/dissection/skeleton.hpp"

#include "core/scans.hpp"
#include "ordering/dissection/random.hpp"
#include "ordering/dissection/refine.hpp"

namespace sluice::dissection {
namespace {

/// A hashed set of a vertex and its neighbours. A cover's holds that of the covered vertex.
using Signature = std::array<std::uint64_t, 4>;

Signature signature_of(const Graph& graph, Index v) {
  Signature signature{};
  const auto add = [&](Index u) {
    const std::uint32_t bit = static_cast<std::uint32_t>(u) * 0x9e3779b1U >> 24;
    signature[bit / 64] |= std::uint64_t{1} << bit % 64;
  };
  add(v);
  for (const Index u : graph.around(v)) add(u);
  return signature;
}

bool holds(const Signature& a, const Signature& b) {
  return ((b[0] & ~a[0]) | (b[1] & ~a[1]) | (b[2] & ~a[2]) | (b[3] & ~a[3])) == 0;
}

/// The two covers of v with the highest degrees, among the neighbours that pass `may_cover`. `marks` is all zeros.
template <class MayCover>
std::array<Index, 2> covers_of(const Graph& graph, Index v, std::vector<std::uint8_t>& marks, MayCover may_cover) {
  std::array<Index, 2> found = {none, none};
  const auto beats = [&](Index u, Index other) { return graph.degree(u) > graph.degree(other == none ? v : other); };
  for (const Index u : graph.around(v)) marks[u] = 1;
  for (const Index u : graph.around(v)) {
    if (!may_cover(u) || !beats(u, found[1])) continue;
    Index shared = 1;
    for (const Index w : graph.around(u)) shared += marks[w];
    if (shared == graph.degree(v)) found = beats(u, found[0]) ? std::array{u, found[0]} : std::array{found[0], u};
  }
  for (const Index u : graph.around(v)) marks[u] = 0;
  return found;
}

/// The graph of the vertices that have a number. Each covered vertex adds its weight to both of its covers.
Graph skeleton_graph(Runtime& runtime, const Graph& graph, const Covers& covers, const Array<Index>& members,
                     const Array<Index>& numbers) {
  Graph skeleton{Array<Offset>(members.size() + 1), {}, {}};
  const Chunks chunks(count(members), work(graph) / 4);
  std::vector<Array<Index>> shares(chunks.size());
  std::vector<Index> firsts(chunks.size() + 1, count(members));
  chunks.for_each(runtime, [&](Index chunk, Index begin, Index end) {
    firsts[chunk] = begin;
    Offset edges = 0;
    for (Index s = begin; s < end; ++s) edges += graph.degree(members[s]);
    Array<Index>& neighbours = shares[chunk] = Array<Index>(edges + 1);
    edges = 0;
    for (Index s = begin; s < end; ++s) {
      for (const Index u : graph.around(members[s])) {
        neighbours[edges] = numbers[u];
        edges += numbers[u] != none;
      }
      skeleton.starts[s + 1] = edges;
    }
    neighbours.resize(edges);
  });
  skeleton.neighbours = join_shares(runtime, std::move(shares), firsts, skeleton.starts);
  skeleton.weights = tabulate<Index>(runtime, count(members), [&](Index s) { return graph.weights[members[s]]; });
  for (Index v = 0; v < graph.vertices(); ++v) {
    for (const Index cover : covers[v]) {
      if (cover != none && numbers[cover] != none) skeleton.weights[numbers[cover]] += graph.weights[v];
    }
  }
  return skeleton;
}

}  // namespace

bool most_are_covered(const Graph& graph) {
  constexpr Index samples = 41;
  if (graph.vertices() == 0) return false;
  std::vector<std::uint8_t> marks(graph.vertices(), 0);
  Index covered = 0;
  for (Index k = 0; k < samples; ++k) {
    // One cover alone makes a fringe, and says nothing about the shape of the rest.
    covered += covers_of(graph, pick(branch(0, k), graph.vertices()), marks, [](Index) { return true; })[1] != none;
  }
  return 5 * covered > 3 * samples;
}

Covers find_covers(Runtime& runtime, const Graph& graph) {
  if (!most_are_covered(graph)) return {};
  Array<Signature> signatures(graph.vertices());
  for_each_row(runtime, graph.starts, [&](Index v) { signatures[v] = signature_of(graph, v); });
  Covers covers(graph.vertices());
  for_row_runs(runtime, graph.starts, [&](Index begin, Index end) {
    std::vector<std::uint8_t> marks(graph.vertices(), 0);
    for (Index v = begin; v < end; ++v)
      covers[v] = covers_of(graph, v, marks, [&](Index u) { return holds(signatures[u], signatures[v]); });
  });
  return covers;
}

/// A covered vertex can join a cover on the left or the right, since it has no neighbour that the cover lacks.
Separator skeleton_separator(Runtime& runtime, const Graph& graph, const Covers& covers, const MultilevelPlan& plan) {
  const Array<Index> members = indices_where(runtime, graph.vertices(), [&](Index v) { return covers[v][0] == none; });
  Array<Index> numbers = tabulate<Index>(runtime, graph.vertices(), [](Index) { return none; });
  sluice::for_each_index(runtime, count(members), [&](Index s) { numbers[members[s]] = s; });
  const Separator rough = multilevel_separator(runtime, skeleton_graph(runtime, graph, covers, members, numbers), plan);
  if (!std::isfinite(rough.cost())) return multilevel_separator(runtime, graph, plan);
  Separator separator = make_separator(runtime, graph, [&](Index v) {
    for (const Index u : {v, covers[v][0], covers[v][1]}) {
      if (u != none && numbers[u] != none && rough.sides[numbers[u]] != middle) return rough.sides[numbers[u]];
    }
    return middle;
  });
  smooth_in_patches(runtime, graph, separator);
  refine_by_moves(graph, separator);
  return separator;
}

}  // namespace sluice::dissection
