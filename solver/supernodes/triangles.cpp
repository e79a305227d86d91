#include "supernodes/triangles.hpp"

#include "core/loops.hpp"
#include "sluice/kernels/entry.hpp"

namespace sluice {
namespace {

using kernels::times;

/// Sparse rows or columns that are written one after another, with their entries in any order.
template <class T>
struct Lines {
  CscMatrix<T> lines;

  void add(Index index, T value) {
    if (value == T{}) return;
    lines.rows.push_back(index);
    lines.values.push_back(value);
  }
  void end_line() { lines.starts.push_back(std::ssize(lines.rows)); }
};

/// Its columns come out sorted.
template <class T>
CscMatrix<T> transposed_matrix(const CscMatrix<T>& from) {
  runtime::checkpoint();
  CscMatrix<T> to{std::vector<Offset>(from.starts.size()), std::vector<Index>(from.rows.size()),
                  std::vector<T>(from.rows.size())};
  for (const Index i : from.rows) ++to.starts[i + 1];
  std::partial_sum(to.starts.begin(), to.starts.end(), to.starts.begin());
  std::vector<Offset> next = to.starts;
  for (Index j = 0; j + 1 < count(from.starts); ++j) {
    for (Offset k = from.starts[j]; k < from.starts[j + 1]; ++k) {
      to.rows[next[from.rows[k]]] = j;
      to.values[next[from.rows[k]]++] = from.values[k];
    }
  }
  return to;
}

/// Calls `visit(row, place)` for the rows of the node's panel from `first` on.
template <class T, class Visit>
void for_lower_column(const Supernodes<T>& factors, const Supernode<T>& node, Index first, Visit visit) {
  for (Index i = first; i < node.pivots; ++i) visit(i, node.first + i);
  for (Index i = 0; i < node.below; ++i) visit(node.pivots + i, factors.rows_of(node)[i]);
}

/// The columns of L and the rows of U of the scaled matrix, by places.
template <class T>
class ScaledTriangles {
 public:
  explicit ScaledTriangles(const Supernodes<T>& factors) : factors_(factors), rows(factors.order()) {
    std::iota(rows.begin(), rows.end(), 0);
    for (const Supernode<T>& node : factors.nodes) {
      runtime::checkpoint();
      const kernels::BlockDiagonal<T> d{node.square(), factors.symmetry};
      for (Index k = 0; k < node.pivots; ++k) {
        factors.is_symmetric() && d.opens_pair(k) ? add_pair(node, d, k++) : add_pivot(node, k);
      }
    }
    for (Index& place : lower.lines.rows) place = rows[place];
  }

 private:
  void add_pivot(const Supernode<T>& node, Index k) {
    const View<const T> panel = node.panel();
    lower.add(node.first + k, T{1});
    upper.add(node.first + k, panel(k, k));
    for_lower_column(factors_, node, k + 1, [&](Index i, Index place) {
      lower.add(place, panel(i, k));
      if (factors_.is_symmetric()) upper.add(place, times(panel(k, k), mirror_of(panel(i, k), factors_.symmetry)));
    });
    for (Index j = k + 1; j < node.pivots && !factors_.is_symmetric(); ++j) upper.add(node.first + j, panel(k, j));
    for (Index j = 0; j < node.beside; ++j) upper.add(factors_.cols_of(node)[j], node.upper()(k, j));
    lower.end_line();
    upper.end_line();
  }

  /// The pair's block of D is factored with partial pivoting: `top` is the row that gives the first pivot.
  void add_pair(const Supernode<T>& node, const kernels::BlockDiagonal<T>& d, Index k) {
    const View<const T> panel = node.panel();
    const auto block = [&](Index i, Index j) { return i == j ? panel(i, i) : d.coupling(i, j); };
    const Index top = kernels::magnitude(block(k + 1, k)) > kernels::magnitude(block(k, k)) ? k + 1 : k;
    const Index bottom = 2 * k + 1 - top;
    const T multiplier = kernels::quotient(block(bottom, k), block(top, k));
    const T last_pivot = block(bottom, k + 1) - times(multiplier, block(top, k + 1));
    if (top != k) std::swap(rows[node.first + k], rows[node.first + k + 1]);
    const auto mirrored = [&](Index i, Index j) { return mirror_of(panel(i, j), factors_.symmetry); };

    lower.add(node.first + top, T{1});
    lower.add(node.first + bottom, multiplier);
    for (const Index j : {k, k + 1}) upper.add(node.first + j, block(top, j));
    for_lower_column(factors_, node, k + 2, [&](Index i, Index place) {
      lower.add(place, panel(i, top) + times(panel(i, bottom), multiplier));
      upper.add(place, times(block(top, k), mirrored(i, k)) + times(block(top, k + 1), mirrored(i, k + 1)));
    });
    lower.end_line();
    upper.end_line();

    lower.add(node.first + bottom, T{1});
    upper.add(node.first + k + 1, last_pivot);
    for_lower_column(factors_, node, k + 2, [&](Index i, Index place) {
      lower.add(place, panel(i, bottom));
      upper.add(place, times(last_pivot, mirrored(i, k + 1)));
    });
    lower.end_line();
    upper.end_line();
  }

