// The triangular solves with a whole tree of fronts, in one launch for each pass.
//
// A warp takes a job: up to 32 rows of one front. It waits only for the numbers that it needs, which earlier jobs
// leave in the rows of one array of work vectors. So the fronts of all levels and sizes overlap.
#pragma once

#include "sluice/kernels/tile_kernels.hpp"

namespace sluice::kernels {

/// The columns of a front's factors from `begin` to `end`, which are all pivots or all border. Entry (i, j) of the
/// front is element origin + i + j * stride of the array numbered `storage`.
struct SolveStrip {
  Offset origin;
  Index storage;
  Index stride;
  Index begin;
  Index end;
};

struct SolveFront {
  Index pivots;
  Index order;
  Index first_pivot;    ///< In the order of elimination.
  Index first_unknown;  ///< The same, counted among the fronts of the solve.
  Index first_strip;
  Index last_strip;
  Index first_link;
  Index first_inbox;  ///< In `inbox_starts`; negative for a leaf.
};

/// The rows of a front from `begin` to `end`. The triangle of their own pivots lies in `strip`.
struct SolveJob {
  static constexpr Index most_rows = 32;

  Index front;
  Index strip;
  Index begin;
  Index end;
};

/// The work vectors have a row for each unknown of the forward pass, then one for each of the backward pass, and then
/// the inboxes. A row is zero until its number has arrived.
template <class T>
struct SolvePass {
  Triangle triangle;
  Symmetry symmetry;  ///< With symmetric factors, going backward first divides by D.
  const SolveFront* fronts;
  const SolveStrip* strips;
  const SolveJob* jobs;  ///< Each comes after all that it waits for.
  Index job_count;
  /// A row of `work` for each row of each border: where it goes in the forward pass, or comes from in the backward one.
  const Index* links;
  /// Going forward, row i of a front sums the rows of `work` from inbox_starts[i] to inbox_starts[i + 1].
  const Index* inbox_starts;
  View<T> work;
  Index unknowns;
  View<T> vectors;  ///< b for the forward pass, and x for `store_solution`.
  Numbering numbering;
};

/// The border of a root whose parent is solved elsewhere. It lies in the work vectors from `first_row` on, and in the
/// last rows of the root's own vectors, which are packed and follow `slot` rows of others.
struct SolveOutlet {
  Offset slot;
  Index order;
  Index border;
  Index first_row;
};

}  // namespace sluice::kernels
