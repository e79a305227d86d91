// The factors stay where they are, and the vectors come to them. For each panel the ranks add up their sums for its
// pivots; the rank that has its diagonal block solves, and tells all; and those with the rest of the panel apply that.
#include "distributed/collectives.hpp"
#include "distributed/rows.hpp"
#include "distributed/shared_front.hpp"

namespace sluice::distributed {
namespace {

using kernels::Triangle;

template <class T>
class SharedSolve {
  /// Some of the rank's rows and columns.
  struct Patch {
    const SharedTile<T>* tile = nullptr;
    Index first_row = 0;
    Index end_row = 0;
    Index first_col = 0;  ///< In the tile.
    Index end_col = 0;
  };

 public:
  SharedSolve(const Site<T>& site, const SharedFactors<T>& front, Triangle triangle, View<T> sums, View<T> known)
      : site_(site),
        comm_(site.comm),
        front_(front),
        layout_(front.layout),
        triangle_(triangle),
        lower_(is_lower(triangle)),
        transposed_(is_transposed(triangle)),
        forward_(is_forward(triangle)),
        sums_(sums),
        known_(known) {}

  void run() {
    if (triangle_ == Triangle::upper) apply_border();
    const Index panels = count(layout_.panels());
    for (Index k = 0; k < panels; ++k) step(forward_ ? k : panels - 1 - k);
    apply(postponed_);
    if (triangle_ == Triangle::upper_transposed) apply_border();
  }

 private:
  void step(Index s) {
    const Panel& panel = layout_.panels()[s];
    if (panel.found == 0) return apply(std::exchange(postponed_, {}));
    const bool holds_panel = front_.col == panel.col;
    if (holds_panel && transposed_) apply(beside_diagonal(s));

    const std::span<const Index> equations = transposed_ ? layout_.pivot_cols(panel) : layout_.pivot_rows(panel);
    const std::span<const Index> unknowns = transposed_ ? layout_.pivot_rows(panel) : layout_.pivot_cols(panel);
    const int solver = layout_.rank_of(panel);
    const Block<T> solution = site_.parcel(panel.found, sums_.cols, solver);
    std::vector<T> total = reduce(comm_, layout_.grid(), solver, rows_of(sums_, equations), std::plus<T>());
    if (comm_.rank() == solver) solve_diagonal(s, site_.runtime().adopt(std::move(total)), solution);
    comm_.broadcast(solution.data, layout_.grid().ranks());
    apply(std::exchange(postponed_, {}));

    const runtime::Acquired<T> values = comm_.await(solution.data);
    set_rows(known_, unknowns, values.data());
    // The result of the forward solve is the right-hand side of the backward one, and one rank has all of it.
    set_rows(sums_, equations, comm_.rank() == solver ? values.data() : std::vector<T>(values.size()).data());
    if (holds_panel && !transposed_) apply_with_look_ahead(s);
  }

  Patch beside_diagonal(Index s) const {
    const Panel& panel = layout_.panels()[s];
    const SharedTile<T>& tile = front_.tile_of(s);
    const Index above = front_.rows_above[s];
    if (!lower_) return {&tile, 0, above, 0, panel.found};
    return {&tile, above + (front_.row == panel.row ? panel.found : 0), tile.top.rows, 0, panel.found};
  }

  /// Only the rows of the next panel's pivots are needed at once. The others wait until that panel is under way.
  void apply_with_look_ahead(Index s) {
    const Index next = forward_ ? s + 1 : s - 1;
    const bool has_next = next >= 0 && next < count(layout_.panels()) && layout_.panels()[next].row == front_.row;
    const Index needed = has_next ? layout_.panels()[next].found : 0;
    Patch now = postponed_ = beside_diagonal(s);
    if (forward_) {
      now.end_row = postponed_.first_row += needed;
    } else {
      now.first_row = postponed_.end_row -= needed;
    }
    apply(now);
  }

  /// The rows of U in the columns that were not eliminated.
  void apply_border() {
    for (const SharedTile<T>& tile : front_.tiles) {
      apply({&tile, 0, layout_.done_rows(front_.row), tile.eliminated, tile.top.cols});
    }
  }

