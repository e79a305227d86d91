// Moves scalars between the lanes of a vector.
#pragma once

#include "cpu/vector/simd.hpp"

namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET {

/// Calls `body(i)` for i = 0 .. Count - 1, each a compile-time constant.
template <int Count, class Body>
SLUICE_INLINE void for_constants(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) SLUICE_INLINE_LAMBDA {
    (body(std::integral_constant<int, I>()), ...);
  }
  (std::make_integer_sequence<int, Count>());
}

/// Element `Source` of `v` in every element.
template <int Source, class V>
SLUICE_INLINE V broadcast(V v) {
  return [&]<int... E>(std::integer_sequence<int, E...>) { return shuffled<(E * 0 + Source)...>(v, v); }
  (std::make_integer_sequence<int, sizeof v / sizeof v[0]>());
}

template <int Lane, class T>
SLUICE_INLINE T lane(Vector<T> v) {
  if constexpr (is_complex<T>) {
    return {v[2 * Lane], v[2 * Lane + 1]};
  } else {
    return v[Lane];
  }
}

/// The lanes of `head` up to and including `Lane`, and then those of `tail`.
template <int Lane, class T>
SLUICE_INLINE Vector<T> spliced(Vector<T> head, Vector<T> tail) {
  return [&]<int... E>(std::integer_sequence<int, E...>) {
    return shuffled<(E / parts<T> <= Lane ? E : E + lanes<Real<T>>)...>(head, tail);
  }
  (std::make_integer_sequence<int, lanes<Real<T>>>());
}

/// One step of a forward substitution within a vector: x - multipliers * x[Lane].
template <int Lane, class T>
SLUICE_INLINE Vector<T> minus_lane_times(Vector<T> x, Vector<T> multipliers) {
  const Vector<T> rest = x - multipliers * broadcast<Lane * parts<T>>(x);
  if constexpr (is_complex<T>) {
    return rest - times_i(multipliers) * broadcast<2 * Lane + 1>(x);
  } else {
    return rest;
  }
}

/// Loads consecutive scalars into chosen lanes, and touches no memory past them. The other lanes load as zeros.
template <class T>
class ChosenLanes {
 public:
  ChosenLanes() = default;

#if defined(__AVX512F__)
  /// Bit i of `chosen` stands for lane i.
  SLUICE_INLINE explicit ChosenLanes(unsigned chosen) : mask_(chosen) {
    if constexpr (sizeof(T) == 16) {
      mask_ = 3 * ((chosen & 1) | (chosen & 2) << 1 | (chosen & 4) << 2 | (chosen & 8) << 3);
    }
  }
  SLUICE_INLINE Vector<T> get(const T* from) const {
    if constexpr (sizeof(T) == 4) {
      return Vector<T>(_mm512_maskz_expandloadu_ps(mask_, from));
    } else {
      return Vector<T>(_mm512_maskz_expandloadu_pd(mask_, from));
    }
  }

 private:
  __mmask16 mask_;
#elif defined(__AVX2__)
  SLUICE_INLINE explicit ChosenLanes(unsigned chosen) {
    constexpr int words = sizeof(T) / 4;
    Words sources = {};
    int taken = 0;
    SLUICE_UNROLL for (int word = 0; word < 8; ++word) {
      const bool is_chosen = (chosen >> word / words & 1) != 0;
      sources[word] = is_chosen ? taken : 7;  // If a lane is left out, the last word is not loaded.
      taken += is_chosen ? 1 : 0;
    }
    sources_ = sources;
    loaded_ = Words{0, 1, 2, 3, 4, 5, 6, 7} < taken;
  }
  SLUICE_INLINE Vector<T> get(const T* from) const {
    const __m256 packed = _mm256_maskload_ps(reinterpret_cast<const float*>(from), __m256i(loaded_));
    return Vector<T>(_mm256_permutevar8x32_ps(packed, __m256i(sources_)));
  }

 private:
  using Words [[gnu::vector_size(32)]] = int;
  Words sources_;
  Words loaded_;
#else
  SLUICE_INLINE explicit ChosenLanes(unsigned chosen) : chosen_(chosen) {}
  SLUICE_INLINE Vector<T> get(const T* from) const {
    Vector<T> v = {};
    const auto* next = reinterpret_cast<const Real<T>*>(from);
    SLUICE_UNROLL for (int e = 0; e < lanes<Real<T>>; ++e) {
      if ((chosen_ >> e / parts<T> & 1) != 0) v[e] = *next++;
    }
    return v;
  }

 private:
  unsigned chosen_;
#endif
};

}  // namespace sluice::kernels::cpu::SLUICE_INSTRUCTION_SET
