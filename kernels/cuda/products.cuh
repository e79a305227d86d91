// The updates of many fronts of different sizes in one launch, on the FP64 tensor cores if any. Single precision is
// widened on the way there, which is no slower than the plain single-precision units.
#pragma once

#include "cuda/fronts.cuh"

namespace sluice::kernels::cuda {

inline constexpr int patch = 64;  ///< A thread block updates a patch of this order, each of its four warps a quarter.
inline constexpr int product_threads = 128;

/// c -= a b.
template <class T>
struct Product {
  View<const T> a;
  View<const T> b;
  View<T> c;
  bool lower = false;  ///< What lies above the diagonal of c may be left out.

  SLUICE_ANYWHERE Index patches() const {
    return c.rows <= 0 || c.cols <= 0 || a.cols <= 0 ? 0 : pieces(c.rows, patch) * pieces(c.cols, patch);
  }
};

/// Slices of a patch's rows of a and columns of b in shared memory, padded so that a warp's loads meet no bank twice.
template <class T>
struct Slices {
  static constexpr int depth = sizeof(T) > 8 ? 8 : 16;
  T a[depth][patch + 4];
  T b[patch][depth + 4];
};

/// A thread's share in loading one slice after the other: a row of a, and a row of b's slice.
template <class T>
struct SliceLoader {
  static constexpr int depth = Slices<T>::depth;
  static constexpr int loads = depth * patch / product_threads;
  static constexpr int a_step = product_threads / patch;
  static constexpr int b_step = product_threads / depth;

  const T* a;
  const T* b;
  Offset a_stride;
  Offset b_stride;
  Index inner_left;
  Index cols_left;

  /// Rows past the end repeat the last one, whose results are not stored.
  __device__ SliceLoader(const Product<T>& p, Index row, Index col)
      : a(&p.a(min(row + thread() % patch, p.a.rows - 1), thread() / patch)),
        b(&p.b(thread() % depth, col + thread() / depth)),
        a_stride(p.a.stride * a_step),
        b_stride(p.b.stride * b_step),
        inner_left(p.a.cols),
        cols_left(p.b.cols - col - thread() / depth) {}

  __device__ void start_loading(Slices<T>& slices) {
    const int k_of_a = thread() / patch;
    const int k_of_b = thread() % depth;
#pragma unroll
    for (int n = 0; n < loads; ++n, a += a_stride) {
      start_copy(&slices.a[k_of_a + n * a_step][thread() % patch], a, k_of_a + n * a_step < inner_left);
      start_copy(&slices.b[thread() / depth + n * b_step][k_of_b], b + n * b_stride,
                 k_of_b < inner_left && n * b_step < cols_left);
    }
    b += depth;
    inner_left -= depth;
  }
};

/// A lane's share of a 16 x 8 block of the product; see `multiply_add`.
template <class T>
struct Fragment {
  double re[4] = {};
  double im[4] = {};

  __device__ void add(T a0, T a1, T b) {
    if constexpr (is_complex<T>) {
      multiply_add(re, a0.re, a1.re, b.re);
      multiply_add(im, a0.re, a1.re, b.im);
      multiply_add(re, a0.im, a1.im, -b.im);
      multiply_add(im, a0.im, a1.im, b.re);
    } else {
      multiply_add(re, a0, a1, b);
    }
  }

  /// Without tensor cores: adds one product to entry k.
  __device__ void add_to(int k, T a, T b) {
    if constexpr (is_complex<T>) {
      re[k] += double{a.re} * b.re - double{a.im} * b.im;
      im[k] += double{a.re} * b.im + double{a.im} * b.re;
    } else {
      re[k] += double{a} * b;
    }
  }

  __device__ T subtracted_from(T c, int k) const {
    if constexpr (is_complex<T>) {
      return {static_cast<Real<T>>(c.re - re[k]), static_cast<Real<T>>(c.im - im[k])};
    } else {
      return static_cast<T>(c - re[k]);
    }
  }
};

/// A warp's 32 x 32 quarter of the product.
template <class T>
struct Quarter {
  int row = warp() % 2 * 32;
  int col = warp() / 2 * 32;
  Fragment<T> sums[2][4];

