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

  /// Takes the planned pivots on trust, after saving the panel in `backup`. Returns a flag that is set if one failed.
  Data<Index> speculate(Index s, const Block<T>& panel, const Block<T>& backup) const {
    Data<Index> failed = run_.devices.template create<Index>(1);
    compute_panel("speculate panel", s, panel, {read_write(panel.data), write(backup.data), write(failed)},
                  [=, &devices = run_.devices, &form = run_.form, rule = run_.rule, pairs = pairs_of(s)](
                      TaskContext& c, TileKernels<T>& kernels) {
                    kernels.copy(panel.in(c), backup.in(c), nullptr);
                    form.speculate_panel(devices.gpu_kernels(c), panel.in(c), pairs.in(c), pairs.on_host, rule,
                                         c[failed]);
                  });
    return failed;
  }

  /// Writes the record of a panel whose speculation passed.
  void record_plan(Index s, const Data<Index>& record) const {
    Task task = run_.task_of(p_, none, 3);
    task.name = "record plan";
    task.data = {write(record)};
    task.cpu = [record, width = layout_.panels()[s].width, pairs = pairs_of(s).on_host](TaskContext& c) {
      const PivotRecord<Index> planned{c[record], width};
      planned.eliminated() = width;
      for (Index k = 0; k < width; ++k) {
        planned.row_swaps()[k] = planned.column_order()[k] = k;
        planned.pairs()[k] = pairs.opens(k) ? 1 : 0;
      }
    };
    owners_.submit(std::move(task));
  }

  /// Pivots among this rank's fully summed rows, after restoring the panel from `backup` if there is one.
  void search(Index s, const Block<T>& panel, const Block<T>& backup, const Data<Index>& record) const {
    const Index candidates = layout_.rows().summed[front_.row] - front_.done_rows();
    compute_panel(
        "panel", s, panel, {read_write(panel.data), read(backup.data), write(record)},
        [=, &form = run_.form, rule = run_.rule, pairs = pairs_of(s)](TaskContext& c, TileKernels<T>& kernels) {
          if (!backup.empty()) kernels.copy(backup.in(c), panel.in(c), nullptr);
          form.factor_panel(kernels, panel.in(c), candidates, pairs.in(c), rule, {c[record], panel.cols});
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
    const bool moved = !run_.form.kept_plan(outcome, pairs_of(s).on_host);
    left_plan_ = left_plan_ || moved;

    const FactoredPanel<T> panel{front_, s, columns.col_range(0, outcome.eliminated()), moved ? record : Data<Index>(),
                                 outcome};
    for (Index k = 0; k < count(front_.tiles); ++k) {
      const Tile<T>& tile = front_.tiles[(first + k) % count(front_.tiles)];
      run_.form.update(owners_, panel, tile, update_task(s, tile));
    }
    const double flops = run_.form.step_flops(layout_, s, front_.row, front_.col);
    front_.flops += flops;
    run_.add_progress(flops);
  }

  /// See `Layout::carry_rejected`. `columns` is all of panel s.
  void carry_rejected(Index s, const Block<T>& columns) {
    const Index found = layout_.panels()[s].found;
    if (!layout_.is_symmetric() || found == columns.cols || s + 1 == count(layout_.panels())) return;
    layout_.carry_rejected(s);
    const Block<T> rejected = columns.block(found, found, columns.rows - found, columns.cols - found);
    for (Index first_col = 0; Tile<T> & tile : front_.tiles) {
      if (tile.number == s) tile.top = tile.top.col_range(0, found);
      if (tile.number == s + 1) widen(tile, rejected, update_task(s, tile));
      tile.first_col = std::exchange(first_col, first_col + tile.top.cols);
    }
  }

  /// Notes the front's pivoting, and leaves the contribution block to the parent. The tiles keep only the factors.
  void finish() {
    const Index f = run_.partition.parts[p_].begin;
    if (left_plan_) run_.log.note(f, layout_.settle());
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
  /// The pairs that are planned for a panel, on the host and for its tasks.
  struct Pairs {
    PlannedPairs on_host;
    Data<const std::uint8_t> all;
    Offset first = 0;

    PlannedPairs in(const TaskContext& c) const {
      return all ? PlannedPairs{c[all] + first, on_host.begin, on_host.end} : PlannedPairs{};
    }
  };

  Pairs pairs_of(Index s) const {
    const Panel& panel = layout_.panels()[s];
    const AssemblyTree& tree = run_.structure.tree;
    const PlannedPairs whole = tree.pairs_of(run_.partition.parts[p_].begin);
    if (panel.first_position >= whole.end) return {};
    const std::uint8_t* flags = whole.flags + panel.first_position;
    const Index end = std::min(panel.width, panel.carried + whole.end - panel.first_position);
    return {{flags, panel.carried, end}, run_.structure.pairs, flags - tree.pairs.data()};
  }

  /// Puts more columns, which start on the diagonal, before those of a symmetric panel.
  void widen(Tile<T>& tile, const Block<T>& more, Task task) const {
    const Block<T> old = std::exchange(tile.top, aligned_block(run_.devices, more.rows, more.cols + tile.top.cols));
    tile.first_row -= more.cols;
    owners_.compute(std::move(task), "carry", {read(more.data), read(old.data), write(tile.top.data)}, 0,
                    [=, wide = tile.top](TaskContext& c, TileKernels<T>& kernels) {
                      kernels.copy(more.in(c), wide.col_range(0, more.cols).in(c), nullptr);
                      kernels.copy(old.in(c), wide.block(more.cols, more.cols, old.rows, old.cols).in(c), nullptr);
                    });
  }

  void compute_panel(const char* name, Index s, const Block<T>& panel, std::vector<runtime::Access> data,
                     typename Owners<T>::Body body) const {
    Task task = run_.task_of(p_, front_.tile_of(s).gpu, 2);
    task.urgent = true;
    data.push_back(read(pairs_of(s).all));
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
    const Block<T> panel = owners.gather_panel(front, s);
    const Data<Index> record = steps.new_record(s);
    if (front.factors(front.layout.panels()[s])) {
      Block<T> backup;
      bool passed = false;
      if (front.tile_of(s).gpu != none && front.layout.panels()[s].carried == 0) {  // a search is slower there
        backup = new_block(run.devices, panel.rows, panel.cols);
        const Data<Index> failed = steps.speculate(s, panel, backup);
        const Index* flag = co_await failed;
        passed = *flag == 0;
      }
      passed ? steps.record_plan(s, record) : steps.search(s, panel, backup, record);
    }
    const Block<T> columns = owners.spread_panel(front, s, panel, record);
    const Index* outcome = co_await record;
    steps.update_tiles(s, columns, record, {outcome, columns.cols});
    steps.carry_rejected(s, columns);
  }
  steps.finish();
  run.factors[part] = std::move(front);
}

#define SLUICE_INSTANTIATE(T) template Procedure factor_large_front(FactorRun<T>&, Index, Owners<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
