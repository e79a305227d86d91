// Matrix products. A block of `a` stays in the second-level cache while strips of `b` and `c` pass by, and a tile of
// `c` is summed in registers. Unlike the BLAS it copies `a` only where that pays, never copies `b`, and takes no lock.
#pragma once

#include <algorithm>

#include "cpu/blas.hpp"
#include "cpu/vector/column_product.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

inline constexpr int tile_vectors = 3;
template <class T>
inline constexpr Index tile_rows = tile_vectors* lanes<T>;
template <class T>
inline constexpr int tile_cols = vector_registers / (tile_vectors + 1) / parts<T>;

template <class T>
inline constexpr Index block_depth = 256 / parts<T>;
inline constexpr int block_bytes = 192 << 10;  ///< The copy of a block of `a`, which lives on the stack.
inline constexpr Index least_cols_to_pack = 48;
inline constexpr Index least_depth_to_prefetch = 16;

/// A block of `a`, as tiles of `tile_rows` rows.
template <class T>
struct Tiles {
  const T* data;
  Offset column_step;
  Offset tile_step;
};

/// What a product is subtracted from: a matrix of the result's size, which may be the result's own storage, or zero.
template <class T>
struct Minuend {
  const T* data = nullptr;
  Offset stride = 0;

  SLUICE_INLINE Minuend from(Index i, Index j) const {
    return {data == nullptr ? nullptr : data + i + j * stride, stride};
  }
};

/// c = minuend - a * b, for a tile of `Vectors` by `Cols`, whose last vector is loaded and stored by `last`.
template <int Vectors, int Cols, class T, class Last>
SLUICE_INLINE void multiply_tile(const T* a, Offset a_stride, View<const T> b, Minuend<T> minuend, T* c,
                                 Offset c_stride, Last last) {
  const auto get = [&](const T* column, int v) {
    return v + 1 < Vectors ? load(column + v * lanes<T>) : last.get(column + v * lanes<T>);
  };
  Vector<T> sums[Cols][parts<T>][Vectors];
  SLUICE_UNROLL for (int j = 0; j < Cols; ++j) {
    SLUICE_UNROLL for (int v = 0; v < Vectors; ++v) {
      SLUICE_UNROLL for (int p = 0; p < parts<T>; ++p) sums[j][p][v] = Vector<T>{};
    }
  }
  if (b.rows >= least_depth_to_prefetch) {
    SLUICE_UNROLL for (int j = 0; j < Cols; ++j) {
      SLUICE_UNROLL for (int v = 0; v < Vectors; ++v) {
        if (v * vector_bytes % 64 == 0) __builtin_prefetch(c + j * c_stride + v * lanes<T>);
      }
      __builtin_prefetch(c + j * c_stride + Vectors * lanes<T> - 1);
    }
  }
  Offset k = 0;
  do {
    Vector<T> column[Vectors];
    SLUICE_UNROLL for (int v = 0; v < Vectors; ++v) column[v] = get(a, v);
    SLUICE_UNROLL for (int j = 0; j < Cols; ++j) {
      SLUICE_UNROLL for (int p = 0; p < parts<T>; ++p) {
        const Real<T> factor = part(b.column(j)[k], p);
        SLUICE_UNROLL for (int v = 0; v < Vectors; ++v) sums[j][p][v] -= column[v] * factor;
      }
    }
    a += a_stride;
  } while (++k < b.rows);
  const auto finish = [&](auto plus_minuend) SLUICE_INLINE_LAMBDA {
    SLUICE_UNROLL for (int j = 0; j < Cols; ++j, c += c_stride) {
      SLUICE_UNROLL for (int v = 0; v < Vectors; ++v) {
        Vector<T> sum = sums[j][0][v];
        if constexpr (is_complex<T>) sum += times_i(sums[j][1][v]);
        if constexpr (plus_minuend) sum += get(minuend.data, v);
        v + 1 < Vectors ? store(c + v * lanes<T>, sum) : last.put(c + v * lanes<T>, sum);
      }
      if constexpr (plus_minuend) minuend.data += minuend.stride;
    }
  };
  minuend.data != nullptr ? finish(std::true_type()) : finish(std::false_type());
}

