#pragma once

#include "ordering/dissection/separator.hpp"

namespace sluice::dissection {

/// The vertices around a separator, numbered from 0.
struct Band {
  std::vector<Index> members;
  Graph graph;
  /// For each member, bit `left` says that it lies next to the rest of the left, and bit `right` likewise.
  Array<std::uint8_t> shores;
  /// For each member, the patch of the separator that is nearest to it.
  std::vector<std::uint8_t> patches;

  bool is_ashore(Index member, Side side) const { return (shores[member] >> side & 1) != 0; }
};

/// Takes up to `breadth` vertices from each side, the nearest first. `patches` cuts the list of the middle.
Band cut_band(Runtime& runtime, const Graph& graph, const Separator& separator, Index breadth, const Chunks& patches);

}  // namespace sluice::dissection
