// A large front, factored right-looking with a task for each tile and step.
//
// How many pivots a panel yields is known only when it is done, so each step is submitted by a small task that reads
// the outcome of the one before. The next panel depends on one update alone, which gives the look-ahead.
#include <algorithm>

#include "factor/tiles.hpp"
#include "sluice/kernels/underflow.hpp"

namespace sluice {
namespace {

using kernels::PivotRecord;

template <class T>
class TiledFront : public std::enable_shared_from_this<TiledFront<T>> {
 public:
  TiledFront(FactorRun<T>& run, Index p)
      : run_(run),
        p_(p),
        f_(run.partition.parts[p].begin),
        growth_(run.admit(f_)),
        pivots_(growth_.own + growth_.delayed),
        order_(pivots_ + run.structure.tree.fronts[f_].border),
        tiles_(make_tiles<T>(run, run.partition.parts[p], pivots_, order_ - pivots_,
                             run.template factors_of<TiledFactors<T>>(p).tiles)),
        pivoting_(pivots_) {}

  void start() {
    assemble_tiles(run_, p_, growth_, tiles_);
    step(0);
  }

 private:
  Index done() const { return pivoting_.eliminated; }
  /// The rows of tile s that are not yet pivot rows.
  Block<T> panel_of(Index s) const { return tiles_[s].top.block(done(), 0, order_ - done(), tiles_[s].width()); }

  Block<T> room_for(const Block<T>& block) const {
    return {run_.devices.create(Offset{block.rows} * block.cols), 0, block.rows, block.rows, block.cols};
  }

  void step(Index s) {
    if (s == count(tiles_) || tiles_[s].first_col >= pivots_) return finish(s);
    tiles_[s].gpu == none ? search(s, {}) : speculate(s);
  }

  /// Takes the diagonal on trust, and keeps a copy of the panel in case it has to be searched after all.
  void speculate(Index s) {
    const Block<T> panel = panel_of(s);
    const Block<T> copy = room_for(panel);
    const Data<Index> failed = run_.devices.template create<Index>(1);
    Task task = panel_task("speculate panel", s, {read_write(panel.data), write(copy.data), write(failed)});
    run_.submit(run_.devices.with_gpu_body(std::move(task),
                                           [=, threshold = run_.threshold](TaskContext& c, GpuKernels<T>& kernels) {
                                             kernels.copy(panel.in(c), copy.in(c), nullptr);
                                             kernels.speculate_panel(panel.in(c), threshold, c[failed]);
                                           }));
    then(failed, [s, copy](TiledFront& front, const Index* flag) {
      if (*flag != 0) return front.search(s, copy);
      front.tiles_[s].eliminated = copy.cols;
      front.pivoting_.eliminated += copy.cols;
      front.update_all(s, {});
    });
  }

  /// Threshold pivoting among all fully summed rows, after restoring the panel from `copy` if there is one.
  void search(Index s, const Block<T>& copy) {
    const Block<T> panel = panel_of(s);
    const Data<Index> record = run_.devices.template create<Index>(PivotRecord<Index>::size(panel.cols));
    Task task = panel_task("panel", s, {read_write(panel.data), read(copy.data), write(record)});
    run_.submit(run_.devices.with_body(std::move(task), [=, candidates = pivots_ - done(), threshold = run_.threshold](
                                                            TaskContext& c, TileKernels<T>& kernels) {
      if (!copy.empty()) kernels.copy(copy.in(c), panel.in(c), nullptr);
      kernels.factor_panel(panel.in(c), candidates, threshold, {c[record], panel.cols});
    }));
    then(record, [s, record](TiledFront& front, const Index* numbers) {
      const PivotRecord<const Index> outcome{numbers, front.tiles_[s].width()};
      if (!std::is_sorted(outcome.column_order(), outcome.column_order() + outcome.width))
        front.reorder_above(s, record);
      const bool swapped = front.take_pivots(s, outcome);
      front.update_all(s, swapped ? record : Data<Index>());
    });
  }

  /// The search moved rejected columns to the back of the panel. The rows of U above it have to follow.
  void reorder_above(Index s, const Data<Index>& record) {
    const Block<T> above = tiles_[s].top.block(0, 0, done(), tiles_[s].width());
    if (above.empty()) return;
    const Block<T> copy = room_for(above);
    Task task = panel_task("reorder", s, {read_write(above.data), scratch(copy.data), read(record)});
    run_.submit(run_.devices.with_body(std::move(task), [=](TaskContext& c, TileKernels<T>& kernels) {
      kernels.copy(above.in(c), copy.in(c), nullptr);
      kernels.copy(copy.in(c), above.in(c), PivotRecord<Index>{c[record], above.cols}.column_order());
    }));
  }

  /// Returns whether the panel left its diagonal. The columns of `pivoting_` stay grouped by tile until `finish`.
  bool take_pivots(Index s, PivotRecord<const Index> record) {
    Tile<T>& tile = tiles_[s];
    tile.eliminated = record.eliminated();
    pivoting_.add_rows(record);
    for (Index j = 0; j < tile.width(); ++j)
      pivoting_.cols[tile.first_col + j] = tile.first_col + record.column_order()[j];
    const bool swapped = !kept_diagonal(record);
    pivoted_ = pivoted_ || swapped;
    return swapped;
  }

