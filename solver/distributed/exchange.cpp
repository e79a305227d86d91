// The messages of a shared front's assembly. Each rank sends each other what it holds of the children and falls to
// that rank: first the indices, and then the values, a few blocks to a message, so that packing, travel and assembly
// overlap. The addends that result are in the order of their senders.
#include <queue>

#include "distributed/shared_front.hpp"

namespace sluice::distributed {
namespace {

/// A message of values ends with the block that brings it to this many.
constexpr Offset message_entries = 1 << 15;

/// Some rows, or columns, of an addend: a range in the list of all picks.
struct Pick {
  Offset first = 0;
  Index size = 0;
};

/// The rows and columns of an addend that go to one rank.
template <class T>
struct Cutting {
  Block<T> block;
  Pick rows;
  Pick cols;

  Offset entries() const { return Offset{rows.size} * cols.size; }

  /// Copies them to `out`. `picks` is on the host, and `device_picks` is the same where the kernels are.
  void pack(TileKernels<T>& kernels, View<T> from, const Index* picks, const Index* device_picks, T* out) const {
    const View<T> to = packed(out, rows.size, cols.size);
    if (rows.size == block.rows) return kernels.copy(from, to, device_picks + cols.first);
    const Index* wanted = picks + cols.first;
    for (Index begin = 0, end = 1; begin < cols.size; begin = end++) {
      while (end < cols.size && wanted[end] == wanted[end - 1] + 1) ++end;
      const kernels::ChildVectors<T> run{to.col_range(begin, end), device_picks + rows.first};
      kernels.send_vectors(from.col_range(wanted[begin], wanted[end - 1] + 1), {&run, 1});
    }
  }
};

template <class T>
class Exchange {
 public:
  Exchange(const Rank<T>& rank, const LargeFront<T>& front, const Addends<T>& own)
      : rank_(rank), front_(front), layout_(front.layout), grid_(layout_.grid()), own_(own) {
    for (const auto& [block, row_map, col_map] : own.list) {
      rows_for_.push_back(pick(layout_.rows(), row_map, block.rows));
      cols_for_.push_back(pick(layout_.cols(), col_map, block.cols));
    }
    picks_handle_ = adopt(rank.comm.runtime(), *picks_);
  }

  /// With a single row of ranks, a rank's own addends need no copy: the kernels skip the columns that are not theirs.
  Addends<T> run() && {
    const auto stays = [&](int other) { return other == rank_.comm.rank() && grid_.rows == 1; };
    for (const int to : grid_.ranks()) {
      if (!stays(to)) send(to);
    }
    for (const int from : grid_.ranks()) stays(from) ? keep() : receive(from);
    return std::move(result_);
  }

 private:
  /// Sorts an addend's rows, or columns, by the line that they go to. Returns the pick of each line.
  std::vector<Pick> pick(const Axis& axis, Offset map, Index size) {
    const auto line_of = [&](Index i) { return axis.places[own_.maps[map + i]].line; };
    std::vector<Pick> lines(axis.positions.size());
    for (Index i = 0; i < size; ++i) ++lines[line_of(i)].size;
    Offset end = std::ssize(*picks_);
    for (Pick& line : lines) line = {std::exchange(end, end + line.size), 0};
    picks_->resize(end);
    for (Index i = 0; i < size; ++i) (*picks_)[lines[line_of(i)].first + lines[line_of(i)].size++] = i;
    return lines;
  }

