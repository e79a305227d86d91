// Each round eliminates light vertices that do not touch each other, and writes the graph that is left.
#include "ordering/dissection/peel.hpp"

#include <numeric>

#include "ordering/dissection/separator.hpp"

namespace sluice::dissection {
namespace {

/// A round must remove this share of the vertices to be worth its time.
constexpr double least_share = 0.12;

/// Whether a vertex has few neighbours, which are not much heavier than itself.
bool is_light(const Graph& graph, Index v, Index most_neighbours) {
  if (graph.degree(v) > most_neighbours) return false;
  Offset around = 0;
  for (const Index u : graph.around(v)) around += graph.weights[u];
  return around <= 2 * Offset{most_neighbours} * graph.weights[v];
}

class Round {
 public:
  Round(Runtime& runtime, const Graph& graph, Index most_neighbours)
      : runtime_(runtime),
        graph_(graph),
        most_neighbours_(most_neighbours),
        chunks_(graph.vertices(), 2 * work(graph)),
        numbers_(graph.vertices()),
        kept_before_(chunks_.size() + 1, 0),
        room_(chunks_.size()) {
    chunks_.for_each(runtime, [&](Index chunk, Index begin, Index end) { choose(chunk, begin, end); });
    std::partial_sum(kept_before_.begin(), kept_before_.end(), kept_before_.begin());
  }

  Index eliminated() const { return graph_.vertices() - kept_before_.back(); }

  /// `originals` is empty in the first round.
  Peeled finish(const Array<Index>& originals, std::span<Index> order) {
    const Index kept = kept_before_.back();
    Peeled rest{{Array<Offset>(kept + 1), {}, Array<Index>(kept)}, Array<Index>(kept)};
    chunks_.for_each(runtime_, [&](Index chunk, Index begin, Index end) {
      for (Index v = begin, next = kept_before_[chunk]; v < end; ++v) {
        const Index original = originals.empty() ? v : originals[v];
        if (numbers_[v] == none) {
          order[v - next] = original;
          continue;
        }
        rest.originals[next] = original;
        rest.graph.weights[next] = graph_.weights[v];
        numbers_[v] = next++;
      }
    });
    std::vector<Array<Index>> shares(chunks_.size());
    chunks_.for_each(runtime_, [&](Index chunk, Index begin, Index end) {
      shares[chunk] = list_edges(begin, end, room_[chunk], rest.graph.starts);
    });
    rest.graph.neighbours = join_shares(runtime_, std::move(shares), kept_before_, rest.graph.starts);
    return rest;
  }

 private:
  /// Marks the vertices to eliminate with `none`. One waits for a neighbour of lower degree, and also for an earlier
  /// one of the same degree, unless that is known to stay.
  void choose(Index chunk, Index begin, Index end) {
    Index kept = 0;
    Offset room = 0;
    for (Index v = begin; v < end; ++v) {
      const Index degree = graph_.degree(v);
      const auto goes_first = [&](Index u) {
        if (begin <= u && u < v && numbers_[u] == none) return true;
        const Index other = graph_.degree(u);
        return other < degree || (other == degree && u < begin);
      };
      const bool stays = !is_light(graph_, v, most_neighbours_) || std::ranges::any_of(graph_.around(v), goes_first);
      numbers_[v] = stays ? 0 : none;
      kept += stays;
      room += stays ? degree : 0;
    }
    kept_before_[chunk + 1] = kept;
    room_[chunk] = (most_neighbours_ - 1) * room;
  }

  /// The neighbours of a chunk's remaining vertices. Their starts count from the chunk's first edge.
  Array<Index> list_edges(Index begin, Index end, Offset room, Array<Offset>& starts) const {
    Array<Index> edges(room + 1);
    Array<std::uint8_t> listed(kept_before_.back(), 0);
    Offset size = 0;
    const auto add = [&](Index number) {
      edges[size] = number;
      size += std::exchange(listed[number], 1) == 0;
    };
    for (Index v = begin; v < end; ++v) {
      if (numbers_[v] == none) continue;
      const Offset first = size;
      listed[numbers_[v]] = 1;
      for (const Index u : graph_.around(v)) {
        if (numbers_[u] != none) {
          add(numbers_[u]);
        } else {
          for (const Index beyond : graph_.around(u)) add(numbers_[beyond]);
        }
      }
      listed[numbers_[v]] = 0;
      for (Offset edge = first; edge < size; ++edge) listed[edges[edge]] = 0;
      starts[numbers_[v] + 1] = size;
    }
    edges.resize(size);
    return edges;
  }

  Runtime& runtime_;
  const Graph& graph_;
  Index most_neighbours_;
  Chunks chunks_;
  Array<Index> numbers_;            ///< In the graph that is left.
  std::vector<Index> kept_before_;  ///< For each chunk.
  std::vector<Offset> room_;        ///< For each chunk, a bound on its edge ends afterwards.
};

}  // namespace

std::optional<Peeled> peel(Runtime& runtime, const Graph& graph, std::span<Index> order) {
  std::optional<Peeled> rest;
  const Array<Index> no_originals;
  while (true) {
    const Graph& present = rest ? rest->graph : graph;
    Round round(runtime, present, rest ? 4 : 3);  // A square grid is better cut as it is.
    if (round.eliminated() <= least_share * present.vertices()) return rest;
    rest = round.finish(rest ? rest->originals : no_originals, order.last(present.vertices()));
  }
}

}  // namespace sluice::dissection
