#include "ordering/dissection/band.hpp"

namespace sluice::dissection {

Band cut_band(const Graph& graph, const Separator& separator, Index breadth, const Chunks& patches) {
  Band band;
  Array<Index> numbers(graph.vertices(), none);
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
  for (Index k = 0; k < count(band.members); ++k) {
    graph.prefetch_after(band.members, k);
    const Index v = band.members[k];
    std::uint8_t shores = 0;
    for (const Index u : graph.around(v)) {
      if (numbers[u] == none) {
        const Side side = separator.sides[u];
        if (places[side] == 0 || room[side] < graph.weights[u]) {
          places[side] = 0;
          shores |= 1 << side;
          continue;
        }
        --places[side];
        room[side] -= graph.weights[u];
        admit(u, band.patches[k]);
      }
      band.graph.neighbours.push_back(numbers[u]);
    }
    band.graph.starts.push_back(std::ssize(band.graph.neighbours));
    band.graph.weights.push_back(graph.weights[v]);
    band.shores.push_back(shores);
  }
  return band;
}

}  // namespace sluice::dissection
