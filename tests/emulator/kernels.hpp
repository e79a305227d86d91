#pragma once

#include "sluice/kernels/gpu_kernels.hpp"

namespace sluice::emulator {

/// The CUDA kernels, run by the emulator on a stream of a simulated GPU.
template <class T>
std::unique_ptr<kernels::GpuKernels<T>> make_kernels(void* stream);

}  // namespace sluice::emulator
