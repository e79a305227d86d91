#pragma once

#include <string>

#include "sluice/runtime/runtime.hpp"

namespace sluice {

/// Tells why the kernels cannot run on the calling thread's GPU. Empty if they can.
using GpuProbe = std::string (*)();

/// That of the CUDA kernels, or null for simulated GPUs.
GpuProbe probe_for(const runtime::Runtime& rt);

/// Starts the GPUs, and tells why they cannot factor: a fault of the driver, or what `probe` finds on one of them.
/// Empty if they can, or if there are none. Throws as `Runtime::gpus` does.
std::string gpu_problem(runtime::Runtime& rt, GpuProbe probe);

/// Starts the GPUs, and tells whether there are any and they can factor.
bool has_usable_gpus(runtime::Runtime& rt);

}  // namespace sluice
