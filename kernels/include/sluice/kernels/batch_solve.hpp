// The triangular solves with the fronts of batches. Large fronts go level by level. All the levels of small ones
// below them take a single launch, in which each front waits for its own children or parent.
#pragma once

#include <span>

#include "sluice/kernels/tile_kernels.hpp"

namespace sluice::kernels {

/// A factored front of a batch, as the triangular solves see it.
struct SolveFront {
  Offset factors;  ///< Within those of its level.
  Offset slot;     ///< The rows of work vectors that lie before its own, which are `order` rows, packed.
  Index order;
  Index pivots;       ///< Those eliminated.
  Index panel_width;  ///< Those and the ones that it delayed.
  Index first_pivot;
  Index first_child;
  Index children;
  Index parent;  ///< Its place among the `SolveFront`s, or -1.
  Index level;
};

struct SolveChild {
  Offset slot;
  Offset first_map;
  Index order;
  Index pivots;
  Index front;  ///< Its place among the `SolveFront`s.
};

/// How many threads a front needs: a warp, a thread block, or a block for every 32 rows. The first two are small.
enum class SolveClass : unsigned char { warp, block, grid };

SLUICE_ANYWHERE inline SolveClass solve_class(Index pivots, Index order) {
  if (order <= 96 && pivots <= 32) return SolveClass::warp;
  return pivots <= 128 && order <= 2048 && pivots * order <= 1 << 16 ? SolveClass::block : SolveClass::grid;
}

/// What all launches of one pass share.
template <class T>
struct SolvePass {
  Triangle triangle;
  Symmetry symmetry;  ///< With symmetric factors, going forward also divides by D.
  const SolveFront* fronts;
  const SolveChild* children;
  const Index* maps;
  T* work;
  Index columns;
  View<const T> b;  ///< This and the next are for going forward.
  Numbering numbering;
};

/// The small fronts of neighbouring levels, the deepest first. A thread block takes a crew of them: one of the class
/// `block`, or up to `crew_size` of the class `warp` from one level.
struct SmallFronts {
  static constexpr Index crew_size = 8;
  static constexpr Index most_levels = 64;

  Index begin = 0;
  Index end = 0;
  Index first_level = 0;
  Index levels = 0;
  Index first_crew = 0;
  Index crews = 0;
  Index largest_order = 0;
};

/// The fronts of one level that are large, or lie above a large one.
struct LargeFronts {
  Index begin = 0;
  Index end = 0;
  Index most_pivots = 0;
  Index largest_border = 0;

  SLUICE_ANYWHERE Index size() const { return end - begin; }
  SLUICE_ANYWHERE Offset mailbox_rows() const { return Offset{size()} * most_pivots; }
};

}  // namespace sluice::kernels