/// Stands for the column in which the diagonal meets the first row of a product, if all of the product is wanted.
inline constexpr Index no_diagonal = INT32_MAX;

/// The same for the columns of `c` from `j` on, in strips of `Cols` and then narrower ones. It skips the tiles above a
/// diagonal that starts in column `diagonal`.
template <int Cols, class T>
[[gnu::noinline]] void multiply_strips(const Tiles<T>& a, const View<const T>& b, Minuend<T> minuend, const View<T>& c,
                                       Index j, Index diagonal) {
  for (; j + Cols <= c.cols; j += Cols) {
    const View<const T> strip = b.col_range(j, j + Cols);
    const Index skipped = j > diagonal ? (j - diagonal) / tile_rows<T> : 0;
    const T* tile = a.data + skipped * a.tile_step;
    T* target = c.column(j) + skipped * tile_rows<T>;
    Index rows = c.rows - skipped * tile_rows<T>;
    for (; rows >= tile_rows<T>; rows -= tile_rows<T>, tile += a.tile_step, target += tile_rows<T>) {
      multiply_tile<tile_vectors, Cols>(tile, a.column_step, strip, minuend.from(c.rows - rows, j), target, c.stride,
                                        AllLanes<T>());
    }
    if (rows == 0) continue;
    with_constant<tile_vectors>((rows + lanes<T> - 1) / lanes<T>, [&](auto vectors) {
      const FirstLanes<T> last(rows - (vectors - 1) * lanes<T>);
      multiply_tile<vectors, Cols>(tile, a.column_step, strip, minuend.from(c.rows - rows, j), target, c.stride, last);
    });
  }
  if constexpr (Cols > 1) {
    if (j < c.cols) multiply_strips<Cols / 2>(a, b, minuend, c, j, diagonal);
  }
}

/// Copies `a` so that each tile is contiguous.
template <class T>
Tiles<T> pack(View<const T> a, T* buffer) {
  const Offset tile_step = Offset{tile_rows<T>} * a.cols;
  for (Index k = 0; k < a.cols; ++k) {
    const T* from = a.column(k);
    T* to = buffer + k * tile_rows<T>;
    Index rows = a.rows;
    for (; rows >= tile_rows<T>; rows -= tile_rows<T>, from += tile_rows<T>, to += tile_step) {
      SLUICE_UNROLL for (Index i = 0; i < tile_rows<T>; i += lanes<T>) {
        if (i * sizeof(T) % 64 == 0) __builtin_prefetch(from + i + 4 * a.stride);
        store(to + i, load(from + i));
      }
    }
    for_each_vector<T>(rows, [&](Index i, auto access) { store(to + i, access.get(from + i)); });
  }
  return {buffer, tile_rows<T>, tile_step};
}

/// The same for transpose(a).
template <class T>
Tiles<T> pack_transposed(View<const T> a, T* buffer) {
  const Offset tile_step = Offset{tile_rows<T>} * a.rows;
  for (Index i = 0; i < a.cols; ++i) {
    T* to = buffer + i / tile_rows<T> * tile_step + i % tile_rows<T>;
    for (Index k = 0; k < a.rows; ++k) to[k * tile_rows<T>] = a(k, i);
  }
  return {buffer, tile_rows<T>, tile_step};
}

/// Multiplies block by block. `tiles_of(i, k, height, depth)` gives the block of `a` that starts at (i, k).
template <class T, class TilesOf>
SLUICE_INLINE void multiply_blocks(View<const T> b, Minuend<T> minuend, View<T> c, bool lower, Index most_depth,
                                   TilesOf tiles_of) {
  const Index slices = (b.rows + most_depth - 1) / most_depth;
  const Index step = (b.rows + slices - 1) / slices;
  const Index most_height = block_bytes / static_cast<Index>(sizeof(T)) / tile_rows<T> / step * tile_rows<T>;
  for (Index k = 0; k < b.rows; k += step) {
    const Index depth = std::min(step, b.rows - k);
    for (Index i = 0; i < c.rows; i += most_height) {
      const Index height = std::min(most_height, c.rows - i);
      multiply_strips<tile_cols<T>>(tiles_of(i, k, height, depth), b.row_range(k, k + depth),
                                    (k == 0 ? minuend : Minuend<T>{c.data, c.stride}).from(i, 0),
                                    c.block(i, 0, height, lower ? std::min(c.cols, i + height) : c.cols), 0,
                                    lower ? i : no_diagonal);
    }
  }
}