  const Supernodes<T>& factors_;

 public:
  Array<Index> rows;  ///< Exchanges the places of the rows in some pairs, so it is its own inverse.
  Lines<T> lower;
  Lines<T> upper;
};

/// Adds to each row of U its entries above the blocks, which are the matrix's own after a solve with L. Both
/// triangles are given by rows.
template <class T>
CscMatrix<T> with_coupling(const Supernodes<T>& factors, const CscMatrix<T>& lower, const CscMatrix<T>& upper) {
  Lines<T> whole;
  std::vector<Offset> coupling_starts(factors.order());
  std::vector<T> sums(factors.order());
  std::vector<Index> last_row(factors.order(), none);
  std::vector<Index> touched;
  for (Index i = 0; i < factors.order(); ++i) {
    runtime::checkpoint();
    const auto add = [&](Index j, T value) {
      if (std::exchange(last_row[j], i) != i) touched.push_back(j);
      sums[j] += value;
    };
    for (Offset k = factors.coupling.starts[i]; k < factors.coupling.starts[i + 1]; ++k)
      add(factors.coupling.cols[k], factors.coupling_values[k]);
    for (Offset k = lower.starts[i]; k < lower.starts[i + 1] && lower.rows[k] < i; ++k) {
      for (Offset e = coupling_starts[lower.rows[k]]; e < whole.lines.starts[lower.rows[k] + 1]; ++e)
        add(whole.lines.rows[e], -times(lower.values[k], whole.lines.values[e]));
    }
    for (Offset k = upper.starts[i]; k < upper.starts[i + 1]; ++k) whole.add(upper.rows[k], upper.values[k]);
    coupling_starts[i] = std::ssize(whole.lines.rows);
    for (const Index j : touched) whole.add(j, std::exchange(sums[j], T{}));
    touched.clear();
    whole.end_line();
  }
  return std::move(whole.lines);
}

/// Multiplies entry (i, j) by 2^exponent(i, j).
template <class T, class Exponent>
void rescale(runtime::Runtime& rt, CscMatrix<T>& matrix, Exponent exponent) {
  for_each_row(rt, matrix.starts, [&](Index j) {
    for (Offset k = matrix.starts[j]; k < matrix.starts[j + 1]; ++k)
      matrix.values[k] = kernels::scaled(matrix.values[k], exponent(matrix.rows[k], j));
  });
}

std::vector<Index> places_in(runtime::Runtime& rt, const Array<Index>& order) {
  const Array<Index> places = inverse_permutation(rt, order);
  return {places.begin(), places.end()};
}

}  // namespace

template <class T>
Triangles<T> lu_triangles(runtime::Runtime& rt, const Supernodes<T>& factors) {
  ScaledTriangles<T> scaled(factors);
  const CscMatrix<T> lower_rows = transposed_matrix(std::exchange(scaled.lower, {}).lines);
  if (factors.blocks() > 1) scaled.upper.lines = with_coupling(factors, lower_rows, scaled.upper.lines);
  Triangles<T> result;
  result.upper = transposed_matrix(std::exchange(scaled.upper, {}).lines);
  result.lower = transposed_matrix(lower_rows);
  const auto of_row = [&](Index i) { return factors.row_exponent(scaled.rows[i]); };
  rescale(rt, result.lower, [&](Index i, Index j) { return of_row(j) - of_row(i); });
  rescale(rt, result.upper, [&](Index i, Index j) { return -of_row(i) - factors.col_exponent(j); });
  result.row_places = places_in(rt, factors.row_order);
  for (Index& place : result.row_places) place = scaled.rows[place];
  result.col_places = places_in(rt, factors.col_order);
  return result;
}

template <class T>
Triangles<T> cholesky_triangle(runtime::Runtime& rt, const Supernodes<T>& factors) {
  Lines<T> lower;
  for (const Supernode<T>& node : factors.nodes) {
    runtime::checkpoint();
    for (Index k = 0; k < node.pivots; ++k) {
      const Real<T> root = std::sqrt(std::real(node.square()(k, k)));
      lower.add(node.first + k, root);
      for_lower_column(factors, node, k + 1,
                       [&](Index i, Index place) { lower.add(place, node.panel()(i, k) * root); });
      lower.end_line();
    }
  }
  const CscMatrix<T> by_rows = transposed_matrix(std::exchange(lower, {}).lines);
  Triangles<T> result{
      transposed_matrix(by_rows), {}, places_in(rt, factors.row_order), places_in(rt, factors.col_order)};
  rescale(rt, result.lower, [&](Index i, Index /*j*/) { return -factors.row_exponent(i); });
  return result;
}

#define SLUICE_INSTANTIATE(T)                                                  \
  template Triangles<T> lu_triangles(runtime::Runtime&, const Supernodes<T>&); \
  template Triangles<T> cholesky_triangle(runtime::Runtime&, const Supernodes<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
