// The updates of L D L'. They make U = D L', and then take the products of LU below the diagonal.
#pragma once

#include "cuda/speculation.cuh"

namespace sluice::kernels::cuda {

inline constexpr int transpose_threads = 256;

template <class T>
SLUICE_ANYWHERE Index squares_in(const View<T>& a) {
  return pieces(a.rows, warp_size) * pieces(a.cols, warp_size);
}

/// Fills one of the squares of `to` with `entry(i, j)`, which is quickest for neighbouring j in one warp.
template <class T, class Value>
__device__ void fill_transposed(const View<T>& to, Index number, Value entry) {
  __shared__ T turned[warp_size][warp_size + 1];
  const Range rows = Range{0, to.rows}.piece(number % pieces(to.rows, warp_size), warp_size);
  const Range cols = Range{0, to.cols}.piece(number / pieces(to.rows, warp_size), warp_size);
  for (int i = warp(); i < rows.size() && lane() < cols.size(); i += warps())
    turned[i][lane()] = entry(rows.begin + i, cols.begin + lane());
  __syncthreads();
  for (int j = warp(); j < cols.size() && lane() < rows.size(); j += warps())
    to(rows.begin + lane(), cols.begin + j) = turned[lane()][j];
}

template <class T>
__global__ void __launch_bounds__(transpose_threads) upper_kernel(BlockDiagonal<T> d, View<const T> l, View<T> u) {
  fill_transposed(u, block(), [&](Index k, Index i) { return d.upper(l, k, i); });
}

template <class T>
__global__ void __launch_bounds__(transpose_threads) mirror_kernel(View<const T> from, Symmetry symmetry, View<T> to) {
  fill_transposed(to, block(), [&](Index i, Index j) { return i >= j ? from(i, j) : mirror_of(from(j, i), symmetry); });
}

/// A product that belongs to no front.
template <class T>
struct LoneUpdate {
  static constexpr int parts = 1;
  Product<T> product;

  SLUICE_ANYWHERE Product<T> operator()(const Blocks<T>& /*front*/, int /*part*/) const { return product; }
};

/// c -= a b, from the diagonal down. cuBLAS has no such product: it gets all of a tall one, and of a wide one the
/// rectangle below the square.
template <class T, class Scalar>
void subtract_lower(Stream stream, Blas<Scalar>& blas, const Product<T>& p) {
  const FrontGroup<T> nothing = FrontGroup<T>::of_panel({}, 0);
  const bool large = suits_library(nothing, LoneUpdate<T>{p});
  const Index own_rows = !large ? p.c.rows : p.c.rows >= 8 * p.c.cols ? 0 : p.c.cols;
  const LoneUpdate<T> own{{p.a.row_range(0, own_rows), p.b, p.c.row_range(0, own_rows), true}};
  update_fronts(stream, nothing, own, own);
  const auto rest =
      respell<Product<Scalar>>(Product<T>{p.a.row_range(own_rows, p.a.rows), p.b, p.c.row_range(own_rows, p.c.rows)});
  if (!rest.c.empty()) blas.subtract_product(false, rest.a, rest.b, rest.c);
}

}  // namespace sluice::kernels::cuda
