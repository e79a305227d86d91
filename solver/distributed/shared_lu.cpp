// Right-looking LU of a shared front.
//
// A panel is gathered on one rank, which tests its pivots against whole columns but takes them from its own rows, so
// that rows are never swapped between ranks. L then goes along the rows of the grid, and U down its columns. The loop
// waits only for each panel's outcome, and the updates that the next panels need go first: that is the look-ahead.
#include <numeric>

#include "distributed/shared_front.hpp"
#include "sluice/kernels/underflow.hpp"

namespace sluice::distributed {
namespace {

using kernels::PivotRecord;

template <class T>
class SharedLu {
  static constexpr std::int64_t before_all = 2;

 public:
  SharedLu(const Site<T>& site, SharedFactors<T>& front, Real<T> threshold)
      : site_(site),
        comm_(site.comm),
        front_(front),
        layout_(front.layout),
        grid_(layout_.grid()),
        threshold_(threshold) {}

  void step(Index s) {
    const Panel& panel = layout_.panels()[s];
    const Index above = front_.rows_above.emplace_back(layout_.done_rows(front_.row));
    const Data<Index> record =
        site_.devices.template create<Index>(PivotRecord<Index>::size(panel.width), {.owner = layout_.rank_of(panel)});
    const Block<T> lower =
        site_.parcel(layout_.open_rows(front_.row), panel.width, grid_.rank_at(front_.row, panel.col));
    if (front_.col == panel.col) front_.row == panel.row ? factor_panel(s, lower, record) : lend_panel(s, lower);
    comm_.broadcast(record, grid_.ranks());
    if (!lower.empty()) comm_.broadcast(lower.data, grid_.ranks_in_row(front_.row), site_.place());

    const runtime::Acquired<Index> numbers = comm_.await(record);
    const PivotRecord<const Index> outcome{numbers.data(), panel.width};
    layout_.note(s, outcome);
    if (front_.col == panel.col) keep_panel(front_.tiles[s / grid_.cols], above, lower, record, outcome);
    if (panel.found == 0) return;
    const Data<Index> swaps = kept_diagonal(outcome) ? Data<Index>() : record;
    for (const SharedTile<T>& tile : front_.tiles) {
      if (tile.panel != s) update(tile, s, lower.block(0, 0, lower.rows, panel.found), swaps);
    }
  }

  /// The tiles keep only what is a part of the factors.
  Leftover<T> take_leftover() {
    const Index eliminated = layout_.eliminated();
    const auto schur_numbers = [&](const std::vector<Index>& order) {
      std::vector<Index> numbers(order.size());
      for (Index k = 0; k < count(order); ++k) numbers[order[k]] = k - eliminated;
      return numbers;
    };
    const std::vector<Index> row_numbers = schur_numbers(layout_.final_rows());
    const std::vector<Index> col_numbers = schur_numbers(layout_.final_cols());
    const Index done = layout_.done_rows(front_.row);
    Leftover<T> leftover;
    for (const Index position : std::span(layout_.rows().positions[front_.row]).subspan(done)) {
      leftover.rows.push_back(row_numbers[position]);
    }
    for (SharedTile<T>& tile : front_.tiles) {
      const Block<T> delayed = tile.top.block(done, tile.eliminated, tile.top.rows - done, tile.open_cols());
      if (!delayed.empty()) leftover.pieces.push_back({delayed, 0, count(leftover.cols)});
      if (!tile.bottom.empty())
        leftover.pieces.push_back({std::exchange(tile.bottom, {}), delayed.rows, count(leftover.cols)});
      for (Index j = tile.eliminated; j < tile.top.cols; ++j) {
        leftover.cols.push_back(col_numbers[layout_.cols().positions[front_.col][tile.first_col + j]]);
      }
    }
    return leftover;
  }

 private:
  void copy(const char* name, const Block<T>& from, const Block<T>& to, runtime::Mode mode) const {
    if (from.empty()) return;
    site_.submit({.name = name, .data = {read(from.data), {to.data, mode}}, .priority = before_all, .urgent = true},
                 [=](TaskContext& c, TileKernels<T>& kernels) { kernels.copy(from.in(c), to.in(c), nullptr); });
  }

  Block<T> open_part(Index s) const {
    const Block<T>& all = front_.tile_of(s).top;
    return all.block(layout_.done_rows(front_.row), 0, layout_.open_rows(front_.row), all.cols);
  }

