// The schedule of a large front, on one rank or on a grid: right-looking, with a task for each panel, and for each
// tile in each step.
//
// Whether a panel keeps its planned pivots is known only when it is done, so the loop awaits that. The next panel
// depends on one update alone, which goes first, while the others are still under way: that is the look-ahead.
#include "factor/large_panel.hpp"

namespace sluice {
namespace {

using kernels::PivotRecord;

template <class T>
class LargeFrontSteps {
 public:
  LargeFrontSteps(FactorRun<T>& run, Index p, Owners<T>& owners, LargeFront<T>& front)
      : run_(run), p_(p), owners_(owners), front_(front), layout_(front.layout) {}

  /// Notes the outcome of panel s, and has the form bring its pivots to every tile, from the panel's own on. `record`
  /// is empty if they are the planned ones.
  void update_tiles(Index s, const Block<T>& columns, const Data<Index>& record, PivotRecord<const Index> outcome) {
    const Index first = s / layout_.grid().cols;
    const Index rows_above = front_.done_rows();
    layout_.note(s, outcome);
    left_plan_ = left_plan_ || record;
    if (front_.col == layout_.panels()[s].col) {
      Tile<T>& tile = front_.tiles[first];
      tile.eliminated = outcome.eliminated();
      tile.rows_above = rows_above;
      if (layout_.is_symmetric() && layout_.grid().size() > 1) append(tile.positions, front_.rows_of(tile));
    }

    const FactoredPanel<T> panel{front_, s, columns.col_range(0, outcome.eliminated()), record, outcome};
    for (Index k = 0; k < count(front_.tiles); ++k) {
      const Tile<T>& tile = front_.tiles[(first + k) % count(front_.tiles)];
      run_.form.update(owners_, panel, tile, update_task(s, tile));
    }
    const double flops = run_.form.step_flops(layout_, s, front_.row, front_.col);
    front_.flops += flops;
    run_.add_progress(flops);
  }

  /// See `Layout::carry_rejected`. `columns` is the rank's part of panel s, with the rejected ones.
  void carry_rejected(Index s, const Block<T>& columns) {
    const Index found = layout_.panels()[s].found;
    if (!layout_.is_symmetric() || found == columns.cols || s + 1 == count(layout_.panels())) return;
    layout_.carry_rejected(s);
    const Index above = front_.row == layout_.panels()[s + 1].row ? found : columns.cols;
    const Block<T> rejected = columns.block(above, found, columns.rows - above, columns.cols - found);
    for (Index first_col = 0; Tile<T> & tile : front_.tiles) {
      if (tile.number == s) tile.top = tile.top.col_range(0, found);
      if (tile.number == s + 1) widen(tile, rejected, update_task(s, tile));
      if (tile.number > s) tile.first_row = count(front_.rows()) - tile.top.rows - tile.bottom.rows;
      tile.first_col = std::exchange(first_col, first_col + tile.top.cols);
    }
  }

  /// Notes the front's pivoting, and leaves the contribution block to the parent. The tiles keep only the factors.
  void finish() {
    const Index f = run_.partition.parts[p_].begin;
    if (left_plan_) {
      run_.log.note(f, layout_.settle());
      const Shuffle settled(run_.log.of(f)->rows);
      for (Tile<T>& tile : front_.tiles)
        std::ranges::transform(tile.positions, tile.positions.begin(), std::cref(settled));
    }
    Pieces<T> block;
    for (const Index row : std::span(front_.rows()).subspan(front_.done_rows()))
      block.rows.push_back(row - layout_.eliminated());
    for (Tile<T>& tile : front_.tiles) {
      for (const Piece<T>& piece : run_.form.contribution_pieces(front_, tile)) {
        if (!piece.block.empty())
          block.list.push_back({piece.block, piece.first_row, count(block.cols) + piece.first_col});
      }
      for (const Index col : std::span(front_.cols()).subspan(tile.first_col + tile.eliminated, tile.open_cols())) {
        block.cols.push_back(col - layout_.eliminated());
      }
      tile.bottom = {};
      tile.room = {};
    }
    if (run_.partition.crossing_of[f] != none) run_.contribution(f) = std::move(block);
  }

 private:
  /// Puts more columns before those of a symmetric panel. They may start further up.
  void widen(Tile<T>& tile, const Block<T>& more, Task task) const {
    const Block<T> old = std::exchange(tile.top, aligned_block(run_.devices, more.rows, more.cols + tile.top.cols));
    if (more.empty()) return;
    owners_.compute(std::move(task), "carry", {read(more.data), read(old.data), write(tile.top.data)}, 0,
                    [=, wide = tile.top](TaskContext& c, TileKernels<T>& kernels) {
                      kernels.copy(more.in(c), wide.col_range(0, more.cols).in(c), nullptr);
                      kernels.copy(old.in(c), last_rows(wide, old.rows).col_range(more.cols, wide.cols).in(c), nullptr);
                    });
  }

  /// The tiles up to this rank's next panel are urgent. Alone, a rank finishes the others from left to right. On a
  /// grid it takes them step by step, so that the blocks that it has received for a step can go soon.
  Task update_task(Index s, const Tile<T>& tile) const {
    const Index horizon = s + layout_.grid().cols;
    const bool soon = tile.number >= s && tile.number <= horizon;
    Task task = run_.task_of(p_, tile.gpu, soon || layout_.grid().size() == 1 ? -2 * tile.number : -2 * horizon - 1);
    task.urgent = soon && tile.number < count(layout_.panels());
    return task;
  }

  FactorRun<T>& run_;
  Index p_;
  Owners<T>& owners_;
  LargeFront<T>& front_;
  Layout& layout_;
  bool left_plan_ = false;
};

}  // namespace

template <class T>
Procedure factor_large_front(FactorRun<T>& run, Index part, Owners<T>& owners) {
  LargeFront<T> front = assemble_large_front(run, part, owners);
  if (run.structure.tree.is_open(run.partition.parts[part].begin)) {
    run.factors[part] = std::move(front);
    co_return;
  }
  LargeFrontSteps<T> steps(run, part, owners, front);
  for (Index s = 0; s < count(front.layout.panels()); ++s) {
    PanelSteps<T> panel(run, part, owners, front, s);
    bool passed = panel.may_speculate();
    if (passed) {
      const Data<Index> flag = panel.speculate();
      const Index* failed = co_await flag;
      passed = *failed == 0;
    }
    const Data<Index> record = passed ? Data<Index>() : panel.search();
    const Block<T> columns = panel.share();
    const std::vector<Index> planned = panel.planned_record();
    PivotRecord<const Index> outcome{planned.data(), columns.cols};
    if (!passed) outcome.data = co_await record;
    steps.update_tiles(s, columns, run.form.kept_plan(outcome, panel.pairs()) ? Data<Index>() : record, outcome);
    steps.carry_rejected(s, columns);
  }
  steps.finish();
  run.factors[part] = std::move(front);
}

#define SLUICE_INSTANTIATE(T) template Procedure factor_large_front(FactorRun<T>&, Index, Owners<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
