// Each rank sends each other rank of the grid what it holds of the children and falls to that rank: first the indices,
// and then the values, a few pieces to a message, so that packing, travel and assembly overlap. Every tile takes its
// addends in the order of their senders.
#include <algorithm>
#include <map>
#include <queue>

#include "distributed/shared_front.hpp"

namespace sluice::distributed {
namespace {

/// A message of values ends with the block that brings it to this many.
constexpr Offset message_entries = 1 << 15;

/// Some rows, or columns, of a piece: a range in the list of all picks.
struct Pick {
  Offset first = 0;
  Index size = 0;
};

/// The part of a piece that goes to one rank.
template <class T>
struct Cutting {
  Block<T> piece;
  Pick rows;
  Pick cols;

  /// `picks` is on the host, and `device_picks` is the same where the kernels are.
  void pack(TileKernels<T>& kernels, const TaskContext& context, const Index* picks, const Index* device_picks,
            T* out) const {
    const View<T> from = piece.in(context);
    const View<T> to = packed(out, rows.size, cols.size);
    if (rows.size == piece.rows) return kernels.copy(from, to, device_picks + cols.first);
    const Index* wanted = picks + cols.first;
    for (Index begin = 0, end = 1; begin < cols.size; begin = end++) {
      while (end < cols.size && wanted[end] == wanted[end - 1] + 1) ++end;
      const kernels::ChildVectors<T> run{to.col_range(begin, end), device_picks + rows.first};
      kernels.send_vectors(from.col_range(wanted[begin], wanted[end - 1] + 1), {&run, 1});
    }
  }
};

template <class T>
class Assembly {
  /// A block, and where the maps of its rows and columns start.
  struct Addend {
    Block<T> block;
    Offset row_map;
    Offset col_map;
  };

  /// A piece, with the positions of its rows and columns in the front, and those that go to each line of the grid.
  struct Sorted {
    Block<T> block;
    std::span<const Index> rows;
    std::span<const Index> cols;
    std::vector<Pick> rows_for;
    std::vector<Pick> cols_for;
  };

 public:
  Assembly(const Site<T>& site, SharedFactors<T>& front, std::vector<Leftover<T>> leftovers)
      : site_(site), front_(front), layout_(front.layout), grid_(layout_.grid()), leftovers_(std::move(leftovers)) {
    for (const Leftover<T>& child : leftovers_) {
      for (const Piece<T>& piece : child.pieces) {
        const auto rows = std::span(child.rows).subspan(piece.first_row, piece.block.rows);
        const auto cols = std::span(child.cols).subspan(piece.first_col, piece.block.cols);
        pieces_.push_back({piece.block, rows, cols, pick(layout_.rows(), rows), pick(layout_.cols(), cols)});
      }
    }
    picks_handle_ = adopt(std::vector(*picks_));
  }

  void make_tiles(Index border_width) {
    const Index rows = count(layout_.rows().positions[front_.row]);
    const Index cols = count(layout_.cols().positions[front_.col]);
    const auto block = [&](Index height, Index width) {
      const Offset stride = (height + 7) / 8 * 8;  // aligned columns get the fastest kernels
      return Block<T>{site_.devices.create(stride * width), 0, stride, height, width};
    };
    Index number = front_.col;
    for (Index first = 0; first < cols; first += front_.tiles.back().top.cols, number += grid_.cols) {
      const bool is_panel = number < count(layout_.panels());
      const Index width = is_panel ? layout_.panels()[number].width : std::min(border_width, cols - first);
      const Index top = is_panel ? rows : layout_.rows().summed[front_.row];
      tile_of_.insert(tile_of_.end(), width, count(front_.tiles));
      front_.tiles.push_back({first, number, block(top, width), block(rows - top, width)});
    }
    addends_.resize(front_.tiles.size());
  }

  /// With a single row of ranks, a rank's own part needs no copy: the kernels skip the columns that are not theirs.
  void exchange() {
    const auto stays = [&](int rank) { return rank == site_.comm.rank() && grid_.rows == 1; };
    for (const int to : grid_.ranks()) {
      if (!stays(to)) send(to);
    }
    for (const int from : grid_.ranks()) stays(from) ? keep() : receive(from);
    pieces_.clear();
    leftovers_.clear();
  }

