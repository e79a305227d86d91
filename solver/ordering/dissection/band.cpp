#include "ordering/dissection/band.hpp"

#include "core/loops.hpp"

namespace sluice::dissection {
namespace {

/// Gives the members their graph and their shores. `numbers` has `none` for all other vertices.
void list_edges(Runtime& runtime, const Graph& graph, const Separator& separator, const Array<Index>& numbers,
                Band& band) {
  const Index size = count(band.members);
  band.graph.starts.resize(size + 1);
  band.graph.weights.resize(size);
  band.shores.resize(size);
  const Chunks chunks(size, 4 * (work(graph) / graph.vertices()) * size);
  std::vector<Array<Index>> shares(chunks.size());
  std::vector<Index> firsts(chunks.size() + 1, size);
  chunks.for_each(runtime, [&](Index chunk, Index begin, Index end) {
    firsts[chunk] = begin;
    Offset edges = 0;
    for (Index k = begin; k < end; ++k) edges += graph.degree(band.members[k]);
    Array<Index>& neighbours = shares[chunk] = Array<Index>(edges + 1);
    edges = 0;
    for (Index k = begin; k < end; ++k) {
      graph.prefetch_after(band.members, k);
      int shores = 0;
      for (const Index u : graph.around(band.members[k])) {
        const int outside = (neighbours[edges] = numbers[u]) == none;
        edges += 1 - outside;
        shores |= outside << separator.sides[u];
      }
      band.graph.starts[k + 1] = edges;
      band.graph.weights[k] = graph.weights[band.members[k]];
      band.shores[k] = static_cast<std::uint8_t>(shores);
    }
    neighbours.resize(edges);
  });
  band.graph.neighbours = join_shares(runtime, std::move(shares), firsts, band.graph.starts);
}

}  // namespace

Band cut_band(Runtime& runtime, const Graph& graph, const Separator& separator, Index breadth, const Chunks& patches) {
  Band band;
  Array<Index> numbers = tabulate<Index>(runtime, graph.vertices(), [](Index) { return none; });
  const auto admit = [&](Index v, Index patch) {
    numbers[v] = count(band.members);
    band.members.push_back(v);
    band.patches.push_back(static_cast<std::uint8_t>(patch));
  };
  for (Index patch = 0; patch < patches.size(); ++patch) {
    for (Index k = patches.begin(patch); k < patches.begin(patch + 1); ++k) admit(separator.vertices[k], patch);
  }
  std::array<Index, 2> places = {breadth, breadth};
  const Offset total = separator.weights[left] + separator.weights[right];
  const auto spare = [&](Side side) {
    return std::max<Offset>(separator.weights[side] - 0.3 * total, separator.weights[side] / 8);
  };
  std::array<Offset, 2> room = {spare(left), spare(right)};
  for (Index k = 0; k < count(band.members) && places[left] + places[right] > 0; ++k) {
    graph.prefetch_after(band.members, k);
    const Side own = separator.sides[band.members[k]];
    if (own != middle && places[own] == 0) continue;
    for (const Index u : graph.around(band.members[k])) {
      if (numbers[u] != none) continue;
      const Side side = separator.sides[u];
      if (room[side] < graph.weights[u]) places[side] = 0;
      if (places[side] == 0) continue;
      --places[side];
      room[side] -= graph.weights[u];
      admit(u, band.patches[k]);
    }
  }
  list_edges(runtime, graph, separator, numbers, band);
  return band;
}

}  // namespace sluice::dissection
