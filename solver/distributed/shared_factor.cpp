// Runs the schedule of a large front on a grid of ranks.
//
// A factored panel goes along the rows of the grid in a ring, whose next rank is the one that needs it first. What the
// form makes of the pivots' rows goes down the columns.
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

  Block<T> parcel_from(const LargeFront<T>& front, int row, int col, Index rows, Index cols) override {
    return rank_.parcel(rows, cols, front.layout.grid().rank_at(row, col));
  }

  void send_along(const LargeFront<T>& front, const Block<T>& parcel) override {
    comm_.relay(parcel.data, front.layout.grid().ranks_in_row(front.row), rank_.place());
  }

  /// A tree is quicker for the last rank, and a ring spares the first one's link.
  void send_down(const LargeFront<T>& front, const Block<T>& parcel, bool awaited) override {
    if (parcel.empty()) return;
    const std::vector<int> ranks = front.layout.grid().ranks_in_col(front.col);
    awaited ? comm_.broadcast(parcel.data, ranks, rank_.place()) : comm_.relay(parcel.data, ranks, rank_.place());
  }

  void tell_all(const LargeFront<T>& front, const Data<Index>& numbers) override {
    comm_.broadcast(numbers, front.layout.grid().ranks());
  }

  Data<Index> agree(const LargeFront<T>& front, Index s, std::vector<Data<Index>> flags) override {
    const Panel& panel = front.layout.panels()[s];
    const int owner = front.layout.rank_of(panel);
    const auto new_flag = [&] { return comm_.runtime().template create<Index>(1, {.owner = owner}); };
    Data<Index> any = front.factors(panel) && flags.size() == 1 ? flags.front() : new_flag();
    if (!front.factors(panel)) {
      for (const Data<Index>& flag : flags) comm_.send(flag, owner);
    } else if (flags.size() > 1) {
      for (const int other : front.layout.grid().ranks_in_col(panel.col)) {
        if (other != owner) comm_.receive(flags.emplace_back(new_flag()), other);
      }
      Task task{.name = "agree", .data = {write(any)}, .priority = 3, .place = runtime::Place::cpu()};
      for (const Data<Index>& flag : flags) task.data.push_back(read(flag));
      task.cpu = [any, flags](TaskContext& c) {
        *c[any] = std::ranges::any_of(flags, [&](const Data<Index>& flag) { return *c[flag] != 0; }) ? 1 : 0;
      };
      comm_.submit(std::move(task));
    }
    tell_all(front, any);
    return any;
  }

  Block<T> gather_panel(const LargeFront<T>& front, Index s) override {
    const Layout& layout = front.layout;
    const Panel& panel = layout.panels()[s];
    if (front.col != panel.col || layout.rows().open(front.row) == 0) return {};
    const Block<T> own = front.open_rows_of(s);
    if (front.row != panel.row) {
      send_stacked({}, own, layout.rank_of(panel));
      return {};
    }
    Block<T> whole = new_block(rank_.devices, layout.order() - layout.eliminated(), panel.width);
    copy_now(own, whole.row_range(0, own.rows), Mode::write);
    for_each_other_line(front, whole, panel, [&](int other, const Block<T>& rows) {
      if (rows.empty()) return;
      const Block<T> parcel = rank_.parcel(rows.rows, rows.cols, other);
      comm_.receive(parcel.data, other, rank_.place());
      copy_now(parcel, rows, Mode::read_write);
    });
    return whole;
  }

  void scatter_panel(const LargeFront<T>& front, Index s, const Block<T>& whole, const Block<T>& columns) override {
    const Panel& panel = front.layout.panels()[s];
    if (front.col != panel.col || columns.empty()) return;
    if (front.row != panel.row) return comm_.receive(columns.data, front.layout.rank_of(panel), rank_.place());
    copy_now(whole.row_range(0, columns.rows), columns, Mode::write);
    const Block<T> square = whole.row_range(0, front.layout.is_symmetric() ? panel.width : 0);
    for_each_other_line(front, whole, panel,
                        [&](int other, const Block<T>& rows) { send_stacked(square, rows, other); });
  }

 private:
  /// The next panel waits for these copies, so they go before the updates.
  void copy_now(const Block<T>& from, const Block<T>& to, Mode mode) const {
    if (!from.empty()) this->copy(from, to, mode, {.priority = 2, .place = rank_.place(), .urgent = true});
  }

  /// Sends one block above the other, unless both are empty.
  void send_stacked(const Block<T>& above, const Block<T>& below, int to) const {
    const Block<T> parcel = rank_.parcel(above.rows + below.rows, below.cols, comm_.rank());
    if (parcel.empty()) return;
    copy_now(above, parcel.row_range(0, above.rows), Mode::write);
    copy_now(below, last_rows(parcel, below.rows), above.empty() ? Mode::write : Mode::read_write);
    comm_.send(parcel.data, to, rank_.place());
  }

  /// Calls `visit` with each other rank that holds a gathered panel, and with its rows.
  template <class Visit>
  static void for_each_other_line(const LargeFront<T>& front, const Block<T>& whole, const Panel& panel, Visit visit) {
    const Axis& rows = front.layout.rows();
    for (Index line = 0, first = rows.open(panel.row); line < front.layout.grid().rows; ++line) {
      if (line == panel.row) continue;
      visit(front.layout.grid().rank_at(line, panel.col), whole.row_range(first, first + rows.open(line)));
      first += rows.open(line);
    }
  }

  const Rank<T>& rank_;
  runtime::Sequence& comm_;
};

/// Tells all ranks of a part's grid how many pivots each child has delayed, and notes that for the stand-ins.
template <class T>
void learn_delays(runtime::Sequence& comm, FactorRun<T>& run, const Part& part) {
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
    complete(factor_large_front(run, p, owners), rank.comm, run);
  }
  rank.comm.wait();
}

#define SLUICE_INSTANTIATE(T) template void factor_shared(const Rank<T>&, FactorRun<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