  void sum(const Data<T>& values, std::span<const Entry> all_entries, kernels::Growth growth) {
    std::vector<std::vector<Entry>> entries(front_.tiles.size());
    for (const Entry& entry : all_entries) {
      const Axis::Place row = layout_.rows().places[growth(entry.row)];
      const Axis::Place col = layout_.cols().places[growth(entry.col)];
      if (row.line != front_.row || col.line != front_.col) continue;
      entries[tile_of_[col.index]].push_back({entry.source, entry.exponent, row.index, col.index});
    }
    const Data<Index> maps = adopt(std::move(maps_));
    for (Index t = 0; t < count(front_.tiles); ++t) {
      const SharedTile<T>& tile = front_.tiles[t];
      if (tile.top.empty() && tile.bottom.empty()) continue;
      const Offset size = count(entries[t]);
      const Data<Entry> own = adopt(std::move(entries[t]));
      Task task{.name = "assemble",
                .data = {write(tile.top.data), write(tile.bottom.data), read(maps), read(own), read(values)},
                .priority = -2 * std::int64_t{tile.panel},
                .urgent = tile.panel == 0};
      for (const Addend& addend : addends_[t]) add_access(task.data, read(addend.block.data));
      site_.submit(std::move(task), [=, addends = std::move(addends_[t])](TaskContext& c, TileKernels<T>& kernels) {
        std::vector<kernels::Addend<T>> views;
        views.reserve(addends.size());
        for (const Addend& a : addends) views.push_back({a.block.in(c), c[maps] + a.row_map, c[maps] + a.col_map});
        kernels.assemble({tile.top.in(c), tile.bottom.in(c), tile.first_col}, {c[own], size, c[values], {}}, views);
      });
    }
  }

 private:
  template <class U>
  Data<U> adopt(std::vector<U> list) const {
    return list.empty() ? Data<U>() : site_.runtime().adopt(std::move(list));
  }

  std::vector<Pick> pick(const Axis& axis, std::span<const Index> positions) {
    std::vector<Pick> lines(axis.positions.size());
    for (const Index position : positions) ++lines[axis.places[position].line].size;
    Offset end = std::ssize(*picks_);
    for (Pick& line : lines) line = {std::exchange(end, end + line.size), 0};
    picks_->resize(end);
    for (Index i = 0; i < count(positions); ++i) {
      Pick& line = lines[axis.places[positions[i]].line];
      (*picks_)[line.first + line.size++] = i;
    }
    return lines;
  }

  /// The indices are, for each block: its numbers of rows and of columns, and then where these go on the receiver.
  void send(int to) {
    std::vector<Index> indices;
    std::vector<Cutting<T>> cuttings;
    const auto list = [&](Pick chosen, const Axis& axis, std::span<const Index> positions) {
      for (const Index i : std::span(*picks_).subspan(chosen.first, chosen.size))
        indices.push_back(axis.places[positions[i]].index);
    };
    for (const Sorted& piece : pieces_) {
      const Cutting<T> cutting{piece.block, piece.rows_for[grid_.row_of(to)], piece.cols_for[grid_.col_of(to)]};
      if (cutting.rows.size == 0 || cutting.cols.size == 0) continue;
      indices.insert(indices.end(), {cutting.rows.size, cutting.cols.size});
      list(cutting.rows, layout_.rows(), piece.rows);
      list(cutting.cols, layout_.cols(), piece.cols);
      cuttings.push_back(cutting);
    }
    site_.comm.post(std::move(indices), to);
    for (auto next = cuttings.begin(); next != cuttings.end();) {
      const auto first = next;
      Offset size = 0;
      for (; next != cuttings.end() && size < message_entries; ++next)
        size += Offset{next->rows.size} * next->cols.size;
      const Data<T> values = message_of(size);
      pack({first, next}, values);
      to == site_.comm.rank() ? own_messages_.push(values) : site_.comm.send(values, to, site_.place());
    }
  }

  Data<T> message_of(Offset size) const { return site_.devices.create(size, {.pinned = site_.gpu != none}); }

