// The scalars as device code sees them, and the small change of every kernel.
#pragma once

#include <algorithm>
#include <cstring>

#include "cuda/platform.cuh"

namespace sluice::kernels::cuda {

inline constexpr int warp_size = 32;
inline constexpr unsigned all_lanes = 0xffffffff;

__device__ inline int thread() { return static_cast<int>(threadIdx.x); }
__device__ inline int threads() { return static_cast<int>(blockDim.x); }
__device__ inline int lane() { return thread() % warp_size; }
__device__ inline int warp() { return thread() / warp_size; }
__device__ inline int warps() { return threads() / warp_size; }
__device__ inline int block() { return static_cast<int>(blockIdx.x); }
__device__ inline int layer() { return static_cast<int>(blockIdx.y); }
__device__ inline Offset grid_thread() { return Offset{block()} * threads() + thread(); }

template <class I>
SLUICE_ANYWHERE I pieces(I size, int piece) {
  return (size + piece - 1) / piece;
}

struct Range {
  Index begin = 0;
  Index end = 0;

  SLUICE_ANYWHERE Index size() const { return end - begin; }
  SLUICE_ANYWHERE bool holds(Index i) const { return i >= begin && i < end; }
  SLUICE_ANYWHERE Index chunks() const { return pieces(size(), warp_size); }
  /// The k-th of its pieces of `length` indices.
  __device__ Range piece(Index k, int length) const { return {begin + k * length, min(begin + (k + 1) * length, end)}; }
  /// The 32 or fewer indices whose turn is the k-th, in a sweep forward or backward.
  __device__ Range chunk(Index k, bool forward) const { return piece(forward ? k : chunks() - 1 - k, warp_size); }
};

/// std::complex for device code: the same layout, but fit for shared memory and loaded in one piece.
template <class R>
struct alignas(2 * sizeof(R)) Complex {
  R re;
  R im;

  SLUICE_ANYWHERE R real() const { return re; }
  SLUICE_ANYWHERE R imag() const { return im; }

  friend SLUICE_ANYWHERE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend SLUICE_ANYWHERE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend SLUICE_ANYWHERE Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  SLUICE_ANYWHERE void operator+=(Complex b) { *this = *this + b; }
  SLUICE_ANYWHERE void operator-=(Complex b) { *this = *this - b; }
};

template <class T>
using Native = std::conditional_t<is_complex<T>, Complex<Real<T>>, T>;

/// The same bits as another struct of views, which differs only in its spelling of the scalar.
template <class To, class From>
To respell(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to{};
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

template <template <class> class Views, class T>
Views<Native<T>> native(const Views<T>& views) {
  return respell<Views<Native<T>>>(views);
}
template <class T>
View<const Native<T>> native(const View<const T>& view) {
  return respell<View<const Native<T>>>(view);
}
template <class T>
Native<T>* native(T* data) {
  return reinterpret_cast<Native<T>*>(data);
}
template <class T>
const Native<T>* native(const T* data) {
  return reinterpret_cast<const Native<T>*>(data);
}

template <class T>
__device__ T reciprocal(T x) {
  if constexpr (is_complex<T>) {
    const Real<T> scale = 1 / magnitude(x);  // keeps the squares in range
    const T unit{x.re * scale, x.im * scale};
    const Real<T> factor = scale / (unit.re * unit.re + unit.im * unit.im);
    return {unit.re * factor, -unit.im * factor};
  } else {
    return 1 / x;
  }
}

/// c - a b, in as few fused operations as there are products.
template <class T>
__device__ T minus_product(T c, T a, T b) {
  if constexpr (is_complex<T>) {
    return {c.re - a.re * b.re + a.im * b.im, c.im - a.re * b.im - a.im * b.re};
  } else {
    return c - a * b;
  }
}

/// The x of lane `from`.
template <class T>
__device__ T shuffle(T x, int from) {
  if constexpr (is_complex<T>) {
    return {__shfl_sync(all_lanes, x.re, from), __shfl_sync(all_lanes, x.im, from)};
  } else {
    return __shfl_sync(all_lanes, x, from);
  }
}

template <class T>
__device__ void exchange(T& a, T& b) {
  const T kept = a;
  a = b;
  b = kept;
}

/// The block's place in the order in which the blocks of its launch have started, from a counter that was 0. A block
/// may wait for those with earlier turns, since they are running. CUDA promises no such thing of lower block numbers.
__device__ inline Index take_turn(Index* counter) {
  __shared__ Index turn;
  if (thread() == 0) turn = atomicAdd(counter, 1);
  __syncthreads();
  return turn;
}

/// The same for a warp, which may take many turns.
__device__ inline Index take_warp_turn(Index* counter) { return shuffle(lane() == 0 ? atomicAdd(counter, 1) : 0, 0); }

template <class T>
__global__ void clear_kernel(T* data, Offset count) {
  if (grid_thread() < count) data[grid_thread()] = T{};
}

template <class T>
void clear(Stream stream, T* data, Offset count) {
  launch(stream, {pieces(count, 256), 256}, clear_kernel<T>, data, count);
}

/// Addresses, as many as a kernel can take by value.
struct AddressList {
  static constexpr int capacity = 256;
  const void* items[capacity];
};

template <class List>
__global__ void addresses_kernel(const __grid_constant__ List list, int size, const void** table) {
  if (thread() < size) table[thread()] = list.items[thread()];
}

/// Writes the addresses to a table on the device. Returns a counter of turns, which lies after them and is 0.
inline Index* write_addresses(Stream stream, std::span<const void* const> addresses, const void** table) {
  for (std::size_t done = 0; done <= addresses.size(); done += AddressList::capacity) {
    AddressList list{};
    const std::size_t left = addresses.size() - done;
    std::copy_n(addresses.data() + done, std::min<std::size_t>(left, list.capacity), list.items);
    const auto size = static_cast<int>(std::min<std::size_t>(left + 1, list.capacity));
    launch(stream, {1, pieces(size, warp_size) * warp_size}, addresses_kernel<AddressList>, list, size, table + done);
  }
  return reinterpret_cast<Index*>(table + addresses.size());
}

/// The first `capacity` elements of a host's list, passed to a kernel by value.
template <class Item>
struct ShortList {
  static constexpr int capacity = 64;
  int size = 0;
  Item items[capacity];
};

/// Calls `use(part, first)` for each short part of `list`, and once even for an empty list.
template <class Item, class HostItem, class Use>
void in_short_lists(std::span<const HostItem> list, Use use) {
  std::size_t done = 0;
  do {
    ShortList<Item> part{};
    const bool first = done == 0;
    while (part.size < part.capacity && done < list.size()) part.items[part.size++] = respell<Item>(list[done++]);
    use(part, first);
  } while (done < list.size());
}

}  // namespace sluice::kernels::cuda
