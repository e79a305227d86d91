// The schedule of a large front, on one rank or on a grid: right-looking, with a task for each panel, and for each
// tile in each step.
//
// How many pivots a panel yields is known only when it is done, so the loop awaits that, and nothing else. The next
// panel depends on one update alone, which goes first, while the others are still under way: that is the look-ahead.
#include <numeric>

#include "factor/factor_run.hpp"

namespace sluice {
namespace {

using kernels::PivotRecord;

template <class T>
class LargeFrontSteps {
 public:
  LargeFrontSteps(FactorRun<T>& run, Index p, Owners<T>& owners, LargeFront<T>& front)
      : run_(run), p_(p), owners_(owners), front_(front), layout_(front.layout) {}

  /// Room for the outcome of panel s.
  Data<Index> new_record(Index s) const {
    const Panel& panel = layout_.panels()[s];
    return run_.devices.template create<Index>(PivotRecord<Index>::size(panel.width),
                                               {.owner = layout_.rank_of(panel)});
  }

  /// Takes the diagonal on trust, after saving the panel in `backup`. Returns a flag that is set if a pivot failed.
  Data<Index> speculate(Index s, const Block<T>& panel, const Block<T>& backup) const {
    Data<Index> failed = run_.devices.template create<Index>(1);
    compute_panel("speculate panel", s, panel, {read_write(panel.data), write(backup.data), write(failed)},
                  [=, &devices = run_.devices, &form = run_.form, threshold = run_.threshold](TaskContext& c,
                                                                                              TileKernels<T>& kernels) {
                    kernels.copy(panel.in(c), backup.in(c), nullptr);
                    form.speculate_panel(devices.gpu_kernels(c), panel.in(c), threshold, c[failed]);
                  });
    return failed;
  }

  /// Writes the record of a panel whose speculation passed.
  void record_diagonal(Index width, const Data<Index>& record) const {
    Task task = run_.task_of(p_, none, 3);
    task.name = "record diagonal";
    task.data = {write(record)};
    task.cpu = [=](TaskContext& c) {
      const PivotRecord<Index> diagonal{c[record], width};
      diagonal.eliminated() = diagonal.eliminated_before() = width;
      std::iota(diagonal.row_swaps(), diagonal.row_swaps() + width, 0);
      std::iota(diagonal.column_order(), diagonal.column_order() + width, 0);
    };
    owners_.submit(std::move(task));
  }

  /// Pivots among this rank's fully summed rows, after restoring the panel from `backup` if there is one.
  void search(Index s, const Block<T>& panel, const Block<T>& backup, const Data<Index>& record) const {
    const Index candidates = layout_.rows().summed[front_.row] - front_.done_rows();
    compute_panel("panel", s, panel, {read_write(panel.data), read(backup.data), write(record)},
                  [=, &form = run_.form, threshold = run_.threshold](TaskContext& c, TileKernels<T>& kernels) {
                    if (!backup.empty()) kernels.copy(backup.in(c), panel.in(c), nullptr);
                    form.factor_panel(kernels, panel.in(c), candidates, threshold, {c[record], panel.cols});
                  });
  }

  /// Notes the outcome of panel s, and has the form bring its pivots to every tile, from the panel's own on.
  void update_tiles(Index s, const Block<T>& columns, const Data<Index>& record, PivotRecord<const Index> outcome) {
    const Index first = s / layout_.grid().cols;
    if (front_.col == layout_.panels()[s].col) {
      front_.tiles[first].eliminated = outcome.eliminated();
      front_.tiles[first].rows_above = front_.done_rows();
    }
    layout_.note(s, outcome);
    const bool moved = !kept_diagonal(outcome);
    left_diagonal_ = left_diagonal_ || moved;

    const FactoredPanel<T> panel{front_, s, columns.col_range(0, outcome.eliminated()), moved ? record : Data<Index>()};
    for (Index k = 0; k < count(front_.tiles); ++k) {
      const Tile<T>& tile = front_.tiles[(first + k) % count(front_.tiles)];
      run_.form.update(owners_, panel, tile, update_task(s, tile));
    }
    const double flops = run_.form.step_flops(layout_, s, front_.row, front_.col);
    front_.flops += flops;
    run_.add_progress(flops);
  }

  /// Notes the front's pivoting, and leaves the contribution block to the parent. The tiles keep only the factors.
  void finish() {
    const Index f = run_.partition.parts[p_].begin;
    if (left_diagonal_) run_.log.note(f, layout_.settle());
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
    }
    if (run_.partition.crossing_of[f] != none) run_.contribution(f) = std::move(block);
  }

 private:
  void compute_panel(const char* name, Index s, const Block<T>& panel, std::vector<runtime::Access> data,
                     typename Owners<T>::Body body) const {
    Task task = run_.task_of(p_, front_.tile_of(s).gpu, 2);
    task.urgent = true;
    const double flops = run_.form.flops(panel.cols, 0) + 1.0 * (panel.rows - panel.cols) * panel.cols * panel.cols;
    owners_.compute(std::move(task), name, std::move(data), flops, std::move(body));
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
  bool left_diagonal_ = false;
};

}  // namespace

template <class T>
Procedure factor_large_front(FactorRun<T>& run, Index part, Owners<T>& owners) {
  LargeFront<T> front = assemble_large_front(run, part, owners);
  LargeFrontSteps<T> steps(run, part, owners, front);
  for (Index s = 0; s < count(front.layout.panels()); ++s) {
    const Block<T> panel = owners.gather_panel(front, s);
    const Data<Index> record = steps.new_record(s);
    if (front.factors(front.layout.panels()[s])) {
      Block<T> backup;
      bool passed = false;
      if (front.tile_of(s).gpu != none) {  // a pivot search is slow there
        backup = new_block(run.devices, panel.rows, panel.cols);
        const Data<Index> failed = steps.speculate(s, panel, backup);
        const Index* flag = co_await failed;
        passed = *flag == 0;
      }
      passed ? steps.record_diagonal(panel.cols, record) : steps.search(s, panel, backup, record);
    }
    const Block<T> columns = owners.spread_panel(front, s, panel, record);
    const Index* outcome = co_await record;
    steps.update_tiles(s, columns, record, {outcome, columns.cols});
  }
  steps.finish();
  run.factors[part] = std::move(front);
}

#define SLUICE_INSTANTIATE(T) template Procedure factor_large_front(FactorRun<T>&, Index, Owners<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