template <class T>
[[gnu::noinline]] void multiply_packed(bool transposed, View<const T> a, View<const T> b, Minuend<T> minuend, View<T> c,
                                       bool lower = false) {
  alignas(64) Real<T> storage[block_bytes / sizeof(Real<T>)];
  T* buffer = reinterpret_cast<T*>(storage);
  multiply_blocks(b, minuend, c, lower, block_depth<T>, [&](Index i, Index k, Index height, Index depth) {
    return transposed ? pack_transposed(a.block(k, i, depth, height), buffer)
                      : pack(a.block(i, k, height, depth), buffer);
  });
}

/// With AVX2 these kernels match or beat OpenBLAS at every size; the portable ones only where a call's overhead counts.
inline bool blas_is_quicker(Index rows, Index cols, Index depth) {
  return vector_bytes == 16 && cols >= 8 && depth >= 8 && rows >= 16;
}

/// c = minuend - a * b, for an inner size of at least 1. With `lower`, what lies above the diagonal may be left out.
template <class T>
SLUICE_INLINE void multiply(const View<const T>& a, const View<const T>& b, Minuend<T> minuend, const View<T>& c,
                            bool lower = false) {
  constexpr Offset first_level_bytes = 24 << 10;
  if (blas_is_quicker(c.rows, c.cols, a.cols)) {
    for (Index j = 0; j < c.cols && minuend.data != nullptr && minuend.data != c.data; ++j) {
      std::memcpy(c.column(j), minuend.from(0, j).data, c.rows * sizeof(T));
    }
    blas::gemm(false, a, b, minuend.data != nullptr, c);
  } else if (Offset{a.rows} * a.cols * Offset{sizeof(T)} <= first_level_bytes) {
    multiply_strips<tile_cols<T>>({a.data, a.stride, tile_rows<T>}, b, minuend, c, 0, lower ? 0 : no_diagonal);
  } else if (c.cols >= least_cols_to_pack) {
    multiply_packed(false, a, b, minuend, c, lower);
  } else {  // The hardware prefetches only so many columns at once.
    multiply_blocks(b, minuend, c, lower, 16, [&](Index i, Index k, Index, Index) {
      return Tiles<T>{&a(i, k), a.stride, tile_rows<T>};
    });
  }
}

template <class T>
void subtract_product(ConstView<T> a, ConstView<T> b, View<T> c) {
  if (c.empty() || a.cols == 0) return;
  if (c.cols == 1) return subtract_vector_product(a, b.data, c.data);
  multiply(a, b, {c.data, c.stride}, c);
}

template <class T>
void negated_product(ConstView<T> a, ConstView<T> b, View<T> c) {
  if (c.empty()) return;
  if (a.cols > 0) return multiply(a, b, {}, c);
  for (Index j = 0; j < c.cols; ++j) std::memset(static_cast<void*>(c.column(j)), 0, c.rows * sizeof(T));
}

template <class T>
void lower_product(ConstView<T> minuend, ConstView<T> a, ConstView<T> b, View<T> c) {
  if (c.empty()) return;
  if (a.cols > 0) return multiply(a, b, {minuend.data, minuend.stride}, c, true);
  for (Index j = 0; j < c.cols && minuend.data != c.data; ++j) {
    for (Index i = j; i < c.rows; ++i) c(i, j) = minuend.data != nullptr ? minuend(i, j) : T{};
  }
}

template <class T>
void subtract_transposed_product(ConstView<T> a, ConstView<T> b, View<T> c) {
  if (c.empty() || a.rows == 0) return;
  if (blas_is_quicker(c.rows, c.cols, a.rows)) return blas::gemm(true, a, b, true, c);
  if (c.cols > 3) return multiply_packed(true, a, b, {c.data, c.stride}, c);
  for (Index j = 0; j < c.cols; ++j) subtract_transposed_vector_product(a, b.column(j), c.column(j));
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET
