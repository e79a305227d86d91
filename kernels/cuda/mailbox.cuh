// Numbers that one warp hands to another through global memory. Their places start as zeros, so their arrival is its
// own signal: no flag is written and no fence is needed.
#pragma once

#include "cuda/basics.cuh"

namespace sluice::kernels::cuda {

/// A zero is posted with its sign bit set.
template <class T>
__device__ void post(T* place, T value) {
  if constexpr (is_complex<T>) {
    post(&place->re, value.re);
    post(&place->im, value.im);
  } else {
    *static_cast<volatile T*>(place) = value == 0 ? -T{} : value;
  }
}

/// Returns whether the value has been posted.
template <class T>
__device__ bool collect(const T* place, T& value) {
  if constexpr (is_complex<T>) {
    const bool has_real = collect(&place->re, value.re);
    return collect(&place->im, value.im) && has_real;
  } else {
    value = *static_cast<const volatile T*>(place);
    return __double_as_longlong(value) != 0;
  }
}

/// Waits for the first `count` of some numbers that lie `stride` apart, and sleeps so many nanoseconds between looks.
template <class T, int Size>
__device__ void await(const T* first, Offset stride, int count, unsigned pause, T (&values)[Size]) {
  for (;;) {
    bool all = true;
#pragma unroll
    for (int k = 0; k < Size; ++k) {
      values[k] = {};
      if (k < count) all &= collect(first + k * stride, values[k]);
    }
    if (all) return;
    if (pause > 0) __nanosleep(pause);
  }
}

}  // namespace sluice::kernels::cuda