  void lend_panel(Index s, const Block<T>& lower) {
    if (lower.empty()) return;
    const int to = layout_.rank_of(layout_.panels()[s]);
    const Block<T> lent = site_.parcel(lower.rows, lower.cols, comm_.rank());
    copy("lend panel", open_part(s), lent, runtime::Mode::write);
    comm_.send(lent.data, to, site_.place());
    comm_.receive(lower.data, to, site_.place());
  }

  void factor_panel(Index s, const Block<T>& lower, const Data<Index>& record) {
    std::vector<Block<T>> parts = {open_part(s)};
    Index rows = lower.rows;
    for (int row = 0; row < grid_.rows; ++row) {
      if (row == front_.row || layout_.open_rows(row) == 0) continue;
      const Block<T>& part =
          parts.emplace_back(site_.parcel(layout_.open_rows(row), lower.cols, grid_.rank_at(row, front_.col)));
      comm_.receive(part.data, part.data.owner(), site_.place());
      rows += part.rows;
    }
    const Block<T> whole = parts.size() == 1 ? lower : site_.parcel(rows, lower.cols, comm_.rank());
    const auto for_each_part = [&](auto use) {
      for (Index k = 0, first = 0; k < count(parts); first += parts[k++].rows) {
        use(k, whole.block(first, 0, parts[k].rows, whole.cols));
      }
    };
    const auto gather = [&](Index k, const Block<T>& place) {
      copy("gather panel", parts[k], place, k == 0 ? runtime::Mode::write : runtime::Mode::read_write);
    };
    for_each_part(gather);
    if (site_.gpu == none || !speculate(whole, record)) {
      if (site_.gpu != none) for_each_part(gather);
      search(whole, record);
    }
    if (parts.size() == 1) return;
    for_each_part([&](Index k, const Block<T>& place) {
      copy("return panel", place, k == 0 ? lower : parts[k], runtime::Mode::write);
      if (k > 0) comm_.send(parts[k].data, parts[k].data.owner(), site_.place());
    });
  }

  /// Takes the diagonal on trust. If that fails, the panel is spoilt.
  bool speculate(const Block<T>& panel, const Data<Index>& record) {
    const Data<Index> failed = site_.devices.template create<Index>(1);
    Task task{.name = "speculate panel",
              .data = {read_write(panel.data), write(failed)},
              .priority = before_all,
              .place = site_.place(),
              .urgent = true};
    comm_.submit(site_.devices.with_gpu_body(std::move(task),
                                             [=, threshold = threshold_](TaskContext& c, GpuKernels<T>& kernels) {
                                               kernels.speculate_panel(panel.in(c), threshold, c[failed]);
                                             }));
    if (comm_.await(failed)[0] != 0) return false;
    const runtime::Acquired<Index> numbers = runtime::acquire(record, runtime::Mode::write);
    const PivotRecord<Index> diagonal{numbers.data(), panel.cols};
    diagonal.eliminated() = diagonal.eliminated_before() = panel.cols;
    std::iota(diagonal.row_swaps(), diagonal.row_swaps() + panel.cols, 0);
    std::iota(diagonal.column_order(), diagonal.column_order() + panel.cols, 0);
    return true;
  }

  void search(const Block<T>& panel, const Data<Index>& record) {
    const Index candidates = layout_.rows().summed[front_.row] - layout_.done_rows(front_.row);
    site_.submit(
        {.name = "panel", .data = {read_write(panel.data), write(record)}, .priority = before_all, .urgent = true},
        [=, threshold = threshold_](TaskContext& c, TileKernels<T>& kernels) {
          kernels.factor_panel(panel.in(c), candidates, threshold, {c[record], panel.cols});
        });
  }

  /// Puts the factored panel back in its tile, whose rows above it have to follow the new order of the columns.
  void keep_panel(SharedTile<T>& tile, Index above, const Block<T>& lower, const Data<Index>& record,
                  PivotRecord<const Index> outcome) {
    tile.eliminated = outcome.eliminated();
    copy("keep panel", lower, tile.top.block(above, 0, lower.rows, lower.cols), runtime::Mode::read_write);
    if (above == 0 || std::is_sorted(outcome.column_order(), outcome.column_order() + outcome.width)) return;
    const Block<T> upper = tile.top.block(0, 0, above, lower.cols);
    const Block<T> old{site_.devices.create(Offset{above} * upper.cols), 0, above, above, upper.cols};
    site_.submit({.name = "reorder columns", .data = {read_write(upper.data), scratch(old.data), read(record)}},
                 [=](TaskContext& c, TileKernels<T>& kernels) {
                   kernels.copy(upper.in(c), old.in(c), nullptr);
                   kernels.copy(old.in(c), upper.in(c), PivotRecord<Index>{c[record], upper.cols}.column_order());
                 });
  }

