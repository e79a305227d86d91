// Vectors of the width that this file is being compiled for. Only it and lanes.hpp name instructions.
#pragma once

#include <cstring>
#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "sluice/kernels/arithmetic.hpp"

/// For the loops over a tile of registers, which stays in registers only if they are unrolled.
#define SLUICE_UNROLL _Pragma("GCC unroll 16")
#define SLUICE_INLINE [[gnu::always_inline]] inline
#define SLUICE_INLINE_LAMBDA __attribute__((always_inline))

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

#if defined(__AVX512F__)
inline constexpr int vector_bytes = 64;
inline constexpr int vector_registers = 32;
#elif defined(__AVX2__)
inline constexpr int vector_bytes = 32;
inline constexpr int vector_registers = 16;
#else
inline constexpr int vector_bytes = 16;
inline constexpr int vector_registers = 16;
#endif

template <class R>
struct VectorOf {
  using Type [[gnu::vector_size(vector_bytes)]] = R;
};

/// Holds `lanes<T>` scalars. A complex one takes two neighbouring elements, as in memory.
template <class T>
using Vector = typename VectorOf<Real<T>>::Type;

template <class T>
inline constexpr Index lanes = vector_bytes / sizeof(T);

/// The real numbers in a scalar.
template <class T>
inline constexpr int parts = is_complex<T> ? 2 : 1;

template <class T>
SLUICE_INLINE Real<T> part(const T& x, int which) {
  return reinterpret_cast<const Real<T>*>(&x)[which];
}

template <class T>
SLUICE_INLINE Vector<T> load(const T* from) {
  Vector<T> v;
  std::memcpy(&v, static_cast<const void*>(from), sizeof v);
  return v;
}

template <class T>
SLUICE_INLINE void store(T* to, Vector<T> v) {
  std::memcpy(static_cast<void*>(to), &v, sizeof v);
}

/// Loads and stores a whole vector.
template <class T>
struct AllLanes {
  SLUICE_INLINE Vector<T> get(const T* from) const { return load(from); }
  SLUICE_INLINE void put(T* to, Vector<T> v) const { store(to, v); }
};

/// Loads and stores the first `count` scalars of a vector, and touches no memory past them. The rest load as zeros.
template <class T>
class FirstLanes {
 public:
#if defined(__AVX512F__)
  SLUICE_INLINE explicit FirstLanes(Index count) : mask_((1U << count * (sizeof(T) / 4)) - 1) {}
  SLUICE_INLINE Vector<T> get(const T* from) const { return Vector<T>(_mm512_maskz_loadu_ps(mask_, from)); }
  SLUICE_INLINE void put(T* to, Vector<T> v) const { _mm512_mask_storeu_ps(to, mask_, __m512(v)); }

 private:
  __mmask16 mask_;
#elif defined(__AVX2__)
  SLUICE_INLINE explicit FirstLanes(Index count)
      : mask_(_mm256_cmpgt_epi32(_mm256_set1_epi32(count * (sizeof(T) / 4)),
                                 _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))) {}
  SLUICE_INLINE Vector<T> get(const T* from) const {
    return Vector<T>(_mm256_maskload_ps(reinterpret_cast<const float*>(from), mask_));
  }
  SLUICE_INLINE void put(T* to, Vector<T> v) const {
    if constexpr (sizeof(T) == 4) {
      _mm256_maskstore_ps(to, mask_, v);
    } else {  // Half the elements make it twice as quick on AMD's cores.
      _mm256_maskstore_pd(reinterpret_cast<double*>(to), mask_, __m256d(v));
    }
  }

 private:
  __m256i mask_;
#else
  SLUICE_INLINE explicit FirstLanes(Index count) : elements_(count * parts<T>) {}
  SLUICE_INLINE Vector<T> get(const T* from) const {
    Vector<T> v = {};
    SLUICE_UNROLL for (int e = 0; e < lanes<Real<T>>; ++e) {
      if (e < elements_) v[e] = reinterpret_cast<const Real<T>*>(from)[e];
    }
    return v;
  }
  SLUICE_INLINE void put(T* to, Vector<T> v) const {
    SLUICE_UNROLL for (int e = 0; e < lanes<Real<T>>; ++e) {
      if (e < elements_) reinterpret_cast<Real<T>*>(to)[e] = v[e];
    }
  }

 private:
  int elements_;