  /// Subtracts the patch times what is known from the sums.
  void apply(const Patch& patch) {
    if (patch.first_row == patch.end_row || patch.first_col == patch.end_col) return;
    const Block<T> a = patch.tile->top.block(patch.first_row, patch.first_col, patch.end_row - patch.first_row,
                                             patch.end_col - patch.first_col);
    const auto rows = std::span(layout_.rows().positions[front_.row]).subspan(patch.first_row, a.rows);
    const auto cols =
        std::span(layout_.cols().positions[front_.col]).subspan(patch.tile->first_col + patch.first_col, a.cols);
    const Block<T> in = take(known_, transposed_ ? rows : cols);
    const Block<T> out = take(sums_, transposed_ ? cols : rows);
    site_.submit({.name = "apply tile", .data = {read(a.data), read(in.data), read_write(out.data)}},
                 [=, transposed = transposed_](TaskContext& c, TileKernels<T>& kernels) {
                   transposed ? kernels.subtract_transposed_product(a.in(c), in.in(c), out.in(c))
                              : kernels.subtract_product(a.in(c), in.in(c), out.in(c));
                 });
    set_rows(sums_, transposed_ ? cols : rows, comm_.await(out.data).data());
  }

  Block<T> take(View<T> vectors, std::span<const Index> rows) const {
    return {site_.runtime().adopt(rows_of(vectors, rows)), 0, count(rows), count(rows), vectors.cols};
  }

  void solve_diagonal(Index s, const Data<T>& total, const Block<T>& solution) {
    const Panel& panel = layout_.panels()[s];
    const Block<T> lu = front_.tile_of(s).top.block(panel.first_row, 0, panel.found, panel.found);
    const Data<T> mailbox = site_.devices.create(site_.gpu == none ? 0 : Offset{solution.rows} * solution.cols);
    site_.submit({.name = "solve diagonal",
                  .data = {read(lu.data), read(total), write(solution.data), scratch(mailbox)},
                  .priority = 1},
                 [=, triangle = triangle_](TaskContext& c, TileKernels<T>& kernels) {
                   kernels.copy(packed(c[total], solution.rows, solution.cols), solution.in(c), nullptr);
                   kernels.solve_triangle(triangle, lu.in(c), solution.in(c), c[mailbox]);
                 });
  }

  const Site<T>& site_;
  runtime::Communicator& comm_;
  const SharedFactors<T>& front_;
  const Layout& layout_;
  Triangle triangle_;
  bool lower_;
  bool transposed_;
  bool forward_;
  View<T> sums_;
  View<T> known_;
  Patch postponed_;
};

}  // namespace

template <class T>
void solve_shared(const Site<T>& site, const SharedFactors<T>& front, Triangle triangle, View<T> sums, View<T> known) {
  SharedSolve<T>(site, front, triangle, sums, known).run();
}

template <class T>
std::vector<T> pivots_of(const Site<T>& site, const SharedFactors<T>& front) {
  std::vector<T> pivots;
  for (Index s = 0; s < count(front.layout.panels()); ++s) {
    const Panel& panel = front.layout.panels()[s];
    if (front.layout.rank_of(panel) != site.comm.rank() || panel.found == 0) continue;
    Block<T> diagonal = front.tile_of(s).top.block(panel.first_row, 0, 1, panel.found);
    ++diagonal.stride;
    const Block<T> copy = site.parcel(1, panel.found, site.comm.rank());
    site.submit({.name = "copy pivots", .data = {read(diagonal.data), write(copy.data)}},
                [=](TaskContext& c, TileKernels<T>& kernels) { kernels.copy(diagonal.in(c), copy.in(c), nullptr); });
    const runtime::Acquired<T> values = site.comm.await(copy.data);
    append(pivots, values);
  }
  return pivots;
}

#define SLUICE_INSTANTIATE(T)                                                                      \
  template void solve_shared(const Site<T>&, const SharedFactors<T>&, Triangle, View<T>, View<T>); \
  template std::vector<T> pivots_of(const Site<T>&, const SharedFactors<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