  __device__ void add(const Slices<T>& slices) {
    const int g = lane() / 4;
    const int t = lane() % 4;
    if constexpr (has_tensor_cores<T>) {
#pragma unroll
      for (int k = 0; k < Slices<T>::depth; k += 4) {
        T left[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) left[i] = slices.a[k + t][row + 8 * i + g];
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          const T right = slices.b[col + 8 * j + g][k + t];
          sums[0][j].add(left[0], left[1], right);
          sums[1][j].add(left[2], left[3], right);
        }
      }
    } else {
#pragma unroll 1
      for (int k = 0; k < Slices<T>::depth; ++k) {
#pragma unroll
        for (int j = 0; j < 8; ++j) {
          const T right = slices.b[col + j / 2 * 8 + 2 * t + j % 2][k];
#pragma unroll
          for (int i = 0; i < 4; ++i) sums[i / 2][j / 2].add_to(i % 2 * 2 + j % 2, slices.a[k][row + 8 * i + g], right);
        }
      }
    }
  }

  /// For this and the next, `c` starts at the patch's corner.
  __device__ void prefetch_from(const View<T>& c) const {
    constexpr int line = 128 / sizeof(T);
#pragma unroll
    for (int i = 0; i <= 32; i += line) {
      if (col + lane() < c.cols) prefetch(&c(min(row + min(i, 31), c.rows - 1), col + lane()));
    }
  }

  __device__ void subtract_from(const View<T>& c) const {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      T* place[8];
      T old[8];
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        const Index r = row + lane() / 4 + k / 2 * 8;
        const Index s = col + 8 * j + lane() % 4 * 2 + k % 2;
        place[k] = r < c.rows && s < c.cols ? &c(r, s) : nullptr;
        old[k] = place[k] != nullptr ? *place[k] : T{};
      }
#pragma unroll
      for (int k = 0; k < 8; ++k) {
        if (place[k] != nullptr) *place[k] = sums[k / 4][j].subtracted_from(old[k], k % 4);
      }
    }
  }
};

template <class T>
__device__ void update_patch(const Product<T>& p, Index number, Slices<T> (&slices)[2]) {
  const Index row = number % pieces(p.c.rows, patch) * patch;
  const Index col = number / pieces(p.c.rows, patch) * patch;
  if (p.lower && row < col) return;
  Quarter<T> quarter;
  const bool inside = row + quarter.row < p.c.rows && col + quarter.col < p.c.cols &&
                      (!p.lower || row + quarter.row >= col + quarter.col);

  SliceLoader<T> loader(p, row, col);
  loader.start_loading(slices[0]);
  if (inside) quarter.prefetch_from(p.c.block(row, col, p.c.rows - row, p.c.cols - col));
  for (Index inner = 0, turn = 0; inner < p.b.rows; inner += Slices<T>::depth, turn ^= 1) {
    finish_copies();
    __syncthreads();
    if (loader.inner_left > 0) loader.start_loading(slices[turn ^ 1]);
    if (inside) quarter.add(slices[turn]);
  }
  if (inside) quarter.subtract_from(p.c.block(row, col, p.c.rows - row, p.c.cols - col));
}

/// An `Update` names the products that a front needs at one moment: `Update::parts` of them, as `update(front, part)`.
template <class T, class Update>
__global__ void __launch_bounds__(product_threads, is_complex<T> ? 2 : 4)
    update_kernel(Fronts<T> fronts, Update update, Index blocks_each) {
  __shared__ Slices<T> slices[2];
  const Blocks<T> front = fronts[block() / blocks_each];
  Index number = block() % blocks_each;
  for (int part = 0; part < Update::parts; ++part) {
    const Product<T> product = update(front, part);
    if (number < product.patches()) return update_patch(product, number, slices);
    number -= product.patches();
  }
}

/// `bound` is an update that the host can work out, with no fewer patches than `update`.
template <class T, class Update, class Bound>
void update_fronts(Stream stream, const FrontGroup<T>& group, const Update& update, const Bound& bound) {
  const Index blocks_each = group.most([&](const Blocks<T>& front) {
    Index patches = 0;
    for (int part = 0; part < Bound::parts; ++part) patches += bound(front, part).patches();
    return patches;
  });
  launch(stream, {Offset{group.count} * blocks_each, product_threads}, update_kernel<T, Update>, group.device, update,
         blocks_each);
}

}  // namespace sluice::kernels::cuda
