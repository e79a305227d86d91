// L and U as a multifrontal factorization leaves them, part by part. Sizes are those of the settled tree.
#pragma once

#include <variant>
#include <vector>

#include "core/array.hpp"
#include "factor/devices.hpp"
#include "sluice/kernels/sweep.hpp"

namespace sluice {

/// A column-major block within the data of a handle.
template <class T>
struct Block {
  Data<T> data;
  Offset offset = 0;
  Offset stride = 0;
  Index rows = 0;
  Index cols = 0;

  View<T> in(const TaskContext& context) const { return {context[data] + offset, rows, cols, stride}; }
  Block block(Index i, Index j, Index height, Index width) const {
    return {data, offset + i + j * stride, stride, height, width};
  }
  bool empty() const { return rows == 0 || cols == 0; }
};

template <class T>
struct SubtreeFactors {
  std::vector<runtime::Buffer<T>> chunks;  ///< The first is what the tree forecasts. Delayed pivots add more.
  Array<kernels::cpu::SweptFront<T>> fronts;
  Index largest_order = 0;
};

/// The fronts at one depth of a forest.
template <class T>
struct Batch {
  std::vector<Index> members;  ///< The fronts' numbers in the tree, in the order of `fronts`.
  Array<kernels::BatchFront> fronts;
  Array<kernels::BatchChild> children;
  Data<const kernels::BatchFront> fronts_handle;
  Data<const kernels::BatchChild> children_handle;
  Offset contribution_entries = 0;
  Data<T> factors;
};

template <class T>
struct ForestFactors {
  std::vector<Batch<T>> batches;  ///< The deepest first. A front's children are in the batch before its own.
  Array<Index> positions;         ///< Of each front in its batch, counted from the part's first front.
  bool follows_tree = false;      ///< The batches are laid out for no delayed pivot, and can be run again as they are.
};

/// Neighbouring columns of a tiled front's factors.
template <class T>
struct Strip {
  Block<T> block;  ///< All rows for pivot columns, and the pivot rows for the others.
  Index first_col;
  int gpu;
};

template <class T>
struct TiledFactors {
  std::vector<Strip<T>> pivot_strips;
  std::vector<Strip<T>> border_strips;
  std::vector<Data<T>> tiles;  ///< What the strips lie in, for a refactorization to use again.
};

template <class T>
using Factors = std::vector<std::variant<std::monostate, SubtreeFactors<T>, ForestFactors<T>, TiledFactors<T>>>;

}  // namespace sluice
