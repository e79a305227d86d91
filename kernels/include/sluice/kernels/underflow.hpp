// What becomes of results that are too small for a normal number.
//
// The fill of a diagonally dominant matrix decays through the subnormal numbers, on which some CPUs are a hundred times
// slower. In a scaled matrix they are far below rounding errors, so factorizations flush them to zero. Solves and
// residuals do not: their vectors may be that small.
#pragma once

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace sluice::kernels::cpu {

enum class Underflow { gradual, to_zero };

/// Sets it for the calling thread while it lives. It has no effect on CPUs other than x86-64.
class UnderflowScope {
 public:
  explicit UnderflowScope(Underflow underflow) { set(underflow); }
  UnderflowScope(const UnderflowScope&) = delete;
  UnderflowScope& operator=(const UnderflowScope&) = delete;
  ~UnderflowScope() { set(before_); }

#ifdef __SSE2__
  static Underflow current() { return _MM_GET_FLUSH_ZERO_MODE() != 0 ? Underflow::to_zero : Underflow::gradual; }

 private:
  static void set(Underflow underflow) {
    if (underflow != current()) _mm_setcsr(_mm_getcsr() ^ _MM_FLUSH_ZERO_ON);
  }
#else
  static Underflow current() { return Underflow::gradual; }

 private:
  static void set(Underflow /*underflow*/) {}
#endif

  const Underflow before_ = current();
};

}  // namespace sluice::kernels::cpu
