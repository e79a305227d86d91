#include "factor/view.hpp"

#include "factor/settle.hpp"

namespace sluice {
namespace {

template <class T>
void copy_diagonal(const SubtreeFactors<T>& subtree, Index above, T* next) {
  for (const kernels::cpu::SweptFront<T>& front : subtree.fronts) {
    for (Index i = above; i < front.pivots; ++i)
      next[i] = front.panel[i * (Offset{front.pivots} + front.border + 1) - above];
    next += front.pivots;
  }
}

template <class T>
Task copy_diagonal(const FactorView<T>& view, const Batch<T>& batch, int gpu, Index above, const Data<T>& diagonal) {
  std::vector<kernels::PivotRun> list(batch.members.size());
  for (Index i = 0; i < count(list); ++i) {
    const Front& front = view.structure.tree.fronts[batch.members[i]];
    list[i] = {batch.fronts[i].factors, front.order(), front.pivots, front.first_pivot};
  }
  const Data<kernels::PivotRun> fronts = view.devices.runtime().adopt(std::move(list));
  return view.devices.with_gpu_body({.name = "copy pivots",
                                     .data = {read(batch.factors), read(fronts), read_write(diagonal)},
                                     .place = place_of(gpu)},
                                    [=, factors = batch.factors](TaskContext& c, GpuKernels<T>& kernels) {
                                      kernels.copy_pivots(c[fronts], count(fronts), c[factors], above, c[diagonal]);
                                    });
}

template <class T>
Task copy_diagonal(const FactorView<T>& view, const Tile<T>& tile, Index first, Index above, const Data<T>& diagonal) {
  Block<T> from = tile.rows(tile.rows_above, tile.rows_above + 1).col_range(above, tile.eliminated);
  ++from.stride;
  return copy_task<T>(view.devices, from, {diagonal, first + above, 1, 1, from.cols}, runtime::Mode::read_write,
                      tile.gpu);
}

}  // namespace

Structure::Structure(runtime::Runtime& rt, AssemblyTree given)
    : tree(std::move(given)),
      entries(lend(rt, tree.entries)),
      row_maps(lend(rt, tree.row_maps)),
      col_maps(tree.col_maps.empty() ? row_maps : lend(rt, tree.col_maps)),
      row_order(lend(rt, tree.row_order)),
      col_order(lend(rt, tree.col_order)),
      pairs(lend(rt, tree.pairs)) {
  assert(is_consistent(tree));
}

template <class T>
Pieces<T> FactorView<T>::pieces_of(Index f) const {
  const Index p = partition.part_of[f];
  const Index k = f - partition.parts[p].begin;
  if (const auto* subtree = std::get_if<SubtreeFactors<T>>(&factors[p])) {
    const auto [first, pivots, border] = subtree->fronts[k];
    const Data<T> data(devices.runtime().borrow(std::span(first, form.packed_entries(pivots, border))));
    return {form.packed_pieces(data, 0, pivots, border)};
  }
  if (const auto* forest = std::get_if<ForestFactors<T>>(&factors[p])) {
    const Index i = forest->positions[k];
    const auto holds_it = [&](const Batch<T>& batch) { return i < count(batch.members) && batch.members[i] == f; };
    const Batch<T>& batch = *std::ranges::find_if(forest->batches, holds_it);
    return {form.packed_pieces(batch.factors, batch.fronts[i].factors, batch.fronts[i].pivots, batch.fronts[i].border)};
  }
  if (k != 0) return {};  // a stand-in
  const auto& front = std::get<LargeFront<T>>(factors[p]);
  Pieces<T> pieces{{}, front.rows(), front.cols()};
  for (const Tile<T>& tile : front.tiles) {
    pieces.list.push_back({tile.top, tile.positions.empty() ? tile.first_row : count(pieces.rows), tile.first_col});
    append(pieces.rows, tile.positions);
  }
  return pieces;
}

template <class T>
std::vector<T> FactorView<T>::diagonal(Index above) const {
  std::vector<T> values(structure.tree.row_order.size());
  const auto first_pivot = [&](Index p) { return structure.tree.fronts[partition.parts[p].begin].first_pivot; };
  for (Index p = 0; p < count(factors); ++p) {
    if (const auto* subtree = std::get_if<SubtreeFactors<T>>(&factors[p]))
      copy_diagonal(*subtree, above, values.data() + first_pivot(p));
  }
  const Data<T> handle = devices.runtime().borrow(std::span(values));
  TaskGroup group(devices.runtime());
  for (Index p = 0; p < count(factors); ++p) {
    if (const auto* forest = std::get_if<ForestFactors<T>>(&factors[p])) {
      for (const Batch<T>& batch : forest->batches)
        group.submit(copy_diagonal(*this, batch, partition.parts[p].gpu, above, handle));
    }
    const auto* front = std::get_if<LargeFront<T>>(&factors[p]);
    for (Index s = 0; front != nullptr && s < count(front->layout.panels()); ++s) {
      const Panel& panel = front->layout.panels()[s];
      if (!front->factors(panel) || panel.found <= above) continue;
      group.submit(copy_diagonal(*this, front->tile_of(s), first_pivot(p) + panel.first_pivot, above, handle));
    }
  }
  group.wait();
  return values;
}

#define SLUICE_INSTANTIATE(T) template struct FactorView<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
