// What stands between the caller and the solver in every public call.
#pragma once

#include <cfenv>

#include "core/as_error.hpp"

namespace sluice {

/// Turns off the caller's floating-point traps, rounding mode and flushing to zero, and restores them with its flags.
/// The solver computes with infinities on purpose, and its checks rely on IEEE arithmetic.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    fegetmode(&modes_);
    fesetmode(FE_DFL_MODE);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() {
    if (const int raised = std::fetestexcept(FE_ALL_EXCEPT) & ~flags_; raised != 0) std::feclearexcept(raised);
    fesetmode(&modes_);
  }

 private:
  // To save the whole environment would take as long as a small solve.
  femode_t modes_{};
  const int flags_ = std::fetestexcept(FE_ALL_EXCEPT);
};

template <class Call>
auto guarded(Call call) {
  const DefaultArithmetic arithmetic;
  try {
    return call();
  } catch (...) {
    rethrow_as_error();
  }
}

}  // namespace sluice
