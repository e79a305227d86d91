#include "supernodes/from_columns.hpp"

#include "core/loops.hpp"

namespace sluice {

/// The column LU keeps U by columns, with each divided by its pivot, and a supernode has a row of U.
template <class T>
SharedSupernodes<T> supernodes_of(runtime::Runtime& rt, const ColumnMatrix& matrix, ColumnFactors<T>& factors,
                                  const Scaling& scaling) {
  const Index order = matrix.order();
  auto result = std::make_shared<Supernodes<T>>();
  Supernodes<T>& to = *result;
  to.row_order = tabulate<Index>(rt, order, [&](Index j) { return matrix.row_order[factors.pivot_rows[j]]; });
  to.col_order = matrix.col_order;
  to.scaling = scaling;
  to.block_starts = matrix.block_starts;
  const Array<Index> places = inverse_permutation(rt, factors.pivot_rows);
  const auto for_each_upper_entry = [&](auto visit) {
    for (Index j = 0, block = 0; j < order; ++j) {
      while (matrix.block_starts[block + 1] <= j) ++block;
      for (const FactorEntry<T>& entry : factors.upper_column(j)) {
        if (places[entry.row] >= matrix.block_starts[block]) visit(places[entry.row], j, entry.value);
      }
    }
  };

  Array<Index> lengths(order, 0);
  for_each_upper_entry([&](Index i, Index /*j*/, T /*value*/) { ++lengths[i]; });
  for (Index j = 0; j < order; ++j) {
    const auto column = factors.lower_column(factors.pivot_rows[j]);
    const Offset first_col = j == 0 ? 0 : to.nodes.back().first_col + to.nodes.back().beside;
    to.nodes.push_back({j, 1, count(column), std::exchange(lengths[j], 0), std::ssize(to.rows), first_col});
    for (const FactorEntry<T>& entry : column) to.rows.push_back(places[entry.row]);
  }
  to.cols.resize(to.nodes.back().first_col);
  to.allocate(rt);
  for_each_index(rt, order, [&](Index j) {
    T* next = to.nodes[j].values;
    *next++ = kernels::quotient(T{1}, factors.inverse_pivots[j]);
    for (const FactorEntry<T>& entry : factors.lower_column(factors.pivot_rows[j])) *next++ = entry.value;
  });
  for_each_upper_entry([&](Index i, Index j, T value) {
    to.cols[to.nodes[i].first_col + lengths[i]] = j;
    to.nodes[i].upper()(0, lengths[i]++) = kernels::times(value, *to.nodes[j].values);
  });
  return result;
}

#define SLUICE_INSTANTIATE(T) \
  template SharedSupernodes<T> supernodes_of(runtime::Runtime&, const ColumnMatrix&, ColumnFactors<T>&, const Scaling&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
