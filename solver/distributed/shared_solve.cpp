// A triangular solve with a shared front. The factors stay where they are, and the vectors come to them.
//
// Until its turn, a pivot's row of the work vectors holds a partial sum on each rank. Then the ranks add these up, the
// one with the panel's diagonal block solves and tells all, and those with the rest of the panel apply that.
#include "distributed/collectives.hpp"
#include "distributed/rows.hpp"
#include "distributed/shared_front.hpp"

namespace sluice::distributed {
namespace {

using kernels::Triangle;

template <class T>
class SharedSolve {
  /// Some of the rank's rows in some columns of a tile.
  struct Patch {
    const Tile<T>* tile = nullptr;
    Index first_row = 0;
    Index end_row = 0;
    Index first_col = 0;  ///< In the tile.
    Index end_col = 0;
  };

 public:
  SharedSolve(const Rank<T>& rank, const LargeFront<T>& front, Triangle triangle, View<T> work)
      : rank_(rank), front_(front), panels_(front.layout.panels()), triangle_(triangle), work_(work) {}

  void run() {
    const bool forward = is_forward(triangle_);
    // The result of the forward solve is the right-hand side of the backward one. Only one rank may keep it as its sum.
    for (const Panel& panel : panels_) {
      if (forward || front_.factors(panel)) continue;
      for (Index j = 0; j < work_.cols; ++j) std::fill_n(work_.column(j) + panel.first_pivot, panel.found, T{});
    }
    if (triangle_ == Triangle::upper) apply_border();
    for (Index k = 0; k < count(panels_); ++k) step(forward ? k : count(panels_) - 1 - k);
    apply(postponed_);
    if (triangle_ == Triangle::upper_transposed) apply_border();
  }

  /// After the forward solve of L D L'. Each panel's rows are divided on the rank that keeps them.
  void divide(Symmetry symmetry) {
    std::vector<std::pair<View<T>, Data<T>>> results;
    for (Index s = 0; s < count(panels_); ++s) {
      if (!front_.factors(panels_[s]) || panels_[s].found == 0) continue;
      const View<T> own = work_.row_range(panels_[s].first_pivot, panels_[s].first_pivot + panels_[s].found);
      const Data<T> y = results.emplace_back(own, rank_.comm.runtime().adopt(rows_of(own))).second;
      rank_.submit({.name = "divide", .data = {read(square_of(s).data), read_write(y)}},
                   [=, d = square_of(s)](TaskContext& c, TileKernels<T>& kernels) {
                     kernels.divide({d.in(c), symmetry}, packed(c[y], own.rows, own.cols));
                   });
    }
    for (const auto& [own, y] : results) copy_rows(rank_.comm.await(y).data(), own);
  }

 private:
  void step(Index s) {
    const Panel& panel = panels_[s];
    if (panel.found == 0) return apply(std::exchange(postponed_, {}));
    const bool holds_panel = front_.col == panel.col;
    if (holds_panel && is_transposed(triangle_)) apply(begun_ == s ? rest_of_begun_ : beside_diagonal(s));

    runtime::Sequence& comm = rank_.comm;
    const View<T> own = work_.row_range(panel.first_pivot, panel.first_pivot + panel.found);
    const int solver = front_.layout.rank_of(panel);
    const Block<T> solution = rank_.parcel(own.rows, own.cols, solver);
    std::vector<T> total = reduce(comm, front_.layout.grid(), solver, rows_of(own), std::plus<T>());
    if (comm.rank() == solver) solve_diagonal(s, comm.runtime().adopt(std::move(total)), solution);
    comm.broadcast(solution.data, front_.layout.grid().ranks());
    is_transposed(triangle_) ? begin_next(s) : apply(std::exchange(postponed_, {}));

    copy_rows(comm.await(solution.data).data(), own);
    if (holds_panel && !is_transposed(triangle_)) apply_with_look_ahead(s);
  }

  /// The triangle's entries in the pivot columns of panel s, without the diagonal block.
  Patch beside_diagonal(Index s) const {
    const Tile<T>& tile = front_.tile_of(s);
    if (!is_lower(triangle_)) return {&tile, 0, tile.rows_above, 0, tile.eliminated};
    return {&tile, tile.rows_above + (front_.factors(panels_[s]) ? tile.eliminated : 0), tile.first_row + tile.top.rows,
            0, tile.eliminated};
  }

  /// Only the rows of the next panel's pivots are needed at once. The others wait until that panel is under way.
  void apply_with_look_ahead(Index s) {
    Patch now = postponed_ = beside_diagonal(s);
    if (is_forward(triangle_)) {
      now.end_row = postponed_.first_row = end_of_pivots(now, std::min(s + 1, count(panels_) - 1));
    } else {
      now.first_row = postponed_.end_row -= own_pivots(s - 1);
    }
    apply(now);
  }

