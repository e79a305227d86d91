#include "supernodes/substitution.hpp"

#include "sluice/kernels/vectors.hpp"
#include "sluice/runtime/scope.hpp"

namespace sluice {
namespace {

using kernels::Triangle;
namespace cpu = kernels::cpu;

/// Takes what the solved rows of a later block account for off the rows from `begin` to `end`. For the transpose, it
/// takes what these solved rows account for off the later ones.
template <class T>
void subtract_coupling(const Supernodes<T>& factors, Index begin, Index end, View<T> w, bool transposed) {
  const SparseRows& coupling = factors.coupling;
  for (Index j = 0; j < w.cols && factors.blocks() > 1; ++j) {
    for (Index i = begin; i < end; ++i) {
      for (Offset k = coupling.starts[i]; k < coupling.starts[i + 1]; ++k) {
        const Index other = coupling.cols[k];
        w(transposed ? other : i, j) -= kernels::times(factors.coupling_values[k], w(transposed ? i : other, j));
      }
    }
  }
}

template <class T>
void solve_in_places(const Supernodes<T>& factors, View<T> w, bool transposed) {
  const bool flipped = transposed && !factors.is_symmetric();
  const Triangle first = flipped ? Triangle::upper_transposed : Triangle::lower;
  const Triangle second = flipped || factors.is_symmetric() ? Triangle::lower_transposed : Triangle::upper;
  Substituter<T> substituter(factors, w);
  const auto node_at = [&](Index place) {
    return std::ranges::lower_bound(factors.nodes, place, {}, &Supernode<T>::first) - factors.nodes.begin();
  };
  for (Index k = 0; k < factors.blocks(); ++k) {
    const Index block = transposed ? k : factors.blocks() - 1 - k;
    const Index begin = factors.block_starts[block];
    const Index end = factors.block_starts[block + 1];
    const Offset first_node = node_at(begin);
    const Offset end_node = node_at(end);
    if (!transposed) subtract_coupling(factors, begin, end, w, false);
    for (Offset s = first_node; s < end_node; ++s) {
      substituter.step(factors.nodes[s], first);
      if (factors.is_symmetric()) substituter.divide(factors.nodes[s]);
    }
    for (Offset s = end_node - 1; s >= first_node; --s) substituter.step(factors.nodes[s], second);
    if (transposed) subtract_coupling(factors, begin, end, w, true);
  }
}

}  // namespace

template <class T>
void Substituter<T>::step(const Supernode<T>& node, Triangle triangle) {
  const std::span<const Index> border = is_lower(triangle) ? factors_.rows_of(node) : factors_.cols_of(node);
  if (node.pivots == 1) return step_with_one_pivot(node, triangle, border);
  runtime::checkpoint();
  if (border_values_.size() < border.size() * w_.cols) border_values_ = Array<T>(2 * border.size() * w_.cols);
  const View<T> others = kernels::packed(border_values_.data(), count(border), w_.cols);
  const View<const T> coupling = is_lower(triangle) ? node.lower() : node.upper();
  const auto subtract = is_transposed(triangle) ? cpu::subtract_transposed_product<T> : cpu::subtract_product<T>;
  for (Index j = 0; j < w_.cols; ++j) {
    for (Index i = 0; i < others.rows; ++i) others(i, j) = w_(row_of(border[i]), j);
  }
  if (!is_forward(triangle) && !border.empty()) subtract(coupling, others, own(node));
  cpu::solve_triangle<T>(triangle, node.square(), own(node));
  if (!is_forward(triangle) || border.empty()) return;
  subtract(coupling, own(node), others);
  for (Index j = 0; j < w_.cols; ++j) {
    for (Index i = 0; i < others.rows; ++i) w_(row_of(border[i]), j) = others(i, j);
  }
}

template <class T>
void Substituter<T>::step_with_one_pivot(const Supernode<T>& node, Triangle triangle,
                                         std::span<const Index> border) const {
  const T* const coupling = node.values + 1 + (is_lower(triangle) ? 0 : node.below);
  for (Index j = 0; j < w_.cols; ++j) {
    T value = w_(row_of(node.first), j);
    for (Index i = 0; i < count(border) && !is_forward(triangle); ++i)
      value -= kernels::times(coupling[i], w_(row_of(border[i]), j));
    if (!is_lower(triangle)) value = kernels::quotient(value, *node.values);
    for (Index i = 0; i < count(border) && is_forward(triangle); ++i)
      w_(row_of(border[i]), j) -= kernels::times(coupling[i], value);
    w_(row_of(node.first), j) = value;
  }
}

template <class T>
void Substituter<T>::divide(const Supernode<T>& node) const {
  const kernels::BlockDiagonal<T> d{node.square(), factors_.symmetry};
  for (Index j = 0; j < w_.cols; ++j) d.divide(own(node).column(j));
}

/// `divide` conjugates for a Hermitian matrix, and one end of the solve undoes that. The transpose of such a matrix is
/// its conjugate, so for that it is the other end.
template <class T>
void solve_with(const Supernodes<T>& factors, kernels::ConstView<T> b, View<T> x, bool transposed) {
  const bool hermitian = factors.symmetry == Symmetry::hermitian;
  const kernels::Numbering rows{factors.row_order.data(), factors.scaling.rows.data(), hermitian && transposed};
  const kernels::Numbering cols{factors.col_order.data(), factors.scaling.cols.data(), hermitian && !transposed};
  const bool flipped = transposed && !factors.is_symmetric();
  Array<T> values(Offset{b.rows} * b.cols);
  const View<T> w = kernels::packed(values.data(), b.rows, b.cols);
  cpu::load_vectors<T>(b, flipped ? cols : rows, b.rows, w);
  solve_in_places(factors, w, transposed);
  cpu::store_vectors<T>(w, flipped ? rows : cols, x);
}

template <class T>
void solve_half_with(const Supernodes<T>& factors, kernels::ConstView<T> b, View<T> x, bool adjoint) {
  Array<T> values(Offset{b.rows} * b.cols);
  const View<T> w = kernels::packed(values.data(), b.rows, b.cols);
  const kernels::Numbering numbering{factors.row_order.data(), factors.scaling.rows.data(), adjoint};
  const auto divide_by_roots = [&](View<const T> from, View<T> to) {
    for (const Supernode<T>& node : factors.nodes) {
      for (Index k = 0; k < node.pivots; ++k) {
        const Real<T> root = std::sqrt(std::real(node.square()(k, k)));
        for (Index j = 0; j < to.cols; ++j)
          to(node.first + k, j) = kernels::conjugate_if(adjoint, from(node.first + k, j)) / root;
      }
    }
  };
  Substituter<T> substituter(factors, w);
  if (adjoint) {
    divide_by_roots(b, w);
    for (Index s = count(factors.nodes) - 1; s >= 0; --s)
      substituter.step(factors.nodes[s], Triangle::lower_transposed);
    return cpu::store_vectors<T>(w, numbering, x);
  }
  cpu::load_vectors<T>(b, numbering, b.rows, w);
  for (const Supernode<T>& node : factors.nodes) substituter.step(node, Triangle::lower);
  divide_by_roots(w, x);
}

#define SLUICE_INSTANTIATE(T)                                                           \
  template class Substituter<T>;                                                        \
  template void solve_with(const Supernodes<T>&, kernels::ConstView<T>, View<T>, bool); \
  template void solve_half_with(const Supernodes<T>&, kernels::ConstView<T>, View<T>, bool);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
