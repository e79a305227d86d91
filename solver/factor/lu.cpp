// LU with threshold pivoting, as a form. L has a unit diagonal, and shares the square of the pivots with U.
#include <algorithm>
#include <numeric>

#include "factor/owners.hpp"
#include "factor/view.hpp"

namespace sluice {
namespace {

namespace cpu = kernels::cpu;
using kernels::FrontView;
using kernels::PivotRecord;
using kernels::Triangle;

/// The quick way for a front that fits the cache. Returns false if a pivot on the diagonal will not do.
template <class T>
bool try_diagonal(const SmallFront<T>& small, const FrontView<T>& front, Real<T> threshold) {
  const View<T> whole = packed(small.scratch, cpu::padded_order<T>(front.order()), front.order());
  std::fill_n(whole.data, whole.rows * whole.cols, T{});
  for (const Entry& entry : small.entries) whole(entry.row, entry.col) = small.value_of(entry);
  for (const kernels::Addend<T>& a : small.addends) cpu::extend_add(a.block, a.row_map, a.col_map, 0, whole, 0);
  return cpu::factor_on_diagonal(whole.data, threshold, front);
}

/// The general way. No row or column of the border is ever swapped, so the contribution block can be assembled after
/// the product has been written to it, which saves filling it with zeros.
template <class T>
void search_pivots(const SmallFront<T>& small, const FrontView<T>& front, Real<T> threshold,
                   PivotRecord<Index> record) {
  const auto add_entries = [&](bool in_border) {  // Only a settled tree has any there.
    for (const Entry& entry : small.entries) {
      if ((std::min(entry.row, entry.col) >= small.growth.own) != in_border) continue;
      front(small.growth(entry.row), small.growth(entry.col)) += small.value_of(entry);
    }
  };
  const FrontView<T> summed{front.panel, front.upper, nullptr, front.pivots, front.border};
  std::fill_n(front.panel, factor_entries(front.pivots, front.border), T{});
  add_entries(false);
  for (const kernels::Addend<T>& a : small.addends) cpu::extend_add(a.block, a.row_map, a.col_map, summed);
  const Index found = record.eliminated() =
      cpu::factor_front(summed, threshold, record.row_swaps(), record.column_order());

  const View<T> block = front.contribution_view();
  cpu::negated_product(front.panel_view().block(front.pivots, 0, front.border, found),
                       front.upper_view().row_range(0, found), block);
  add_entries(true);
  for (const kernels::Addend<T>& a : small.addends) {
    cpu::extend_add(a.block, a.row_map, a.col_map, front.pivots, block, front.pivots);
  }
}

/// Copies out the Schur complement of a front that delays pivots, and packs its factors as if it had never had them.
template <class T>
std::vector<T> set_aside(const FrontView<T>& front, Index eliminated) {
  const Index order = front.order() - eliminated;
  std::vector<T> schur;
  schur.reserve(square(order));
  for (Index j = eliminated; j < front.pivots; ++j) append(schur, std::span(&front(eliminated, j), order));
  for (Index j = 0; j < front.border; ++j) {
    append(schur, std::span(&front.upper_view()(eliminated, j), front.pivots - eliminated));
    append(schur, std::span(front.contribution_view().column(j), front.border));
  }
  const View<T> upper = packed(front.panel_view().column(eliminated), eliminated, order);
  for (Index j = 1; j < order; ++j) std::memmove(upper.column(j), &front(0, eliminated + j), eliminated * sizeof(T));
  return schur;
}

/// The arithmetic of one panel on one tile, in two steps. They are one task unless U has to travel between them.
template <class T>
struct TileUpdate {
  Data<Index> record;
  Index width;        ///< Of the panel.
  Block<T> diagonal;  ///< The panel's square of pivots. It is empty on a rank without their rows.
  Block<T> rows;      ///< The tile's, from the pivot rows on.
  Block<T> lower;     ///< L below the pivots.
  Block<T> upper;     ///< U in the tile's open columns.
  Block<T> top;       ///< What is left to update, in the tile's two blocks.
  Block<T> bottom;

  /// Swaps the tile's rows as the panel did, and turns the pivot rows into U.
  void solve_rows(const TaskContext& c, TileKernels<T>& kernels) const {
    if (record) kernels.swap_rows(rows.in(c), PivotRecord<Index>{c[record], width}.row_swaps(), diagonal.cols);
    if (upper.empty()) return;
    const View<T> u = rows.in(c).block(0, rows.cols - upper.cols, upper.rows, upper.cols);
    kernels.solve_triangle(Triangle::lower, diagonal.in(c), u, nullptr);
    if (upper.data != rows.data) kernels.copy(u, upper.in(c), nullptr);
  }