  /// Brings the pivots of tile s to every other tile: the swaps to all columns, the update to those not eliminated.
  void update_all(Index s, const Data<Index>& record) {
    const Index found = tiles_[s].eliminated;
    const Index first = done() - found;
    const auto update_others = [&](Index begin, Index end) {
      for (Index t = begin; t < end && found > 0; ++t) {
        if (record || tiles_[t].eliminated < tiles_[t].width()) update(t, s, first, record);
      }
    };
    update_others(s + 1, count(tiles_));
    update_others(0, s);
    run_.add_progress(factor_flops(found, order_ - done()));
    step(s + 1);
  }

  void update(Index t, Index s, Index first, const Data<Index>& record) {
    const Tile<T>& tile = tiles_[t];
    const Index found = tiles_[s].eliminated;
    const Block<T> lower = tiles_[s].top.block(first, 0, order_ - first, found);
    Task task{.name = "update",
              .data = {read(lower.data), read(record), read_write(tile.top.data), read_write(tile.bottom.data)},
              .priority = run_.priority(p_, -t),
              .cost = {.flops = 2.0 * lower.rows * found * (tile.width() - tile.eliminated)},
              .place = place_of(tile.gpu),
              .urgent = t == s + 1 && tile.first_col < pivots_};
    run_.submit(run_.devices.with_body(std::move(task), [=](TaskContext& c, TileKernels<T>& kernels) {
      const View<T> l = lower.in(c);
      const View<T> rows = tile.top.in(c).row_range(first, tile.top.rows);
      if (record) kernels.swap_rows(rows, PivotRecord<Index>{c[record]}.row_swaps(), found);
      const View<T> open = rows.col_range(tile.eliminated, rows.cols);
      if (open.empty()) return;
      const kernels::cpu::UnderflowScope flushing(kernels::cpu::Underflow::to_zero);
      const View<T> u = open.row_range(0, found);
      kernels.solve_triangle(kernels::Triangle::lower, l.row_range(0, found), u, nullptr);
      kernels.subtract_product(l.row_range(found, open.rows), u, open.row_range(found, open.rows));
      kernels.subtract_product(l.row_range(open.rows, l.rows), u, tile.bottom.in(c));
    }));
  }

  /// The front's columns end up as the pivots of the first `panels` tiles, then their delayed columns, then the border.
  void finish(Index panels) {
    TiledFactors<T> factors;
    Contribution<T> pieces;
    std::vector<Index> cols(pivots_);
    Index next_pivot = 0;
    Index next_open = done();
    for (Index t = 0; t < count(tiles_); ++t) {
      const Tile<T>& tile = tiles_[t];
      const Index open = tile.width() - tile.eliminated;
      factors.tiles.push_back(tile.top.data);
      if (t < panels) {
        const auto own = pivoting_.cols.begin() + tile.first_col;
        std::copy_n(own, tile.eliminated, cols.begin() + next_pivot);
        std::copy_n(own + tile.eliminated, open, cols.begin() + next_open);
      }
      const auto keep = [](auto& list, auto item) {
        if (!item.block.empty()) list.push_back(std::move(item));
      };
      const Block<T> delayed_rows = tile.top.block(done(), tile.eliminated, tile.top.rows - done(), open);
      keep(factors.pivot_strips, Strip<T>{tile.top.block(0, 0, order_, tile.eliminated), next_pivot, tile.gpu});
      keep(factors.border_strips, Strip<T>{tile.top.block(0, tile.eliminated, done(), open), next_open, tile.gpu});
      keep(pieces, Piece<T>{delayed_rows, 0, next_open - done()});
      keep(pieces, Piece<T>{tile.bottom, pivots_ - done(), next_open - done()});
      next_pivot += tile.eliminated;
      next_open += open;
    }
    pivoting_.cols = std::move(cols);
    if (pivoted_) run_.log.note(f_, std::move(pivoting_));
    if (run_.partition.crossing_of[f_] != none) run_.contribution(f_) = std::move(pieces);
    run_.factors[p_] = std::move(factors);
    tiles_.clear();
    run_.finish(p_);
  }

  Task panel_task(const char* name, Index s, std::vector<runtime::Access> data) const {
    const double width = tiles_[s].width();
    return {.name = name,
            .data = std::move(data),
            .priority = run_.priority(p_, 1),
            .cost = {.flops = (order_ - done() - width / 3) * width * width},
            .place = place_of(tiles_[s].gpu),
            .urgent = true};
  }

  /// Goes on with `next(*this, outcome)` on the host, once a panel has written its outcome.
  template <class Next>
  void then(const Data<Index>& outcome, Next next) {
    run_.submit({.name = "next step",
                 .data = {read(outcome)},
                 .priority = run_.priority(p_, 2),
                 .place = runtime::Place::cpu(),
                 .cpu = [self = this->shared_from_this(), outcome, next](TaskContext& c) { next(*self, c[outcome]); }});
  }

  FactorRun<T>& run_;
  Index p_;
  Index f_;
  kernels::Growth growth_;
  Index pivots_;
  Index order_;
  std::vector<Tile<T>> tiles_;
  Pivoting pivoting_;
  bool pivoted_ = false;
};

}  // namespace

template <class T>
void start_tiled_front(FactorRun<T>& run, Index part) {
  std::make_shared<TiledFront<T>>(run, part)->start();
}

#define SLUICE_INSTANTIATE(T) template void start_tiled_front(FactorRun<T>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
