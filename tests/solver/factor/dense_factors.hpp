// Multifrontal factors as two dense matrices, read through their view.
#pragma once

#include <gtest/gtest.h>

#include "factor/view.hpp"
#include "solver/api/systems.hpp"

namespace sluice::trial {

/// Names a pivot by its column of the matrix. So `lower` is P' L Q' and `upper` is Q U Q', and P A Q = L U says that
/// their product is the scaled matrix itself. Of L D L', `upper` holds D until `fold_in_lower` makes U of it.
struct DenseFactors {
  Index order;
  Vector lower = Vector(square(order));
  Vector upper = Vector(square(order));
  std::vector<double> upper_sizes{};  ///< |D||L'|, which takes the place of |U|.

  Number& l(Index row, Index pivot) { return lower[row + Offset{pivot} * order]; }
  Number& u(Index pivot, Index col) { return upper[pivot + Offset{col} * order]; }

  /// U = D L'.
  void fold_in_lower(Symmetry symmetry) {
    const Vector d = std::exchange(upper, Vector(upper.size()));
    upper_sizes.assign(upper.size(), 0);
    for (Index e = 0; e < count(d); ++e) {
      for (Index j = 0; j < order && d[e] != 0.0; ++j) {
        u(e % order, j) += d[e] * mirror_of(l(j, e / order), symmetry);
        upper_sizes[e % order + j * order] += kernels::magnitude(d[e] * l(j, e / order));
      }
    }
  }
};

/// The matrix's row, or column, at a position of front f. One of the border is named by the front that eliminates it.
inline Index name_at(const AssemblyTree& tree, const Array<Index>& order, bool cols, Index f, Index position) {
  while (position >= tree.fronts[f].pivots) {
    position = (cols ? tree.col_map(f) : tree.row_map(f))[position - tree.fronts[f].pivots];
    f = tree.fronts[f].parent;
  }
  return order[tree.fronts[f].first_pivot + position];
}

/// What this rank holds of the factors. `rows` and `cols` are the orders of the view's tree, without any `none`.
template <class T>
DenseFactors read_factors(const FactorView<T>& view, const Array<Index>& rows, const Array<Index>& cols, Index order) {
  const AssemblyTree& tree = view.structure.tree;
  DenseFactors dense{order};
  const auto put = [&](Index f, Index i, Index j, Number value) {
    const auto col_at = [&](Index position) { return name_at(tree, cols, true, f, position); };
    if (std::min(i, j) >= tree.fronts[f].pivots) return;
    if (i >= j) dense.l(name_at(tree, rows, false, f, i), col_at(j)) += i == j ? 1 : value;
    if (tree.is_symmetric() ? i == j : i <= j) dense.u(col_at(i), col_at(j)) += value;
    if (j != i + 1 || !tree.pairs_of(f).opens(i)) return;
    dense.u(col_at(i), col_at(j)) += value;
    dense.u(col_at(j), col_at(i)) += mirror_of(value, tree.symmetry);
  };
  for (Index f = 0; f < count(tree.fronts); ++f) {
    const Pieces<T> pieces = view.pieces_of(f);
    for (const auto& [block, first_row, first_col] : pieces.list) {
      if (block.empty()) continue;
      const runtime::Acquired<T> values = runtime::acquire(block.data);
      for (Index j = 0; j < block.cols; ++j) {
        for (Index i = 0; i < block.rows; ++i) {
          put(f, pieces.rows.empty() ? first_row + i : pieces.rows[first_row + i],
              pieces.cols.empty() ? first_col + j : pieces.cols[first_col + j],
              values[block.offset + i + j * block.stride]);
        }
      }
    }
  }
  return dense;
}

/// Expects `scaled`, which is dense by columns, to be L U within `error` |L||U| in each entry, and no multiplier to be
/// above `largest`. Returns |L||U|.
inline std::vector<double> expect_product(DenseFactors factors, Vector scaled, double error, double largest) {
  const Index n = factors.order;
  std::vector<double> sizes(scaled.size());
  for (Index j = 0; j < n; ++j) {
    for (Index k = 0; k < n; ++k) {
      const double size =
          factors.upper_sizes.empty() ? kernels::magnitude(factors.u(k, j)) : factors.upper_sizes[k + j * n];
      for (Index i = 0; i < n && size != 0; ++i) {
        scaled[i + j * n] -= factors.l(i, k) * factors.u(k, j);
        sizes[i + j * n] += std::abs(factors.l(i, k)) * size;
      }
    }
  }
  Offset wrong = 0;
  for (std::size_t e = 0; e < sizes.size(); ++e) wrong += std::abs(scaled[e]) <= error * sizes[e] ? 0 : 1;
  EXPECT_EQ(wrong, 0) << "entries of L U differ from those of P A Q";
  EXPECT_EQ(std::ranges::count_if(factors.lower, [&](Number l) { return !(std::abs(l) <= largest); }), 0)
      << "multipliers are above what the threshold allows";
  return sizes;
}

}  // namespace sluice::trial
