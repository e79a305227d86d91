// The pivots go in panels, from the last to the first. Index 1 stands for a panel, and 2 for all that follows it:
//
//   Z21 = -Z22 L21 inverse(L11),   Z12 = -inverse(U11) U12 Z22
//
// Z11 goes pivot by pivot, by the same equations. A formula for the whole block would leave its entries at odds with
// each other by more than a rounding error, and the panels before it would magnify that.
#include "supernodes/inverse_front.hpp"

#include "core/loops.hpp"
#include "sluice/kernels/cpu.hpp"

namespace sluice {
namespace {

using kernels::packed;
using kernels::Triangle;
namespace cpu = kernels::cpu;

/// Calls `body(begin, end)` for runs that cover `size`, side by side if so many multiplications are worth it.
template <class Body>
void share_if_heavy(runtime::Runtime& rt, Index size, double multiplications, Body body) {
  if (size == 0) return;
  if (multiplications < 2e6 || rt.workers() == 1) return body(0, size);
  runtime::parallel_chunks(rt, size, std::max(96, (size / rt.workers() / 48 + 1) * 48), body);
}

template <class T>
void copy_transposed(View<const T> from, View<T> to) {
  constexpr Index strip = 8;
  for (Index first = 0; first < from.cols; first += strip) {
    const Index end = std::min(first + strip, from.cols);
    for (Index i = 0; i < from.rows; ++i) {
      for (Index j = first; j < end; ++j) to(j, i) = from(i, j);
    }
  }
}

/// c = -a b, also where there is nothing to sum.
template <class T>
void set_negated_product(View<const T> a, View<const T> b, View<T> c) {
  if (c.empty()) return;
  if (a.cols > 0) return cpu::negated_product<T>(a, b, c);
  for (Index j = 0; j < c.cols; ++j) std::fill_n(c.column(j), c.rows, T{});
}

/// Z21, for a panel of the first w rows and columns of z. `l` is its columns of the factors, from the diagonal down.
/// `flipped` is left with the transpose of Z21.
template <class T>
void invert_below(runtime::Runtime& rt, View<const T> l, View<T> z, View<T> flipped) {
  const Index w = l.cols;
  share_if_heavy(rt, z.rows - w, 1.0 * z.rows * z.cols * w, [&](Index begin, Index end) {
    const View<T> rows = z.block(w + begin, 0, end - begin, w);
    set_negated_product<T>(z.block(w + begin, w, rows.rows, z.cols - w), l.row_range(w, l.rows), rows);
    copy_transposed<T>(rows, flipped.col_range(begin, end));
    cpu::solve_triangle<T>(Triangle::lower_transposed, l.row_range(0, w), flipped.col_range(begin, end));
    copy_transposed<T>(flipped.col_range(begin, end), rows);
  });
}

/// Completes column j of Z11 below the diagonal, which holds that of -Z12 L21.
template <class T>
void invert_column(View<const T> l, View<T> z, Index j) {
  const Index rest = l.cols - j - 1;
  if (rest == 0) return;
  cpu::subtract_product<T>(z.block(j + 1, j + 1, rest, rest), l.block(j + 1, j, rest, 1), z.block(j + 1, j, rest, 1));
}

template <class T>
void invert_symmetric_panel(runtime::Runtime& rt, View<const T> l, Symmetry symmetry, View<T> z, T* scratch) {
  const Index w = l.cols;
  const View<T> z12 = z.block(0, w, w, z.cols - w);
  invert_below(rt, l, z, z12);
  for (Index j = 0; j < z12.cols && is_complex<T> && symmetry == Symmetry::hermitian; ++j)
    std::transform(z12.column(j), z12.column(j) + w, z12.column(j), kernels::conjugate<T>);
  share_if_heavy(rt, w, 1.0 * z12.cols * w * w, [&](Index begin, Index end) {
    set_negated_product<T>(z12.row_range(begin, w), l.block(w, begin, z12.cols, end - begin),
                           z.block(begin, begin, w - begin, end - begin));
  });

  const kernels::BlockDiagonal<T> d{l.row_range(0, w), symmetry};
  T* const of_d = scratch;  // column j of inverse(D), which `divide_block` leaves as its mirror image
  for (Index j = w - 1; j >= 0; --j) {
    const Index partner = d.partner(j);
    of_d[partner] = 0;
    of_d[j] = 1;
    d.divide_block(std::min(j, partner), of_d);
    invert_column(l, z, j);
    if (partner > j) z(partner, j) += mirror_of(of_d[partner], symmetry);
    T diagonal = z(j, j) + of_d[j];
    for (Index i = j + 1; i < w; ++i) diagonal -= kernels::times(z(j, i) = mirror_of(z(i, j), symmetry), l(i, j));
    z(j, j) = kernels::on_diagonal(diagonal, symmetry);
  }
}

/// The same for LU, where `u12` is the panel's rows of U beside its square.
template <class T>
void invert_panel(runtime::Runtime& rt, View<const T> l, View<const T> u12, View<T> z, T* scratch) {
  const Index w = l.cols;
  const View<T> z12 = z.block(0, w, w, z.cols - w);
  const View<T> z21 = z.block(w, 0, z.rows - w, w);
  invert_below(rt, l, z, packed(scratch, w, z21.rows));
  share_if_heavy(rt, z12.cols, 1.0 * z.rows * z.cols * w, [&](Index begin, Index end) {
    set_negated_product<T>(u12, z.block(w, w + begin, z21.rows, end - begin), z12.col_range(begin, end));
    cpu::solve_triangle<T>(Triangle::upper, l.row_range(0, w), z12.col_range(begin, end));
  });
  const View<T> upper = packed(scratch, w, w);  // -U12 Z21
  share_if_heavy(rt, w, 1.0 * z.rows * w * w, [&](Index begin, Index end) {
    set_negated_product<T>(z12.row_range(begin, w), l.block(w, begin, z12.cols, end - begin),
                           z.block(begin, begin, w - begin, end - begin));
    set_negated_product<T>(u12.row_range(0, end), z21.col_range(begin, end), upper.block(0, begin, end, end - begin));
  });

  for (Index j = w - 1; j >= 0; --j) {
    invert_column(l, z, j);
    const Index rest = w - j - 1;
    const View<T> u = packed(upper.column(w), rest, 1);
    const View<T> row = packed(upper.column(w + 1), rest + 1, 1);
    for (Index k = 0; k < rest; ++k) u(k, 0) = l(j, j + 1 + k);
    for (Index k = 0; k <= rest; ++k) row(k, 0) = upper(j, j + k);
    row(0, 0) += 1;
    if (rest > 0) cpu::subtract_transposed_product<T>(z.block(j + 1, j, rest, rest + 1), u, row);
    for (Index k = 0; k <= rest; ++k) z(j, j + k) = kernels::quotient(row(k, 0), l(j, j));
  }
}

}  // namespace

template <class T>
void invert_supernode(runtime::Runtime& rt, const Supernode<T>& node, Symmetry symmetry, View<T> z, Array<T>& scratch) {
  const Index most = z.rows > 1024 ? 192 : z.rows > 256 ? 96 : 48;
  const Index width = (node.pivots - 1) / ((node.pivots - 1) / most + 1) + 1;
  const std::size_t needed = (width + 1) * (2 * Offset{z.rows} + width + 3);
  if (scratch.size() < needed) scratch = Array<T>(2 * needed);
  const View<const T> panel = node.panel();
  for (Index end = node.pivots, begin = 0; end > 0; end = begin) {
    runtime::checkpoint();
    begin = std::max(end - width, 0);
    const bool symmetric = symmetry != Symmetry::general;
    if (symmetric && kernels::BlockDiagonal<T>{node.square(), symmetry}.opens_pair(begin - 1)) --begin;
    const View<const T> l = panel.block(begin, begin, panel.rows - begin, end - begin);
    const View<T> rest = z.block(begin, begin, z.rows - begin, z.cols - begin);
    if (symmetric) {
      invert_symmetric_panel(rt, l, symmetry, rest, scratch.data());
      continue;
    }
    const View<T> u12 = packed(scratch.data(), l.cols, z.rows - end);
    for (Index j = end; j < z.rows; ++j) {
      const T* from = j < node.pivots ? &panel(begin, j) : &node.upper()(begin, j - node.pivots);
      std::copy_n(from, l.cols, u12.column(j - end));
    }
    invert_panel<T>(rt, l, u12, rest, u12.column(u12.cols));
  }
}

#define SLUICE_INSTANTIATE(T) \
  template void invert_supernode(runtime::Runtime&, const Supernode<T>&, Symmetry, View<T>, Array<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
