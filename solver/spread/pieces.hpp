// The top of a dissection, and the way of each row from its block to the ranks that will eliminate it.
#pragma once

#include "distributed/equations.hpp"
#include "distributed/row_blocks.hpp"

namespace sluice::spread {

using runtime::RankGroup;

/// The part of one rank, or the separator of a larger group, which becomes one shared front.
struct Piece {
  RankGroup group;
  Index size = 0;
  Index parent = none;

  bool is_part() const { return group.size == 1; }
  bool is_held_by(int rank) const { return group.contains({rank}); }
};

/// What is known of an unknown, once the graph is cut.
struct Seat {
  Index piece;
  distributed::Home home;  ///< The first rank of the piece's group.
  std::int16_t row_exponent;
  std::int16_t col_exponent;
};

/// An entry in a column of a separator, whose row the separator's home does not hold.
struct Stray {
  Index row;
  Index place;  ///< In the row.
  Index col;
};

/// What a rank has once the rows have moved.
struct Delivery {
  std::vector<Piece> pieces;  ///< All that are not empty, in postorder.
  Array<Seat> seats;          ///< Of the unknowns in the rank's block.
  Array<Index> names;         ///< Those in the pieces that it holds, ascending.
  SparseRows rows;            ///< Their whole rows.
  Array<Stray> strays;        ///< By row and place.
};

/// All ranks call it, in a run of the communicator. The groups and the scaling are those of the rank's block.
Delivery deliver_rows(runtime::Communicator& comm, const distributed::RowBlocks& blocks,
                      std::span<const RankGroup> groups, const Scaling& scaling);

}  // namespace sluice::spread
