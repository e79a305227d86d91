// What a solver takes of the machine, for a program that starts the runtime itself or tells its users.
#pragma once

#include <cstdint>
#include <string>

#include "sluice/options.hpp"
#include "sluice/runtime/config.hpp"

namespace sluice {

/// The settings with which `Solver(options)` starts its runtime.
runtime::Config runtime_config(const Options& options);

/// Whether a matrix is so large that the GPUs should start before the analysis knows if they pay. Starting takes some
/// tenths of a second, which a program can hide by calling `Runtime::start_gpus` before it reads or assembles the
/// matrix.
bool is_worth_starting_gpus(const Options& options, std::int64_t entries);

/// The dense kernels that run on this CPU.
struct CpuKernels {
  std::string instruction_set;   ///< Of sluice's own: "avx512", "avx2" or "portable". Only the last calls OpenBLAS.
  std::string blas;              ///< OpenBLAS's, such as "Haswell".
  bool blas_is_generic = false;  ///< Whether those leave this CPU's AVX2 or AVX-512 unused.
};
CpuKernels cpu_kernels();

}  // namespace sluice