#endif
};

/// Calls `body(i, access)` for each vector of the scalars 0 .. count - 1, where `access` loads and stores its lanes.
template <class T, class Body>
SLUICE_INLINE void for_each_vector(Index count, Body body) {
  Index i = 0;
  for (; i + lanes<T> <= count; i += lanes<T>) body(i, AllLanes<T>());
  if (i < count) body(i, FirstLanes<T>(count - i));
}

/// The elements with these numbers, where those of `second` are numbered after those of `first`.
template <int... Source, class V>
SLUICE_INLINE V shuffled(V first, V second) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(first, second, Source...);
#else  // GCC 11
  return __builtin_shuffle(first, second, decltype(first < second){Source...});
#endif
}

/// Exchanges each element with the one `Distance` away, a power of two.
template <int Distance, class V>
SLUICE_INLINE V exchanged(V v) {
  return [&]<int... E>(std::integer_sequence<int, E...>) { return shuffled<(E ^ Distance)...>(v, v); }
  (std::make_integer_sequence<int, sizeof v / sizeof v[0]>());
}

/// Multiplies complex lanes by the imaginary unit.
template <class V>
SLUICE_INLINE V times_i(V v) {
  return [&]<int... E>(std::integer_sequence<int, E...>) { return exchanged<1>(v) * V{(E % 2 == 0 ? -1 : 1)...}; }
  (std::make_integer_sequence<int, sizeof v / sizeof v[0]>());
}

template <class T>
SLUICE_INLINE Vector<T> times_scalar(Vector<T> v, T x) {
  if constexpr (is_complex<T>) {
    return v * x.real() + times_i(v) * x.imag();
  } else {
    return v * x;
  }
}

/// The `magnitude` of each lane. A complex lane has it twice.
template <class T>
SLUICE_INLINE Vector<T> magnitudes(Vector<T> v) {
  using Bits = decltype(v < Vector<T>{});
  const auto absolute = Vector<T>(Bits(v) & ~Bits(-Vector<T>{}));
  if constexpr (is_complex<T>) {
    return absolute + exchanged<1>(absolute);
  } else {
    return absolute;
  }
}

/// Combines the lanes of `v` with `combine`, which works on whole vectors, and returns the scalar that results.
template <class T, int Distance = lanes<Real<T>> / 2, class Combine>
SLUICE_INLINE T reduce(Vector<T> v, Combine combine) {
  if constexpr (Distance >= parts<T>) {
    return reduce<T, Distance / 2>(combine(v, exchanged<Distance>(v)), combine);
  } else if constexpr (is_complex<T>) {
    return {v[0], v[1]};
  } else {
    return v[0];
  }
}

/// The largest magnitude among the lanes of some vectors, or NaN if one of them is.
template <class T>
class LargestMagnitude {
 public:
  SLUICE_INLINE void take(Vector<T> v) {
    const Vector<T> sizes = magnitudes<T>(v);
    largest_ = largest_ > sizes ? largest_ : sizes;
    total_ += sizes;
  }
  SLUICE_INLINE Real<T> value() const {
    const Real<T> sum = reduce<Real<T>>(total_, [](Vector<T> u, Vector<T> v) { return u + v; });
    return __builtin_isnan(sum) ? sum
                                : reduce<Real<T>>(largest_, [](Vector<T> u, Vector<T> v) { return u > v ? u : v; });
  }

 private:
  Vector<T> largest_ = {};
  Vector<T> total_ = {};  ///< Magnitudes cannot cancel, so only a NaN makes their sum one.
};

/// Calls `body` with `count`, from 1 to `Most`, as a compile-time constant.
template <int Most, class Body>
SLUICE_INLINE void with_constant(Index count, Body body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  body(std::integral_constant<int, Most>());
}

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET
