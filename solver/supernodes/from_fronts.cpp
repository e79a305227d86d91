#include "supernodes/from_fronts.hpp"

#include <numeric>

#include "core/loops.hpp"

namespace sluice {
namespace {

/// The places of all fronts' borders, laid out as `maps` is. A parent's border is known before its children's.
Array<Index> border_places(const AssemblyTree& tree, const Array<Index>& maps) {
  Array<Index> places(maps.size());
  for (Index f = count(tree.fronts) - 1; f >= 0; --f) {
    const Front& front = tree.fronts[f];
    for (Offset k = front.first_map; k < front.first_map + front.border; ++k) {
      const Front& parent = tree.fronts[front.parent];
      places[k] =
          maps[k] < parent.pivots ? parent.first_pivot + maps[k] : places[parent.first_map + maps[k] - parent.pivots];
    }
  }
  return places;
}

}  // namespace

template <class T>
void visit_blocks(const FactorView<T>& view, std::span<const Index> fronts, bool parallel,
                  const std::function<void(Index, const FrontBlock<T>&)>& visit) {
  constexpr Index strip = 32;
  std::vector<Index> natural;
  for (const Index f : fronts) {
    const Pieces<T> pieces = view.pieces_of(f);
    while (count(natural) < view.structure.tree.fronts[f].order()) natural.push_back(count(natural));
    const std::span<const Index> rows = pieces.rows.empty() ? natural : pieces.rows;
    const std::span<const Index> cols = pieces.cols.empty() ? natural : pieces.cols;
    for (const Piece<T>& piece : pieces.list) {
      const Block<T>& block = piece.block;
      if (block.empty()) continue;
      const runtime::Acquired<T> values = runtime::acquire(block.data);
      const View<const T> whole{values.data() + block.offset, block.rows, block.cols, block.stride};
      const bool is_worth_sharing = parallel && Offset{block.rows} * block.cols > light_grain;
      runtime::parallel_chunks(view.devices.runtime(), block.cols, is_worth_sharing ? strip : block.cols,
                               [&](Index begin, Index end) {
                                 visit(f, {whole.col_range(begin, end), rows.subspan(piece.first_row, block.rows),
                                           cols.subspan(piece.first_col + begin, end - begin)});
                               });
    }
  }
}

template <class T>
SupernodeBuilder<T>::SupernodeBuilder(const AssemblyTree& tree, Scaling scaling)
    : tree_(tree), result_(std::make_shared<Supernodes<T>>()) {
  Supernodes<T>& to = *result_;
  to.symmetry = tree.symmetry;
  to.row_order = tree.row_order;
  to.col_order = tree.col_order;
  to.scaling = std::move(scaling);
  to.block_starts = {0, to.order()};
  to.rows = border_places(tree, tree.row_maps);
  if (!tree.is_symmetric()) to.cols = tree.col_maps.empty() ? to.rows : border_places(tree, tree.col_maps);
  for (const Front& front : tree.fronts) {
    node_of_front_.push_back(front.pivots > 0 ? count(to.nodes) : none);
    if (front.pivots == 0) continue;
    to.nodes.push_back({front.first_pivot, front.pivots, front.border, tree.is_symmetric() ? 0 : front.border,
                        front.first_map, tree.is_symmetric() ? 0 : front.first_map});
  }
}

template <class T>
void SupernodeBuilder<T>::borrow(Index front, const T* values) {
  if (node_of_front_[front] != none) result_->nodes[node_of_front_[front]].values = const_cast<T*>(values);
}

template <class T>
void SupernodeBuilder<T>::allocate(runtime::Runtime& rt, Wanted wanted) {
  Array<Supernode<T>>& nodes = result_->nodes;
  if (wanted == Wanted::open_front) {
    nodes.back().values = result_->storage.emplace_back(rt, nodes.back().size()).data();
    return;
  }
  for (Index f = 0; f < count(node_of_front_); ++f) {
    if (node_of_front_[f] != none && nodes[node_of_front_[f]].values == nullptr) copied_.push_back(f);
  }
  result_->allocate(rt);
}

template <class T>
void SupernodeBuilder<T>::put(Index front, const FrontBlock<T>& block) const {
  if (node_of_front_[front] == none) return;
  const Supernode<T>& node = result_->nodes[node_of_front_[front]];
  const bool consecutive =
      std::ranges::adjacent_find(block.rows, [](Index i, Index next) { return next != i + 1; }) == block.rows.end();
  for (Index j = 0; j < block.values.cols; ++j) {
    const Index col = block.cols[j];
    if (col >= node.pivots + node.beside) continue;
    const View<T> part = col < node.pivots ? node.panel() : node.upper();
    T* const to = part.column(col < node.pivots ? col : col - node.pivots);
    const T* const from = block.values.column(j);
    if (consecutive) {
      const Index first = std::min(block.rows[0], part.rows);
      std::copy_n(from, std::min(block.values.rows, part.rows - first), to + first);
      continue;
    }
    for (Index i = 0; i < block.values.rows; ++i) {
      if (block.rows[i] < part.rows) to[block.rows[i]] = from[i];
    }
  }
}

/// No tile holds the entry of D that lies between two tiles, which is never that of a pair.
template <class T>
SharedSupernodes<T> SupernodeBuilder<T>::finish() {
  for (const Index f : tree_.is_symmetric() ? std::span(copied_) : std::span<Index>()) {
    const View<T> square = result_->nodes[node_of_front_[f]].square();
    for (Index k = 0; k + 1 < square.cols; ++k) {
      if (!tree_.pairs_of(f).opens(k)) square(k, k + 1) = T{};
    }
  }
  return std::move(result_);
}

template <class T>
SharedSupernodes<T> supernodes_of(const FactorView<T>& view, const Scaling& scaling, Wanted wanted) {
  const AssemblyTree& tree = view.structure.tree;
  SupernodeBuilder<T> builder(tree, scaling);
  Array<Index> to_copy;
  for (Index f = 0; f < count(tree.fronts); ++f) {
    const Index p = view.partition.part_of[f];
    if (const auto* subtree = std::get_if<SubtreeFactors<T>>(&view.factors[p])) {
      builder.borrow(f, subtree->fronts[f - view.partition.parts[p].begin].panel);
    } else if (wanted == Wanted::all || tree.is_open(f)) {
      to_copy.push_back(f);
    }
  }
  builder.allocate(view.devices.runtime(), wanted);
  visit_blocks<T>(view, to_copy, true, [&](Index f, const FrontBlock<T>& block) { builder.put(f, block); });
  return builder.finish();
}

#define SLUICE_INSTANTIATE(T)                                                          \
  template class SupernodeBuilder<T>;                                                  \
  template void visit_blocks(const FactorView<T>&, std::span<const Index>, bool,       \
                             const std::function<void(Index, const FrontBlock<T>&)>&); \
  template SharedSupernodes<T> supernodes_of(const FactorView<T>&, const Scaling&, Wanted);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