  void subtract(const TaskContext& c, TileKernels<T>& kernels) const {
    const View<T> l = lower.in(c);
    if (!top.empty()) kernels.subtract_product(l.row_range(0, top.rows), upper.in(c), top.in(c));
    if (!bottom.empty()) kernels.subtract_product(l.row_range(top.rows, l.rows), upper.in(c), bottom.in(c));
  }

  void solve_and_subtract(const TaskContext& c, TileKernels<T>& kernels) const {
    solve_rows(c, kernels);
    subtract(c, kernels);
  }
};

/// The pivot search moved a panel's rejected columns to its back. The rows of U above the panel have to follow.
template <class T>
void reorder_above(Owners<T>& owners, const Data<Index>& record, const Tile<T>& tile, Task task) {
  const Block<T> above = tile.top.row_range(0, tile.rows_above);
  if (!record || above.empty()) return;
  const Block<T> old = new_block(owners.devices, above.rows, above.cols);
  owners.compute(std::move(task), "reorder", {read_write(above.data), scratch(old.data), read(record)}, 0,
                 [=](TaskContext& c, TileKernels<T>& kernels) {
                   kernels.copy(above.in(c), old.in(c), nullptr);
                   kernels.copy(old.in(c), above.in(c), PivotRecord<Index>{c[record], above.cols}.column_order());
                 });
}

template <class T>
class Lu final : public FrontForm<T> {
 public:
  Offset entries(Index pivots, Index border) const override { return factor_entries(pivots, border); }
  Offset packed_entries(Index pivots, Index border) const override { return factor_entries(pivots, border); }
  double flops(Index pivots, Index border) const override { return factor_flops(pivots, border); }
  double added_flops(Index pivots, Index border, Index delayed) const override {
    return flops_added_by_delays(pivots, border, delayed);
  }

  double step_flops(const Layout& layout, Index s, int row, int col) const override {
    const Panel& panel = layout.panels()[s];
    const double found = panel.found;
    double sum = 2 * found * layout.rows().open(row) * layout.cols().open(col);
    if (row == panel.row) sum += found * found * layout.cols().open(col);
    if (col == panel.col) sum += found * found * (layout.rows().open(row) + (row == panel.row ? 2 * found / 3 : 0));
    return sum;
  }

  Offset small_scratch_entries(Index /*pivots*/, Index /*border*/) const override {
    return cpu::padded_order<T>(largest_cached<T>) * largest_cached<T>;
  }

  SmallOutcome<T> factor_small(const SmallFront<T>& small, const PivotRule<T>& rule) const override {
    const Index pivots = small.pivots();
    T* upper = small.factors + Offset{pivots + small.border} * pivots;
    const FrontView<T> front{small.factors, upper, small.contribution, pivots, small.border};
    const bool cached = small.growth.delayed == 0 && front.order() <= largest_cached<T>;
    if (cached && try_diagonal(small, front, rule.threshold)) return {};

    std::vector<Index> numbers(PivotRecord<Index>::size(pivots));
    search_pivots(small, front, rule.threshold, {numbers.data(), pivots});
    const PivotRecord<const Index> record{numbers.data(), pivots};
    if (record.eliminated() == pivots) return {pivoting_of(record, {})};
    return {pivoting_of(record, {}), set_aside(front, record.eliminated())};
  }

  Offset batch_scratch_entries(Index /*pivots*/, Index /*border*/) const override { return 0; }
  std::optional<Pivoting> pivoting_of(PivotRecord<const Index> record, PlannedPairs planned) const override {
    if (kept_plan(record, planned)) return std::nullopt;
    std::vector<Index> rows(record.width);
    std::iota(rows.begin(), rows.end(), 0);
    for (Index i = 0; i < record.eliminated(); ++i) std::swap(rows[i], rows[record.row_swaps()[i]]);
    return Pivoting{
        record.eliminated(), std::move(rows), {record.column_order(), record.column_order() + record.width}};
  }
  std::vector<Piece<T>> packed_pieces(const Data<T>& data, Offset offset, Index width, Index border) const override {
    const Index order = width + border;
    return {{{data, offset, order, order, width}},
            {{data, offset + Offset{order} * width, width, width, border}, 0, width}};
  }

