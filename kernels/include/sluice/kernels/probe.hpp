#pragma once

#include <string>

namespace sluice::kernels {

/// Why the CUDA kernels cannot run on the calling thread's current device, and the cure. Empty if they can.
/// It loads cuBLAS.
std::string cuda_problem();

}  // namespace sluice::kernels
