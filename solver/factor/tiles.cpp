#include "factor/tiles.hpp"

#include <algorithm>

namespace sluice {
namespace {

/// The columns of a piece that reach into one tile, and where the maps of its rows and columns start.
template <class T>
struct Share {
  Block<T> block;
  Offset row_map;
  Offset col_map;
};

/// Adds to `shares`, for each tile, the shortest run of the piece's columns that holds all that go there.
template <class T>
void share_out(const Share<T>& piece, const std::vector<Index>& maps, const std::vector<Index>& tile_of,
               std::vector<std::vector<Share<T>>>& shares) {
  std::vector<std::pair<Index, Index>> runs(shares.size(), {none, none});
  for (Index j = 0; j < piece.block.cols; ++j) {
    auto& run = runs[tile_of[maps[piece.col_map + j]]];
    run = {run.first == none ? j : run.first, j + 1};
  }
  for (std::size_t t = 0; t < shares.size(); ++t) {
    const auto [begin, end] = runs[t];
    if (begin == none) continue;
    shares[t].push_back(
        {piece.block.block(0, begin, piece.block.rows, end - begin), piece.row_map, piece.col_map + begin});
  }
}

}  // namespace

template <class T>
std::vector<Tile<T>> make_tiles(const FactorInputs<T>& inputs, const Part& part, Index pivots, Index border,
                                std::span<const Data<T>> earlier) {
  std::vector<Tile<T>> tiles;
  const auto block = [&](Index rows, Index cols) {
    const Offset stride = (rows + 7) / 8 * 8;  // aligned columns get the fastest kernels
    return Block<T>{inputs.devices.create(stride * cols), 0, stride, rows, cols};
  };
  const auto cut = [&](Index first, Index columns, Index most, Index top_rows) {
    const Index unit = most % 64 == 0 ? 64 : most % 8 == 0 ? 8 : 1;
    const Index pieces = (columns + most - 1) / most;
    const Index even = pieces == 0 ? 0 : ((columns + pieces - 1) / pieces + unit - 1) / unit * unit;
    for (Index col = 0; col < columns; col += even) {
      const Index width = std::min(even, columns - col);
      const int gpu = part.gpu == none ? none : (part.gpu + count(tiles)) % inputs.target.gpus;
      tiles.push_back({first + col, gpu, block(top_rows, width), block(pivots + border - top_rows, width)});
      Data<T>& top = tiles.back().top.data;
      if (tiles.size() <= earlier.size() && earlier[tiles.size() - 1].size() == top.size())
        top = earlier[tiles.size() - 1];
    }
  };
  cut(0, pivots, inputs.partition.panel_width, pivots + border);
  cut(pivots, border, inputs.partition.border_width, pivots);
  return tiles;
}

template <class T>
void assemble_tiles(FactorRun<T>& run, Index p, kernels::Growth growth, const std::vector<Tile<T>>& tiles) {
  const AssemblyTree& tree = run.structure.tree;
  const Index f = run.partition.parts[p].begin;
  std::vector<Index> tile_of;
  for (Index t = 0; t < count(tiles); ++t) tile_of.insert(tile_of.end(), tiles[t].width(), t);

  std::vector<Index> positions;
  std::vector<std::vector<Share<T>>> shares(tiles.size());
  Index first_delayed = 0;
  for (const Index child : tree.children_of(f)) {
    const auto rows = static_cast<Offset>(positions.size());
    run.log.append_map(child, tree.row_map(child), growth, first_delayed, positions);
    const auto cols = static_cast<Offset>(positions.size());
    run.log.append_map(child, tree.col_map(child), growth, first_delayed, positions);
    first_delayed += run.log.delayed_by(child);
    for (const Piece<T>& piece : std::exchange(run.contribution(child), {})) {
      share_out<T>({piece.block, rows + piece.first_row, cols + piece.first_col}, positions, tile_of, shares);
    }
  }

  const Data<Index> maps = positions.empty() ? Data<Index>() : run.devices.runtime().adopt(std::move(positions));
  const Offset first_entry = tree.fronts[f].first_entry;
  const auto entries = static_cast<Offset>(tree.entries_of(f).size());
  for (Index t = 0; t < count(tiles); ++t) {
    const Tile<T>& tile = tiles[t];
    Task task{.name = "assemble",
              .data = {write(tile.top.data), write(tile.bottom.data), read(maps), read(run.values),
                       read(run.structure.entries)},
              .priority = run.priority(p, -t),
              .cost = {.bytes = 3.0 * static_cast<double>(tile.top.data.bytes() + tile.bottom.data.bytes())},
              .place = place_of(tile.gpu),
              .urgent = t == 0};
    for (const Share<T>& share : shares[t]) add_access(task.data, read(share.block.data));
    run.submit(run.devices.with_body(
        std::move(task), [=, &run, shares = std::move(shares[t])](TaskContext& c, TileKernels<T>& kernels) {
          std::vector<kernels::Addend<T>> addends;
          addends.reserve(shares.size());
          for (const Share<T>& share : shares) {
            addends.push_back({share.block.in(c), c[maps] + share.row_map, c[maps] + share.col_map});
          }
          kernels.assemble({tile.top.in(c), tile.bottom.in(c), tile.first_col},
                           {c[run.structure.entries] + first_entry, entries, c[run.values], growth}, addends);
        }));
  }
}

#define SLUICE_INSTANTIATE(T)                                                                 \
  template std::vector<Tile<T>> make_tiles(const FactorInputs<T>&, const Part&, Index, Index, \
                                           std::span<const Data<T>>);                         \
  template void assemble_tiles(FactorRun<T>&, Index, kernels::Growth, const std::vector<Tile<T>>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
