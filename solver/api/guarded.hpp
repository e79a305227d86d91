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
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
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
