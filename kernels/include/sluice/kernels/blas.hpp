// The state of the BLAS library behind the CPU kernels.
#pragma once

#include <string>

namespace sluice::kernels::cpu {

/// While one of these lives, on any thread, OpenBLAS computes on the thread that calls it. The last one to go restores
/// the number of threads that the first one found.
class SingleThreadedBlas {
 public:
  SingleThreadedBlas();
  ~SingleThreadedBlas();
  SingleThreadedBlas(const SingleThreadedBlas&) = delete;
  SingleThreadedBlas& operator=(const SingleThreadedBlas&) = delete;
};

/// Ends the threads that OpenBLAS starts as it is loaded, which otherwise spin for the first tenth of a second, and
/// leaves it single-threaded. For the start of a program's `main`: no other thread may be inside OpenBLAS.
void stop_blas_threads();

struct BlasKernel {
  std::string name;  ///< As OpenBLAS calls it, such as "Haswell" or "SkylakeX".
  bool generic;      ///< Whether it is a fallback that leaves this CPU's AVX2 or AVX-512 unused.
};

BlasKernel blas_kernel();

}  // namespace sluice::kernels::cpu
