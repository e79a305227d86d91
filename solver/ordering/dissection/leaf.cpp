#include "ordering/dissection/leaf.hpp"

#include <bit>
#include <numeric>

#include "ordering/minimum_degree.hpp"

namespace sluice::dissection {
namespace {

/// Numbers vertices of the whole graph from 0, as they come.
class Halo {
 public:
  explicit Halo(Offset most)
      : bits_(std::bit_width(static_cast<std::uint64_t>(most)) + 1), slots_(1LL << bits_, none) {}

  Index number_of(Index v) {
    std::size_t slot = v * 0x9e3779b97f4a7c15U >> (64 - bits_);
    while (slots_[slot] != none && members_[slots_[slot]] != v) slot = (slot + 1) & (slots_.size() - 1);
    if (slots_[slot] == none) {
      slots_[slot] = count(members_);
      members_.push_back(v);
    }
    return slots_[slot];
  }

  const std::vector<Index>& members() const { return members_; }

 private:
  int bits_;
  Array<Index> slots_;
  std::vector<Index> members_;
};

/// An edge from a leaf to its halo.
struct Spoke {
  Index outer;
  Index inner;
  Offset edge;  ///< Its place among the neighbours of the inner end.
};

}  // namespace

Graph graph_with_halo(const Graph& whole, std::span<const Index> leaf, std::span<Index> numbers) {
  Offset edges = 0;
  for (Index v = 0; v < count(leaf); ++v) {
    whole.prefetch_after(leaf, v);
    numbers[leaf[v]] = v;
    edges += whole.degree(leaf[v]);
  }
  Graph graph;
  graph.starts.reserve(3 * leaf.size() + 1);
  graph.weights.reserve(3 * leaf.size());
  graph.neighbours.resize(3 * edges);  // Leaves room for the halo's lists, and for most of the elements.
  Array<Spoke> spokes(edges + 1);
  Offset edge = 0, spoke_count = 0;
  for (Index v = 0; v < count(leaf); ++v) {
    for (const Index u : whole.around(leaf[v])) {
      spokes[spoke_count] = {u, v, edge};
      spoke_count += (graph.neighbours[edge++] = numbers[u]) == none;
    }
    graph.starts.push_back(edge);
    graph.weights.push_back(whole.weights[leaf[v]]);
  }
  spokes.resize(spoke_count);

  Halo halo(spoke_count);
  for (Spoke& spoke : spokes) spoke.outer = graph.neighbours[spoke.edge] = count(leaf) + halo.number_of(spoke.outer);
  for (const Index v : halo.members()) graph.weights.push_back(whole.weights[v]);
  graph.starts.resize(graph.weights.size() + 1, 0);
  const auto ends = graph.starts.begin() + 1;  // first the lengths of the halo's lists, then how far they are filled
  for (const Spoke& spoke : spokes) ++ends[spoke.outer];
  std::exclusive_scan(ends + count(leaf), graph.starts.end(), ends + count(leaf), edges);
  for (const Spoke& spoke : spokes) graph.neighbours[ends[spoke.outer]++] = spoke.inner;
  return graph;
}

void order_leaf(const Graph& whole, std::span<const Index> leaf, std::span<Index> numbers, std::span<Index> order,
                bool shallow) {
  order_with_halo(graph_with_halo(whole, leaf, numbers), order, shallow);
  for (Index& v : order) v = leaf[v];
}

}  // namespace sluice::dissection
