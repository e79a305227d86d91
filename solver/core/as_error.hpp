#pragma once

namespace sluice {

/// Throws the exception in flight again, as an `Error` if it came from the runtime, the kernels or the heap.
[[noreturn]] void rethrow_as_error();

}  // namespace sluice