  void pack(std::vector<Cutting<T>> cuttings, const Data<T>& values) const {
    Task task{.name = "pack", .data = {write(values), read(picks_handle_)}, .priority = 1};
    for (const Cutting<T>& cutting : cuttings) add_access(task.data, read(cutting.piece.data));
    site_.submit(std::move(task), [values, cuttings = std::move(cuttings), picks = picks_, handle = picks_handle_](
                                      TaskContext& c, TileKernels<T>& kernels) {
      T* next = c[values];
      for (const Cutting<T>& cutting : cuttings) {
        cutting.pack(kernels, c, picks->data(), c[handle],
                     std::exchange(next, next + Offset{cutting.rows.size} * cutting.cols.size));
      }
    });
  }

  void receive(int from) {
    const std::vector<Index> indices = site_.comm.template take<Index>(from);
    const Offset first = std::ssize(maps_);
    append(maps_, indices);
    for (Offset k = 0; k < std::ssize(indices);) {
      std::vector<Addend> blocks;
      Offset size = 0;
      for (; k < std::ssize(indices) && size < message_entries; k += 2 + indices[k] + indices[k + 1]) {
        blocks.push_back(
            {{{}, size, indices[k], indices[k], indices[k + 1]}, first + k + 2, first + k + 2 + indices[k]});
        size += Offset{indices[k]} * indices[k + 1];
      }
      const bool own = from == site_.comm.rank();
      const Data<T> values = own ? own_messages_.front() : message_of(size);
      own ? own_messages_.pop() : site_.comm.receive(values, from, site_.place());
      for (Addend& addend : blocks) {
        addend.block.data = values;
        add(addend);
      }
    }
  }

  void keep() {
    for (const Sorted& piece : pieces_) {
      const Offset rows = std::ssize(maps_);
      append(maps_, piece.rows);
      const Offset cols = std::ssize(maps_);
      for (const Index position : piece.cols) {
        const Axis::Place place = layout_.cols().places[position];
        maps_.push_back(place.line == front_.col ? place.index : none);
      }
      add({piece.block, rows, cols});
    }
  }

  /// Gives each tile the shortest run of the block's columns that holds all of its own.
  void add(const Addend& addend) {
    std::map<Index, std::pair<Index, Index>> runs;
    for (Index j = 0; j < addend.block.cols && addend.block.rows > 0; ++j) {
      const Index col = maps_[addend.col_map + j];
      if (col != none) runs.try_emplace(tile_of_[col], j, j).first->second.second = j + 1;
    }
    for (const auto& [t, run] : runs) {
      const auto [begin, end] = run;
      addends_[t].push_back(
          {addend.block.block(0, begin, addend.block.rows, end - begin), addend.row_map, addend.col_map + begin});
    }
  }

  const Site<T>& site_;
  SharedFactors<T>& front_;
  const Layout& layout_;
  const Grid& grid_;
  std::vector<Leftover<T>> leftovers_;
  std::vector<Sorted> pieces_;
  std::shared_ptr<std::vector<Index>> picks_ = std::make_shared<std::vector<Index>>();
  Data<Index> picks_handle_;
  std::queue<Data<T>> own_messages_;
  std::vector<Index> tile_of_;  ///< For each of the rank's columns.
  std::vector<Index> maps_;
  std::vector<std::vector<Addend>> addends_;  ///< For each tile.
};

}  // namespace

template <class T>
SharedFactors<T> assemble_shared(const Site<T>& site, const Sharing& sharing, Layout layout, const Data<T>& values,
                                 std::span<const Entry> entries, kernels::Growth growth,
                                 std::vector<Leftover<T>> leftovers) {
  const int rank = site.comm.rank();
  SharedFactors<T> front{std::move(layout), sharing.grid.row_of(rank), sharing.grid.col_of(rank)};
  Assembly<T> assembly(site, front, std::move(leftovers));
  assembly.make_tiles(sharing.border_width);
  assembly.exchange();
  assembly.sum(values, entries, growth);
  return front;
}

#define SLUICE_INSTANTIATE(T)                                                                       \
  template SharedFactors<T> assemble_shared(const Site<T>&, const Sharing&, Layout, const Data<T>&, \
                                            std::span<const Entry>, kernels::Growth, std::vector<Leftover<T>>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
