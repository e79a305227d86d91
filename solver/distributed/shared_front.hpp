// One rank's part of a shared front, from its assembly to the solves with it. All ranks of the grid make each call.
#pragma once

#include "distributed/assignment.hpp"
#include "distributed/layout.hpp"
#include "factor/factor_run.hpp"
#include "sluice/runtime/communicator.hpp"

namespace sluice::distributed {

/// Where a rank works.
template <class T>
struct Site {
  runtime::Communicator& comm;
  Devices<T>& devices;
  int gpu;  ///< `none` for the CPU.

  runtime::Runtime& runtime() const { return comm.runtime(); }
  runtime::Place place() const { return place_of(gpu); }

  /// Packed columns, in a handle that will travel from `owner`.
  Block<T> parcel(Index rows, Index cols, int owner) const {
    return {devices.create(Offset{rows} * cols, {.pinned = gpu != none, .owner = owner}), 0, rows, rows, cols};
  }

  /// Submits `body(context, kernels)` on the rank's device. The body must own what it uses.
  template <class Body>
  void submit(Task task, Body body) const {
    task.place = place();
    comm.submit(devices.with_body(std::move(task), std::move(body)));
  }
};

/// Neighbouring columns of a rank's part. A panel is all `top`; in the border, `top` has the fully summed rows.
template <class T>
struct SharedTile {
  Index first_col;  ///< In the rank's line.
  Index panel;      ///< Its number; the border's tiles go on counting.
  Block<T> top;
  Block<T> bottom;
  Index eliminated = 0;

  Index open_cols() const { return top.cols - eliminated; }
};

template <class T>
struct SharedFactors {
  Layout layout;
  int row;  ///< The rank's place in the grid.
  int col;
  std::vector<SharedTile<T>> tiles{};
  std::vector<Index> rows_above{};  ///< For each panel, the rank's rows that were pivot rows before its turn.

  /// Of a panel in the rank's column of the grid.
  const SharedTile<T>& tile_of(Index panel) const { return tiles[panel / layout.grid().cols]; }
};

/// What a rank holds of a child's Schur complement: all that lies in some of its rows and columns.
template <class T>
struct Leftover {
  std::vector<Index> rows;
  std::vector<Index> cols;
  Contribution<T> pieces;  ///< They count among `rows` and `cols`.
};

/// Submits the tasks and messages that sum the front. The leftovers' rows and columns are positions in it.
template <class T>
SharedFactors<T> assemble_shared(const Site<T>& site, const Sharing& sharing, Layout layout, const Data<T>& values,
                                 std::span<const Entry> entries, kernels::Growth growth,
                                 std::vector<Leftover<T>> leftovers);

/// Returns once the pivots are known; the last updates may still be under way. The leftover counts the rows and
/// columns of the Schur complement in their final order. `after_panel` is told the rank's flops in each step.
template <class T>
Leftover<T> factor_shared(const Site<T>& site, SharedFactors<T>& front, Real<T> threshold,
                          const std::function<void(double)>& after_panel);

/// A triangular solve with the front. Both arrays have a row for each of its positions: `sums` for its equations, and
/// `known` for its unknowns. What the ranks have in `sums` adds up to the right-hand side, and all have the same in
/// `known`. A forward solve leaves `sums` ready for the parent and for the backward one, which takes the border of
/// `known` and fills in the rest.
template <class T>
void solve_shared(const Site<T>& site, const SharedFactors<T>& front, kernels::Triangle triangle, View<T> sums,
                  View<T> known);

/// The pivots that lie on this rank.
template <class T>
std::vector<T> pivots_of(const Site<T>& site, const SharedFactors<T>& front);

}  // namespace sluice::distributed
