#include "api/settings.hpp"

#include <string>

#include "core/machine_model.hpp"
#include "sluice/error.hpp"
#include "sluice/kernels/blas.hpp"
#include "sluice/kernels/cpu.hpp"

namespace sluice {
namespace {

void require(bool holds, const char* rule) {
  if (!holds) throw Error(Failure::bad_input, rule);
}

}  // namespace

Options validated(Options options) {
  require(options.threads.value_or(1) >= 1, "the number of threads must be at least 1");
  require(options.gpus.value_or(0) >= 0, "the number of GPUs cannot be negative");
  require(options.gpu_id.value_or(0) >= 0, "GPUs are numbered from 0");
  require(options.gpus != 0 || options.placement != Placement::gpu, "placement on the GPU needs at least one GPU");
  require(options.ordering != Ordering::ptscotch, "the ordering ptscotch is for a matrix in blocks of rows on ranks");
  require(options.expected_factorizations >= 1, "the expected number of factorizations must be at least 1");
  require(options.pivot_threshold > 0 && options.pivot_threshold <= 1,
          "the pivot threshold must be above 0 and at most 1");
  require(options.tolerance.value_or(0.5) > 0 && options.tolerance.value_or(0.5) < 1,
          "the tolerance must be between 0 and 1");
  require(options.block_size.value_or(1) >= 1, "the block size must be at least 1");
  require(options.memory_limit.value_or(1) > 0, "the memory limit must be above 0");
  require(options.gpu_memory_limit.value_or(1) > 0, "the GPU memory limit must be above 0");
  return options;
}

bool is_worth_starting_gpus(const Options& options, std::int64_t entries) {
  return entries >= model::entries_that_hide_gpu_start || options.placement == Placement::gpu;
}

runtime::Config runtime_config(const Options& options) {
  runtime::Config config{.workers = options.threads,
                         .gpus = options.placement == Placement::cpu && !options.arrays_on_gpu ? 0 : options.gpus,
                         .memory_limit = options.memory_limit,
                         .gpu_memory_limit = options.gpu_memory_limit};
  if (options.gpu_id) config.gpu_ids = std::vector{*options.gpu_id};
  return config;
}

CpuKernels cpu_kernels() {
  const kernels::cpu::BlasKernel blas = kernels::cpu::blas_kernel();
  return {kernels::cpu::instruction_set(), blas.name, blas.generic};
}

}  // namespace sluice
