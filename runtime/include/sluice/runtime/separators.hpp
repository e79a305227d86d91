// Cutting a graph that no rank holds whole into a part for each rank, and the separators between these.
#pragma once

#include <cstdint>
#include <span>

namespace sluice::runtime {

/// A rank's block of an undirected graph without loops. The blocks number the vertices in the order of the ranks.
struct GraphBlock {
  std::span<const std::int64_t> starts;  ///< One more than the block has vertices.
  std::span<const std::int32_t> neighbours;
};

/// All ranks, or a half of such a group. A vertex that belongs to a single rank lies in that rank's part. One that
/// belongs to a larger group lies in the separator between its halves. So of two neighbours' groups, one contains the
/// other.
struct RankGroup {
  int first = 0;
  int size = 1;

  /// The larger one, if they differ.
  RankGroup first_half() const { return {first, size - size / 2}; }
  RankGroup second_half() const { return {first + size - size / 2, size / 2}; }
  bool contains(RankGroup other) const { return first <= other.first && other.first + other.size <= first + size; }
  bool operator==(const RankGroup&) const = default;
};

}  // namespace sluice::runtime
