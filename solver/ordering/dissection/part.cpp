#include "ordering/dissection/part.hpp"

namespace sluice::dissection {
namespace {

/// A number of vertices and of edge ends on each side.
struct Extent {
  std::array<Index, 3> vertices = {};
  std::array<Offset, 3> edges = {};
};

/// For each chunk what comes before it, and last the total.
std::vector<Extent> measure(Runtime& runtime, const Chunks& chunks, const Graph& graph, const Separator& separator) {
  std::vector<Extent> extents(chunks.size() + 1);
  chunks.for_each(runtime, [&](Index chunk, Index begin, Index end) {
    Extent extent;
    for (Index v = begin, run = begin; v < end; run = v) {
      const Side side = separator.sides[run];
      while (v < end && separator.sides[v] == side) ++v;
      extent.vertices[side] += v - run;
      extent.edges[side] += graph.starts[v] - graph.starts[run];
    }
    extents[chunk + 1] = extent;
  });
  std::vector<Index> ends(chunks.size());
  for (Index chunk = 0; chunk < chunks.size(); ++chunk) ends[chunk] = chunks.begin(chunk + 1);
  for (const Index v : separator.vertices) {
    for (const Index u : graph.around(v)) {
      const auto chunk = std::upper_bound(ends.begin(), ends.end(), u) - ends.begin();
      --extents[chunk + 1].edges[separator.sides[u]];
    }
  }
  for (Index chunk = 0; chunk < chunks.size(); ++chunk) {
    for (const Side side : {left, right}) {
      extents[chunk + 1].vertices[side] += extents[chunk].vertices[side];
      extents[chunk + 1].edges[side] += extents[chunk].edges[side];
    }
  }
  return extents;
}

/// Without those that have no number.
std::array<Index, 2> renumbered(std::array<Index, 2> covers, const Array<Index>& numbers) {
  for (Index& cover : covers) cover = cover == none ? none : numbers[cover];
  return covers[0] == none ? std::array{covers[1], none} : covers;
}

}  // namespace

std::array<Part, 2> split(Runtime& runtime, const Graph& graph, const Part& part, const Separator& separator,
                          Index leaf_size) {
  const Landmarks& landmarks = part.landmarks;
  const Chunks chunks(graph.vertices(), work(graph));
  const std::vector<Extent> before = measure(runtime, chunks, graph, separator);
  std::array<Part, 2> halves;
  std::array<bool, 3> copied = {};
  for (const Side side : {left, right}) {
    const Index vertices = before.back().vertices[side];
    Part& half = halves[side];
    half.originals.resize(vertices);
    copied[side] = vertices > leaf_size;
    if (!copied[side]) continue;
    half.graph.starts.resize(vertices + 1);
    half.graph.neighbours.resize(before.back().edges[side]);
    half.graph.weights.resize(vertices);
    half.landmarks.size = landmarks.size;
    if (landmarks.size > 0) half.landmarks.distances.resize(vertices);
    if (!part.covers.empty()) half.covers.resize(vertices);
  }

  Array<Index> numbers(graph.vertices());
  chunks.for_each(runtime, [&](Index chunk, Index begin, Index end) {
    std::array<Index, 3> next = before[chunk].vertices;
    for (Index v = begin; v < end; ++v) {
      const Side side = separator.sides[v];
      numbers[v] = side == middle ? none : next[side]++;
      if (side != middle) halves[side].originals[numbers[v]] = part.originals[v];
    }
  });
  chunks.for_each(runtime, [&](Index chunk, Index begin, Index end) {
    std::array<Offset, 3> next = before[chunk].edges;
    for (Index v = begin; v < end; ++v) {
      const Side side = separator.sides[v];
      if (!copied[side]) continue;
      Part& half = halves[side];
      Offset edge = next[side];
      for (const Index u : graph.around(v)) {
        if (numbers[u] != none) half.graph.neighbours[edge++] = numbers[u];
      }
      half.graph.starts[numbers[v] + 1] = next[side] = edge;
      half.graph.weights[numbers[v]] = graph.weights[v];
      if (landmarks.size > 0) half.landmarks.distances[numbers[v]] = landmarks.distances[v];
      if (!part.covers.empty()) half.covers[numbers[v]] = renumbered(part.covers[v], numbers);
    }
  });
  return halves;
}

}  // namespace sluice::dissection
