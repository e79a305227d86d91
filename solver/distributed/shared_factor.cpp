// Runs the schedule of a large front on a grid of ranks.
//
// A panel is gathered on one rank, which tests its pivots against whole columns but takes them from its own rows. The
// factored panel then goes along the rows of the grid, and what the form makes of the pivot rows goes down its columns.
#include <numeric>

#include "distributed/collectives.hpp"
#include "distributed/shared_front.hpp"

namespace sluice::distributed {
namespace {

template <class T>
class GridOwners final : public Owners<T> {
  using Mode = runtime::Mode;

 public:
  GridOwners(const Rank<T>& rank, FlopTally& tally)
      : Owners<T>(rank.devices, tally, [&comm = rank.comm](Task task) { comm.submit(std::move(task)); }),
        rank_(rank),
        comm_(rank.comm) {}

  Addends<T> exchange(const LargeFront<T>& front, Addends<T> own) override {
    return exchange_addends(rank_, front, own);
  }

  Block<T> gather_panel(const LargeFront<T>& front, Index s) override {
    const Layout& layout = front.layout;
    const Panel& panel = layout.panels()[s];
    if (front.col != panel.col) return {};
    Block<T> own = front.open_rows_of(s);
    if (layout.grid().rows == 1 || own.empty()) return own;
    if (front.row != panel.row) {
      send_copy(own, layout.rank_of(panel));
      return {};
    }
    Block<T> whole = new_block(rank_.devices, layout.order() - layout.eliminated(), panel.width);
    copy(own, whole.row_range(0, own.rows), Mode::write);
    for_each_other_line(front, whole, panel, [&](int other, const Block<T>& rows) {
      const Block<T> parcel = rank_.parcel(rows.rows, rows.cols, other);
      comm_.receive(parcel.data, other, rank_.place());
      copy(parcel, rows, Mode::read_write);
    });
    return whole;
  }

  Block<T> spread_panel(const LargeFront<T>& front, Index s, const Block<T>& whole,
                        const Data<Index>& record) override {
    const Grid& grid = front.layout.grid();
    const Panel& panel = front.layout.panels()[s];
    comm_.broadcast(record, grid.ranks());
    Block<T> own = rank_.parcel(front.layout.rows().open(front.row), panel.width, grid.rank_at(front.row, panel.col));
    if (own.empty()) return own;
    if (front.factors(panel)) {
      copy(whole.row_range(0, own.rows), own, Mode::write);
      for_each_other_line(front, whole, panel, [&](int other, const Block<T>& rows) { send_copy(rows, other); });
    } else if (front.col == panel.col) {
      comm_.receive(own.data, front.layout.rank_of(panel), rank_.place());
    }
    comm_.broadcast(own.data, grid.ranks_in_row(front.row), rank_.place());
    if (front.col == panel.col && grid.rows > 1) copy(own, front.open_rows_of(s), Mode::read_write);
    return own;
  }

  Block<T> parcel_from(const LargeFront<T>& front, int line, Index rows, Index cols) override {
    return rank_.parcel(rows, cols, front.layout.grid().rank_at(line, front.col));
  }

  void send_down(const LargeFront<T>& front, const Block<T>& parcel) override {
    if (!parcel.empty()) comm_.broadcast(parcel.data, front.layout.grid().ranks_in_col(front.col), rank_.place());
  }

 private:
  /// The next panel waits for these copies, so they go before the updates.
  void copy(const Block<T>& from, const Block<T>& to, Mode mode) const {
    Task task = copy_task(rank_.devices, from, to, mode, rank_.gpu);
    task.priority = 2;
    task.urgent = true;
    comm_.submit(std::move(task));
  }

  void send_copy(const Block<T>& block, int to) const {
    const Block<T> parcel = rank_.parcel(block.rows, block.cols, comm_.rank());
    copy(block, parcel, Mode::write);
    comm_.send(parcel.data, to, rank_.place());
  }

  /// Calls `visit` with each other rank that has open rows of a gathered panel, and with those rows.
  template <class Visit>
  static void for_each_other_line(const LargeFront<T>& front, const Block<T>& whole, const Panel& panel, Visit visit) {
    const Axis& rows = front.layout.rows();
    for (Index line = 0, first = rows.open(panel.row); line < front.layout.grid().rows; ++line) {
      if (line == panel.row || rows.open(line) == 0) continue;
      visit(front.layout.grid().rank_at(line, panel.col), whole.row_range(first, first + rows.open(line)));
      first += rows.open(line);
    }
  }

  const Rank<T>& rank_;
  runtime::Communicator& comm_;
};

/// Tells all ranks of a part's grid how many pivots each child has delayed, and notes that for the stand-ins.
template <class T>
void learn_delays(runtime::Communicator& comm, FactorRun<T>& run, const Part& part) {
  const std::span<const Index> children = run.structure.tree.children_of(part.begin);
  if (children.empty()) return;
  const auto is_stand_in = [&](Index c) { return run.partition.crossing_of[c] == none; };
  std::vector<Index> own;
  for (const Index c : children) own.push_back(run.log.delayed_by(c));
  const std::vector<Index> all =
      reduce_for_all(comm, part.tiling.grid, own, [](Index a, Index b) { return std::max(a, b); });
  for (Index k = 0; k < count(children); ++k) {
    assert(is_stand_in(children[k]) || own[k] == all[k]);
    if (!is_stand_in(children[k]) || all[k] == 0) continue;
    std::vector<Index> unmoved(all[k]);
    std::iota(unmoved.begin(), unmoved.end(), 0);
    run.log.note(children[k], {0, unmoved, unmoved});
  }
}

}  // namespace

template <class T>
void factor_shared(const Rank<T>& rank, FactorRun<T>& run) {
  GridOwners<T> owners(rank, run.tally);
  for (Index p = 0; p < count(run.partition.parts); ++p) {
    if (run.partition.parts[p].ranks() == 1) continue;
    learn_delays(rank.comm, run, run.partition.parts[p]);
    Procedure procedure = factor_large_front(run, p, owners);
    for (std::span<const Data<Index>> awaited = procedure.advance({}); !awaited.empty(); run.report_progress()) {
      const runtime::Acquired<Index> numbers = rank.comm.await(awaited.front());
      awaited = procedure.advance({numbers.data()});
    }
  }
  rank.comm.wait();
}

#define SLUICE_INSTANTIATE(T) template void factor_shared(const Rank<T>&, FactorRun<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