  /// The indices are, for each block: its numbers of rows and of columns, and then where these go on the receiver.
  void send(int to) {
    std::vector<Index> indices;
    std::vector<Cutting<T>> cuttings;
    const auto list = [&](Pick chosen, const Axis& axis, Offset map) {
      for (Index k = 0; k < chosen.size; ++k)
        indices.push_back(axis.places[own_.maps[map + (*picks_)[chosen.first + k]]].index);
    };
    for (Index a = 0; a < count(own_.list); ++a) {
      const Cutting<T> cutting{own_.list[a].block, rows_for_[a][grid_.row_of(to)], cols_for_[a][grid_.col_of(to)]};
      if (cutting.entries() == 0) continue;
      indices.insert(indices.end(), {cutting.rows.size, cutting.cols.size});
      list(cutting.rows, layout_.rows(), own_.list[a].row_map);
      list(cutting.cols, layout_.cols(), own_.list[a].col_map);
      cuttings.push_back(cutting);
    }
    rank_.comm.post(std::move(indices), to);
    for (auto next = cuttings.begin(); next != cuttings.end();) {
      const auto first = next;
      Offset size = 0;
      for (; next != cuttings.end() && size < message_entries; ++next) size += next->entries();
      const Data<T> values = message_of(size);
      pack({first, next}, values);
      to == rank_.comm.rank() ? own_messages_.push(values) : rank_.comm.send(values, to, rank_.place());
    }
  }

  Data<T> message_of(Offset size) const { return rank_.devices.create(size, {.pinned = rank_.gpu != none}); }

  void pack(std::vector<Cutting<T>> cuttings, const Data<T>& values) const {
    Task task{.name = "pack", .data = {write(values), read(picks_handle_)}, .priority = 1};
    for (const Cutting<T>& cutting : cuttings) add_access(task.data, read(cutting.block.data));
    rank_.submit(std::move(task), [values, cuttings = std::move(cuttings), picks = picks_, handle = picks_handle_](
                                      TaskContext& c, TileKernels<T>& kernels) {
      for (T* next = c[values]; const Cutting<T>& cutting : cuttings) {
        cutting.pack(kernels, cutting.block.in(c), picks->data(), c[handle],
                     std::exchange(next, next + cutting.entries()));
      }
    });
  }

  void receive(int from) {
    std::vector<Index>& maps = result_.maps;
    Offset k = std::ssize(maps);
    append(maps, rank_.comm.template take<Index>(from));
    while (k < std::ssize(maps)) {
      const std::size_t first = result_.list.size();
      Offset size = 0;
      for (; k < std::ssize(maps) && size < message_entries; k += 2 + maps[k] + maps[k + 1]) {
        result_.list.push_back({{{}, size, maps[k], maps[k], maps[k + 1]}, k + 2, k + 2 + maps[k]});
        size += Offset{maps[k]} * maps[k + 1];
      }
      const bool own = from == rank_.comm.rank();
      const Data<T> values = own ? own_messages_.front() : message_of(size);
      own ? own_messages_.pop() : rank_.comm.receive(values, from, rank_.place());
      for (auto& addend : std::span(result_.list).subspan(first)) addend.block.data = values;
    }
  }

  void keep() {
    std::vector<Index>& maps = result_.maps;
    for (const auto& [block, row_map, col_map] : own_.list) {
      result_.list.push_back({block, std::ssize(maps), std::ssize(maps) + block.rows});
      append(maps, std::span(own_.maps).subspan(row_map, block.rows));
      for (const Index position : std::span(own_.maps).subspan(col_map, block.cols)) {
        const Axis::Place place = layout_.cols().places[position];
        maps.push_back(place.line == front_.col ? place.index : none);
      }
    }
  }

  const Rank<T>& rank_;
  const LargeFront<T>& front_;
  const Layout& layout_;
  const Grid& grid_;
  const Addends<T>& own_;
  std::vector<std::vector<Pick>> rows_for_;  ///< For each own addend, and each line.
  std::vector<std::vector<Pick>> cols_for_;
  std::shared_ptr<std::vector<Index>> picks_ = std::make_shared<std::vector<Index>>();
  Data<Index> picks_handle_;
  std::queue<Data<T>> own_messages_;  ///< From this rank to itself.
  Addends<T> result_;
};

}  // namespace

template <class T>
Addends<T> exchange_addends(const Rank<T>& rank, const LargeFront<T>& front, const Addends<T>& own) {
  return Exchange<T>(rank, front, own).run();
}

#define SLUICE_INSTANTIATE(T) \
  template Addends<T> exchange_addends(const Rank<T>&, const LargeFront<T>&, const Addends<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