  /// Brings the pivots of panel s to a tile: the swaps to all its columns, the update to those not eliminated.
  void update(const SharedTile<T>& tile, Index s, Block<T> lower, const Data<Index>& swaps) {
    const Panel& panel = layout_.panels()[s];
    const Index found = panel.found;
    const Index open = tile.open_cols();
    const Index done = layout_.done_rows(front_.row);
    // The tiles up to this rank's next panel go in their order; the others go step by step.
    const Index horizon = s + grid_.cols;
    const bool soon = tile.panel > s && tile.panel <= horizon;
    const std::int64_t priority = soon ? -2 * std::int64_t{tile.panel} : -2 * std::int64_t{horizon} - 1;
    const bool travels = grid_.rows > 1 && open > 0;
    const Block<T> upper = travels ? site_.parcel(found, open, grid_.rank_at(panel.row, front_.col))
                                   : tile.top.block(panel.first_row, tile.eliminated, found, open);
    if (front_.row == panel.row && (swaps || open > 0)) {
      const Block<T> rows = tile.top.block(panel.first_row, 0, tile.top.rows - panel.first_row, tile.top.cols);
      Task task{.name = "solve rows",
                .data = {read(lower.data), read(swaps), read_write(rows.data), write(travels ? upper.data : Data<T>())},
                .priority = travels ? priority + 1 : priority,
                .urgent = soon};
      site_.submit(std::move(task), [=](TaskContext& c, TileKernels<T>& kernels) {
        const kernels::cpu::UnderflowScope flushing(kernels::cpu::Underflow::to_zero);
        if (swaps) kernels.swap_rows(rows.in(c), PivotRecord<Index>{c[swaps]}.row_swaps(), found);
        const View<T> u = rows.in(c).block(0, rows.cols - open, found, open);
        if (open > 0) kernels.solve_triangle(kernels::Triangle::lower, lower.in(c).row_range(0, found), u, nullptr);
        if (travels) kernels.copy(u, upper.in(c), nullptr);
      });
      lower = lower.block(found, 0, lower.rows - found, found);
    }
    if (travels) comm_.broadcast(upper.data, grid_.ranks_in_col(front_.col), site_.place());
    if (open == 0 || lower.empty()) return;

    const Block<T> top = tile.top.block(done, tile.eliminated, tile.top.rows - done, open);
    Task task{.name = "update",
              .data = {read(lower.data), read(upper.data), read_write(top.data), read_write(tile.bottom.data)},
              .priority = priority,
              .cost = {.flops = 2.0 * lower.rows * found * open},
              .urgent = soon};
    site_.submit(std::move(task), [=, bottom = tile.bottom](TaskContext& c, TileKernels<T>& kernels) {
      const kernels::cpu::UnderflowScope flushing(kernels::cpu::Underflow::to_zero);
      const View<T> l = lower.in(c);
      if (!top.empty()) kernels.subtract_product(l.row_range(0, top.rows), upper.in(c), top.in(c));
      if (!bottom.empty()) kernels.subtract_product(l.row_range(top.rows, l.rows), upper.in(c), bottom.in(c));
    });
  }

  const Site<T>& site_;
  runtime::Communicator& comm_;
  SharedFactors<T>& front_;
  Layout& layout_;
  const Grid& grid_;
  Real<T> threshold_;
};

}  // namespace

template <class T>
Leftover<T> factor_shared(const Site<T>& site, SharedFactors<T>& front, Real<T> threshold,
                          const std::function<void(double)>& after_panel) {
  SharedLu<T> lu(site, front, threshold);
  for (Index s = 0; s < count(front.layout.panels()); ++s) {
    lu.step(s);
    after_panel(front.layout.step_flops(s, front.row, front.col));
  }
  return lu.take_leftover();
}

#define SLUICE_INSTANTIATE(T) \
  template Leftover<T> factor_shared(const Site<T>&, SharedFactors<T>&, Real<T>, const std::function<void(double)>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
