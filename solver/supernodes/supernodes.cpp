#include "supernodes/supernodes.hpp"

#include "core/loops.hpp"
#include "sluice/kernels/entry.hpp"

namespace sluice {

template <class T>
Array<Index> Supernodes<T>::node_of_places() const {
  Array<Index> node_of(order());
  for (Index s = 0; s < count(nodes); ++s) std::fill_n(node_of.begin() + nodes[s].first, nodes[s].pivots, s);
  return node_of;
}

template <class T>
void Supernodes<T>::allocate(runtime::Runtime& rt) {
  Offset size = 0;
  for (const Supernode<T>& node : nodes) size += node.values == nullptr ? node.size() : 0;
  if (size == 0) return;
  T* next = storage.emplace_back(rt, size).data();
  for (Supernode<T>& node : nodes) {
    if (node.values == nullptr) node.values = std::exchange(next, next + node.size());
  }
}

template <class T>
void Supernodes<T>::couple(runtime::Runtime& rt, SparseView<T> matrix) {
  if (blocks() <= 1 || coupling.order() == order()) return;
  const Array<Index> col_places = inverse_permutation(rt, col_order);
  SparseRows found;
  coupling_values.clear();
  for (Index place = 0, block = 0; place < order(); ++place) {
    while (block_starts[block + 1] <= place) ++block;
    const Index i = row_order[place];
    for (Offset k = matrix.pattern.starts[i]; k < matrix.pattern.starts[i + 1]; ++k) {
      const Index j = matrix.pattern.cols[k];
      if (col_places[j] < block_starts[block + 1]) continue;
      found.cols.push_back(col_places[j]);
      coupling_values.push_back(kernels::scaled(matrix.values[k], scaling.rows[i] + scaling.cols[j]));
    }
    found.starts.push_back(std::ssize(found.cols));
  }
  coupling = std::move(found);
}

template <class T>
void Supernodes<T>::append_blocks(Supernodes&& part, const Array<Index>& part_rows, const Array<Index>& part_cols) {
  const Index first = order();
  for (Supernode<T> node : part.nodes) {
    node.first += first;
    node.first_row += std::ssize(rows);
    node.first_col += std::ssize(cols);
    nodes.push_back(node);
  }
  for (const Index place : part.rows) rows.push_back(first + place);
  for (const Index place : part.cols) cols.push_back(first + place);
  for (const Index end : std::span(part.block_starts).subspan(1)) block_starts.push_back(first + end);
  for (Index k = 0; k < part.order(); ++k) {
    row_order.push_back(part_rows[part.row_order[k]]);
    col_order.push_back(part_cols[part.col_order[k]]);
    scaling.rows[part_rows[k]] = part.scaling.rows[k];
    scaling.cols[part_cols[k]] = part.scaling.cols[k];
  }
  std::ranges::move(part.storage, std::back_inserter(storage));
  rounded = rounded || part.rounded;
}

template <class T, class Narrow>
SharedSupernodes<T> widen(runtime::Runtime& rt, Supernodes<Narrow>&& narrow, const Scaling& scaling) {
  auto wide = std::make_shared<Supernodes<T>>();
  wide->symmetry = narrow.symmetry;
  wide->rounded = true;
  wide->scaling = scaling;
  for (const auto& [first, pivots, below, beside, first_row, first_col, values] : narrow.nodes)
    wide->nodes.push_back({first, pivots, below, beside, first_row, first_col});
  wide->allocate(rt);
  runtime::parallel_chunks(rt, count(narrow.nodes), 64, [&](Index begin, Index end) {
    for (Index s = begin; s < end; ++s)
      std::copy_n(narrow.nodes[s].values, narrow.nodes[s].size(), wide->nodes[s].values);
  });
  wide->row_order = std::move(narrow.row_order);
  wide->col_order = std::move(narrow.col_order);
  wide->block_starts = std::move(narrow.block_starts);
  wide->rows = std::move(narrow.rows);
  wide->cols = std::move(narrow.cols);
  return wide;
}

template SharedSupernodes<double> widen(runtime::Runtime&, Supernodes<float>&&, const Scaling&);
template SharedSupernodes<std::complex<double>> widen(runtime::Runtime&, Supernodes<std::complex<float>>&&,
                                                      const Scaling&);

#define SLUICE_INSTANTIATE(T) template struct Supernodes<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
