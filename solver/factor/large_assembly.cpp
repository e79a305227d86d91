// The assembly of a large front: a task for each tile, which takes its addends in a fixed order.
#include "factor/factor_run.hpp"

namespace sluice {
namespace {

template <class T>
using AddendList = std::vector<typename Addends<T>::One>;

/// Cuts the rank's columns into tiles, which go to the GPUs in turn.
template <class T>
void make_tiles(const FactorRun<T>& run, Index p, LargeFront<T>& front) {
  const Layout& layout = front.layout;
  const int first_gpu = run.partition.parts[p].gpu;
  for (Index t = 0, first = 0; first < count(front.cols()); first += front.tiles[t++].top.cols) {
    const Index number = front.col + t * layout.grid().cols;
    const Index width = number < count(layout.panels())
                            ? layout.panels()[number].width
                            : std::min(layout.border_width(front.col), count(front.cols()) - first);
    Tile<T>& tile =
        front.tiles.emplace_back(Tile<T>{number, first, first_gpu == none ? none : (first_gpu + t) % run.target.gpus});
    run.form.store_tile(run.devices, front, width, tile);
  }
}

/// Lists a piece of a symmetric contribution that starts on the diagonal. The rows at its top that the parent takes in
/// another order become a block of their own, which is mirrored: each of its entries is then there for both triangles,
/// and the lower one counts.
template <class T>
void add_symmetric(FactorRun<T>& run, Index p, Owners<T>& owners, const Block<T>& block, Offset map,
                   Addends<T>& addends) {
  const Index rows = kernels::disordered_rows(addends.maps.data() + map, block.rows, block.cols);
  const Index cols = std::min(rows, block.cols);
  if (cols < block.rows) addends.list.push_back({block.row_range(cols, block.rows), map + cols, map});
  if (rows == 0) return;
  const Block<T> mirrored = new_block(run.devices, cols, rows);
  owners.compute(run.task_of(p, run.partition.parts[p].gpu), "mirror", {read(block.data), write(mirrored.data)}, 0,
                 [=, symmetry = run.rule.symmetry](TaskContext& c, TileKernels<T>& kernels) {
                   kernels.mirror(block.in(c), symmetry, mirrored.in(c));
                 });
  addends.list.push_back({mirrored, map, map});
}

/// The same for a piece that lies wholly below the diagonal, as on a grid of several rows.
template <class T>
void add_below_diagonal(FactorRun<T>& run, Index p, Owners<T>& owners, const typename Addends<T>::One& piece,
                        Addends<T>& addends) {
  const auto& [block, row_map, col_map] = piece;
  addends.list.push_back(piece);
  const Index last_col = std::ranges::max(std::span(addends.maps).subspan(col_map, block.cols));
  Index rows = block.rows;
  while (rows > 0 && addends.maps[row_map + rows - 1] > last_col) --rows;
  if (rows == 0) return;
  const Block<T> turned = new_block(run.devices, block.cols, rows);
  owners.compute(run.task_of(p, run.partition.parts[p].gpu), "mirror", {read(block.data), write(turned.data)}, 0,
                 [=, from = block, symmetry = run.rule.symmetry](TaskContext& c, TileKernels<T>& kernels) {
                   kernels.transpose(from.in(c), symmetry, turned.in(c));
                 });
  addends.list.push_back({turned, col_map, row_map});
}

/// Takes what this rank holds of the children's contribution blocks, mapped to positions in the front of part p.
template <class T>
Addends<T> take_contributions(FactorRun<T>& run, Index p, Owners<T>& owners) {
  const Index f = run.partition.parts[p].begin;
  // Ranks send each other whole columns of an addend. In narrow strips, little of that lies above the diagonal.
  const Index strip = run.partition.parts[p].ranks() > 1 ? 512 : INT32_MAX / 2;
  Addends<T> addends;
  std::vector<Index>& maps = addends.maps;
  run.log.list_maps(f, maps);
  for (Offset next = 0; const Index child : run.structure.tree.children_of(f)) {
    const Offset rows = next;
    const Offset cols = rows + run.log.contribution_order(child);
    next = cols + run.log.contribution_order(child);
    if (run.partition.crossing_of[child] == none) continue;  // a stand-in
    const Pieces<T> held = std::exchange(run.contribution(child), {});
    // The held rows and columns ascend, so each map can be cut down to them in place.
    assert(std::ranges::is_sorted(held.rows) && std::ranges::is_sorted(held.cols));
    for (Index i = 0; i < count(held.rows); ++i) maps[rows + i] = maps[rows + held.rows[i]];
    for (Index j = 0; j < count(held.cols); ++j) maps[cols + j] = maps[cols + held.cols[j]];
    for (const auto& [block, first_row, first_col] : held.list) {
      if (block.empty()) continue;
      if (!run.structure.tree.is_symmetric()) {
        addends.list.push_back({block, rows + first_row, cols + first_col});
        continue;
      }
      if (!held.rows.empty() && held.rows[first_row] != held.cols[first_col]) {
        add_below_diagonal(run, p, owners, {block, rows + first_row, cols + first_col}, addends);
        continue;
      }
      for (Index j = 0; j < block.cols; j += strip) {
        add_symmetric(run, p, owners, block.block(j, j, block.rows - j, std::min(strip, block.cols - j)),
                      rows + first_row + j, addends);
      }
    }
  }
  return addends;
}

/// For each tile, the shortest run of each addend's columns that holds all that go there.
template <class T>
std::vector<AddendList<T>> sort_by_tile(const Addends<T>& addends, const LargeFront<T>& front) {
  std::vector<Index> tile_of;
  for (Index t = 0; t < count(front.tiles); ++t) tile_of.insert(tile_of.end(), front.tiles[t].top.cols, t);
  std::vector<AddendList<T>> lists(front.tiles.size());
  for (const auto& [block, row_map, col_map] : addends.list) {
    std::vector<std::pair<Index, Index>> runs(lists.size(), {none, none});
    for (Index j = 0; j < block.cols; ++j) {
      if (addends.maps[col_map + j] == none) continue;
      auto& run = runs[tile_of[addends.maps[col_map + j]]];
      run = {run.first == none ? j : run.first, j + 1};
    }
    for (Index t = 0; t < count(lists); ++t) {
      const auto [begin, end] = runs[t];
      if (begin != none) lists[t].push_back({block.col_range(begin, end), row_map, col_map + begin});
    }
  }
  return lists;
}

/// The body of a tile's task.
template <class T>
struct TileSum {
  Data<T> values;
  Data<const Entry> entries;
  Offset first_entry;
  Offset entry_count;
  kernels::Growth growth;
  Data<Index> maps{};

