// Factorizations flush underflow to zero, and nothing else does. `sluice/kernels/underflow.hpp` says why.
#pragma once

#include "sluice/kernels/underflow.hpp"
#include "sluice/runtime/parallel.hpp"

namespace sluice {

using kernels::cpu::Underflow;
using kernels::cpu::UnderflowScope;

/// While the result lives, the calling thread does the arithmetic of a factorization.
[[nodiscard]] inline UnderflowScope flush_to_zero() { return UnderflowScope(Underflow::to_zero); }

/// `runtime::parallel_chunks`, in which every worker treats underflow as the calling thread does.
template <class Body>
void parallel_chunks_alike(runtime::Runtime& rt, std::int64_t size, std::int64_t grain, Body body) {
  runtime::parallel_chunks(rt, size, grain, [&, callers = UnderflowScope::current()](auto begin, auto end) {
    const UnderflowScope alike(callers);
    body(begin, end);
  });
}

}  // namespace sluice
