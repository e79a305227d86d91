// Makes a rank's `RankPlan` from the rows that have been delivered to it.
#pragma once

#include "spread/pieces.hpp"
#include "symbolic/analysis.hpp"

namespace sluice::spread {

/// All ranks make it and call each member once, in their order, in a run of the communicator. It speaks of unknowns by
/// their numbers in the rank's `Equations`.
class RankPlanner {
 public:
  /// `firsts` has the first row of each rank's block.
  RankPlanner(runtime::Communicator& comm, std::span<const Index> firsts, Delivery delivery);

  /// Orders the rank's part, and finds the borders above it. Returns the work of all ranks, as that of LU.
  Workload order(const Options& options, Machine machine, bool complex);
  distributed::RankPlan plan(const distributed::Cluster& cluster, Symmetry symmetry) &&;

 private:
  bool holds(Index piece) const { return piece != none && pieces_[piece].is_held_by(comm_.rank()); }
  /// Whether the rank holds the piece, or it is a stump of one that it holds.
  bool knows(Index piece) const { return holds(piece) || holds(pieces_[piece].parent); }
  /// The rank's own part, or `none` if that is empty.
  Index own_part() const;

  void name_unknowns(const Array<Index>& names, const Array<Seat>& seats, Array<Index>& numbers);
  void order_part(const Options& options, Machine machine, bool complex);
  void find_borders();
  AssemblyTree fronts_of_part(const distributed::Cluster& cluster);
  Array<Index> ghosts_below(Index stump) const;

  runtime::Communicator& comm_;
  runtime::Runtime& rt_;
  const std::vector<Piece> pieces_;
  distributed::Equations equations_;
  Array<Index> piece_of_;              ///< For each unknown.
  std::vector<Array<Index>> members_;  ///< For each piece, those of its unknowns that the rank has.
  std::vector<Array<Index>> borders_;  ///< For each piece that it knows, ascending.
  Elimination part_;
};

}  // namespace sluice::spread