  /// The look-ahead of a transposed solve. While panel s is under way, the next one takes the rows that are solved.
  void begin_next(Index s) {
    const bool forward = is_forward(triangle_);
    const Index next = forward ? s + 1 : s - 1;
    if (next < 0 || next == count(panels_) || panels_[next].col != front_.col) return;
    begun_ = next;
    Patch now = rest_of_begun_ = beside_diagonal(next);
    if (forward) {
      now.end_row = rest_of_begun_.first_row = now.end_row - own_pivots(s);
    } else {
      now.first_row = rest_of_begun_.end_row = end_of_pivots(now, s);
    }
    apply(now);
  }

  /// How many of panel s's pivots have their rows on this rank.
  Index own_pivots(Index s) const { return s >= 0 && panels_[s].row == front_.row ? panels_[s].found : 0; }

  /// The row of a patch below the diagonal from which on it has none of the pivots of the panels up to s.
  Index end_of_pivots(const Patch& patch, Index s) const {
    const std::span<const Index> rows = rows_in(patch);
    const Index end = panels_[s].first_pivot + panels_[s].found;
    const auto last = std::find_if(rows.rbegin(), rows.rend(), [&](Index position) { return position < end; });
    return patch.first_row + static_cast<Index>(rows.rend() - last);
  }

  /// The upper triangle's entries in the columns that were not eliminated.
  void apply_border() {
    for (const Tile<T>& tile : front_.tiles) apply({&tile, 0, front_.done_rows(), tile.eliminated, tile.top.cols});
  }

  /// Subtracts the patch times the rows that are solved from those that are still sums.
  void apply(const Patch& patch) {
    if (patch.first_row == patch.end_row || patch.first_col == patch.end_col) return;
    const Block<T> a = patch.tile->rows(patch.first_row, patch.end_row).col_range(patch.first_col, patch.end_col);
    const auto rows = rows_in(patch);
    const auto cols = std::span(front_.cols()).subspan(patch.tile->first_col + patch.first_col, a.cols);
    const bool transposed = is_transposed(triangle_);
    const Block<T> in = take(transposed ? rows : cols);
    const Block<T> out = take(transposed ? cols : rows);
    rank_.submit({.name = "apply tile", .data = {read(a.data), read(in.data), read_write(out.data)}},
                 [=](TaskContext& c, TileKernels<T>& kernels) {
                   transposed ? kernels.subtract_transposed_product(a.in(c), in.in(c), out.in(c))
                              : kernels.subtract_product(a.in(c), in.in(c), out.in(c));
                 });
    set_rows(work_, transposed ? cols : rows, rank_.comm.await(out.data).data());
  }

  std::span<const Index> rows_in(const Patch& patch) const {
    return front_.rows_of(*patch.tile)
        .subspan(patch.first_row - patch.tile->first_row, patch.end_row - patch.first_row);
  }

  Block<T> take(std::span<const Index> rows) const {
    return {rank_.comm.runtime().adopt(rows_of(work_, rows)), 0, count(rows), count(rows), work_.cols};
  }

  Block<T> square_of(Index s) const {
    const Panel& panel = panels_[s];
    return front_.tile_of(s).rows(panel.first_row, panel.first_row + panel.found).col_range(0, panel.found);
  }

  void solve_diagonal(Index s, const Data<T>& total, const Block<T>& solution) {
    const Block<T> square = square_of(s);
    const Data<T> mailbox =
        rank_.devices.create(rank_.gpu == none ? 0 : kernels::mailbox_size(Offset{solution.rows} * solution.cols));
    rank_.submit({.name = "solve diagonal",
                  .data = {read(square.data), read(total), write(solution.data), scratch(mailbox)},
                  .priority = 1},
                 [=, triangle = triangle_](TaskContext& c, TileKernels<T>& kernels) {
                   kernels.copy(packed(c[total], solution.rows, solution.cols), solution.in(c), nullptr);
                   kernels.solve_triangle(triangle, square.in(c), solution.in(c), c[mailbox]);
                 });
  }

  const Rank<T>& rank_;
  const LargeFront<T>& front_;
  const std::vector<Panel>& panels_;
  Triangle triangle_;
  View<T> work_;
  Patch postponed_;
  Index begun_ = none;  ///< The panel of the last `begin_next`.
  Patch rest_of_begun_;
};

}  // namespace

template <class T>
void solve_shared(const Rank<T>& rank, const LargeFront<T>& front, Triangle triangle, Symmetry symmetry,
                  const Block<T>& work) {
  rank.comm.await(work.data);  // unlike `acquire`, this keeps the messages moving
  const runtime::Acquired<T> held = runtime::acquire(work.data, runtime::Mode::read_write);
  SharedSolve<T> solve(rank, front, triangle, packed(held.data() + work.offset, work.rows, work.cols));
  solve.run();
  if (is_forward(triangle) && symmetry != Symmetry::general) solve.divide(symmetry);
}

#define SLUICE_INSTANTIATE(T) \
  template void solve_shared(const Rank<T>&, const LargeFront<T>&, Triangle, Symmetry, const Block<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