  void store_tile(const Devices<T>& devices, const LargeFront<T>& front, Index width, Tile<T>& tile) const override {
    const Index rows = count(front.rows());
    const Index top = tile.number < count(front.layout.panels()) ? rows : front.layout.rows().summed[front.row];
    tile.top = aligned_block(devices, top, width);
    tile.bottom = aligned_block(devices, rows - top, width);
  }
  void speculate_panel(GpuKernels<T>& kernels, View<T> panel, PlannedPairs /*planned*/, PlannedPairs /*on_host*/,
                       const PivotRule<T>& rule, Index* failed) const override {
    kernels.speculate_panel(panel, rule.threshold, failed);
  }
  void factor_panel(TileKernels<T>& kernels, View<T> panel, Index candidates, PlannedPairs /*planned*/,
                    const PivotRule<T>& rule, PivotRecord<Index> record) const override {
    kernels.factor_panel(panel, candidates, rule.threshold, record);
  }
  bool kept_plan(PivotRecord<const Index> record, PlannedPairs /*planned*/) const override {
    bool kept = record.eliminated() == record.width;
    for (Index i = 0; kept && i < record.width; ++i) kept = record.row_swaps()[i] == i && record.column_order()[i] == i;
    return kept;
  }

  /// The swaps go to all columns of the tile, and the product to those that have given no pivot.
  void update(Owners<T>& owners, const FactoredPanel<T>& factored, const Tile<T>& tile, Task task) const override {
    const LargeFront<T>& front = factored.front;
    const Panel& panel = front.layout.panels()[factored.number];
    if (tile.number == factored.number) return reorder_above(owners, factored.record, tile, std::move(task));
    if (panel.found == 0 || (!factored.record && tile.open_cols() == 0)) return;

    const Index pivot_rows = front.row == panel.row ? panel.found : 0;
    const Block<T> open = tile.top.col_range(tile.eliminated, tile.top.cols);
    const bool travels = front.layout.grid().rows > 1;
    const TileUpdate<T> step{factored.record,
                             panel.width,
                             factored.columns.row_range(0, pivot_rows),
                             tile.top.row_range(front.done_rows() - pivot_rows, tile.top.rows),
                             factored.columns.row_range(pivot_rows, factored.columns.rows),
                             travels ? owners.parcel_from(front, panel.row, front.col, panel.found, open.cols)
                                     : open.row_range(panel.first_row, front.done_rows()),
                             open.row_range(front.done_rows(), open.rows),
                             tile.bottom};
    const runtime::Access columns = read(factored.columns.data);
    const double solve_flops = 1.0 * pivot_rows * panel.found * open.cols;
    const double product_flops = 2.0 * step.lower.rows * panel.found * open.cols;
    const double product_entries = 2.0 * step.lower.rows * open.cols;
    if (!travels) {
      return owners.compute(moving<T>(std::move(task), product_entries, pivot_rows), "update",
                            {columns, read(step.record), read_write(open.data), read_write(step.bottom.data)},
                            solve_flops + product_flops, std::bind_front(&TileUpdate<T>::solve_and_subtract, step));
    }
    if (pivot_rows > 0) {
      Task sooner = moving<T>(task, 4.0 * pivot_rows * open.cols, pivot_rows);
      ++sooner.priority;  // other ranks wait for it
      owners.compute(std::move(sooner), "solve rows",
                     {columns, read(step.record), read_write(open.data), write(step.upper.data)}, solve_flops,
                     std::bind_front(&TileUpdate<T>::solve_rows, step));
    }
    owners.send_down(front, step.upper, factored.is_next(tile));
    if (product_flops == 0) return;
    owners.compute(moving<T>(std::move(task), product_entries), "update",
                   {columns, read(step.upper.data), read_write(open.data), read_write(step.bottom.data)}, product_flops,
                   std::bind_front(&TileUpdate<T>::subtract, step));
  }

  std::vector<Piece<T>> contribution_pieces(const LargeFront<T>& front, const Tile<T>& tile) const override {
    const Block<T> top = tile.top.row_range(front.done_rows(), tile.top.rows).col_range(tile.eliminated, tile.top.cols);
    return {{top}, {tile.bottom, top.rows}};
  }

  std::pair<Substitution, Substitution> passes(bool transposed) const override {
    if (transposed) return {{Triangle::upper_transposed}, {Triangle::lower_transposed}};
    return {{Triangle::lower}, {Triangle::upper}};
  }
  std::vector<T> pivots(const FactorView<T>& factors) const override { return factors.diagonal(0); }
};

}  // namespace

template <class T>
const FrontForm<T>& lu_form() {
  static const Lu<T> lu;
  return lu;
}

#define SLUICE_INSTANTIATE(T) template const FrontForm<T>& lu_form();
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
