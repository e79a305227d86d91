#pragma once

#include "core/types.hpp"

namespace sluice {

/// What a factorization may run on.
struct Machine {
  int threads = 1;
  bool gpu = false;
  bool gpu_started = false;  ///< The GPU's context exists or is on its way, so using it costs no start-up.
};

/// The size of a factorization.
struct Workload {
  double flops = 0;    ///< In the matrix's own arithmetic.
  Offset entries = 0;  ///< Of L and U.
  Index order = 0;
  bool complex = false;
};

/// The time of one multifrontal factorization: on the GPU if the machine has one, without its start-up.
double predicted_factor_seconds(const Workload& work, Machine machine);

}  // namespace sluice
