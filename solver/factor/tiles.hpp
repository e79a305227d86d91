#pragma once

#include "factor/factor_run.hpp"

namespace sluice {

/// Neighbouring columns of a large front.
///
/// A tile of fully summed columns is one block, which ends up as factors. A tile of border columns is two: `top`, the
/// fully summed rows, becomes a part of U, and `bottom` goes to the parent and is dropped once that has it.
template <class T>
struct Tile {
  Index first_col;
  int gpu;
  Block<T> top;
  Block<T> bottom;
  Index eliminated = 0;  ///< Its first columns; the others, if it has had its turn, are delayed.

  Index width() const { return top.cols; }
};

/// The tiles of a front that has grown to `pivots` fully summed columns. They take over those of the
/// `earlier` handles that have the right size; the others have no storage yet.
template <class T>
std::vector<Tile<T>> make_tiles(const FactorInputs<T>& inputs, const Part& part, Index pivots, Index border,
                                std::span<const Data<T>> earlier);

/// Submits a task for each tile that sums the matrix's entries and the children's contributions into it.
template <class T>
void assemble_tiles(FactorRun<T>& run, Index part, kernels::Growth growth, const std::vector<Tile<T>>& tiles);

}  // namespace sluice