  /// Replaces the front's entries by those that fall to this rank, in its own rows and columns.
  void keep_own(runtime::Runtime& rt, std::span<const Entry> all, const LargeFront<T>& front) {
    std::vector<Entry> own;
    for (const Entry& entry : all) {
      const Axis::Place row = front.layout.rows().places[growth(entry.row)];
      const Axis::Place col = front.layout.cols().places[growth(entry.col)];
      if (row.line == front.row && col.line == front.col)
        own.push_back({entry.source, entry.mirrored, entry.exponent, row.index, col.index});
    }
    first_entry = 0;
    entry_count = std::ssize(own);
    entries = adopt(rt, std::move(own));
    growth = {};
  }

  void operator()(const Tile<T>& tile, const AddendList<T>& addends, TaskContext& c, TileKernels<T>& kernels) const {
    std::vector<kernels::Addend<T>> views;
    views.reserve(addends.size());
    for (const auto& addend : addends)
      views.push_back({addend.block.in(c), c[maps] + addend.row_map, c[maps] + addend.col_map});
    kernels.assemble({tile.top.in(c), tile.bottom.in(c), tile.first_col, tile.first_row},
                     {c[entries] + first_entry, entry_count, c[values], growth}, views);
  }
};

}  // namespace

template <class T>
LargeFront<T> assemble_large_front(FactorRun<T>& run, Index p, Owners<T>& owners) {
  const Part& part = run.partition.parts[p];
  const Grid& grid = part.tiling.grid;
  const AssemblyTree& tree = run.structure.tree;
  const Front& planned = tree.fronts[part.begin];
  const kernels::Growth growth = run.admit(part.begin);
  LargeFront<T> front{
      Layout(part.tiling, growth.own + growth.delayed, planned.border, tree.is_symmetric(), tree.pairs_of(part.begin)),
      grid.row_of(run.target.rank), grid.col_of(run.target.rank)};
  make_tiles(run, p, front);

  Addends<T> addends = owners.exchange(front, take_contributions(run, p, owners));
  std::vector<AddendList<T>> lists = sort_by_tile(addends, front);
  const std::span<const Entry> entries = tree.entries_of(part.begin);
  TileSum<T> sum{run.values, run.structure.entries, planned.first_entry, std::ssize(entries), growth};
  if (grid.size() > 1) sum.keep_own(run.devices.runtime(), entries, front);
  sum.maps = adopt(run.devices.runtime(), std::move(addends.maps));

  for (Index t = 0; t < count(front.tiles); ++t) {
    const Tile<T>& tile = front.tiles[t];
    if (tile.top.empty() && tile.bottom.empty()) continue;
    std::vector data{write(tile.top.data), write(tile.bottom.data), read(sum.maps), read(sum.values),
                     read(sum.entries)};
    for (const auto& addend : lists[t]) add_access(data, read(addend.block.data));
    Task task = run.task_of(p, tile.gpu, -2 * tile.number);
    task.cost.bytes = 3.0 * static_cast<double>(tile.top.data.bytes() + tile.bottom.data.bytes());
    task.urgent = tile.number == 0;
    owners.compute(std::move(task), "assemble", std::move(data), 0, std::bind_front(sum, tile, std::move(lists[t])));
  }
  return front;
}

#define SLUICE_INSTANTIATE(T) template LargeFront<T> assemble_large_front(FactorRun<T>&, Index, Owners<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
