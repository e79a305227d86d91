#pragma once

#include "core/gpu_probe.hpp"
#include "symbolic/cost_model.hpp"

namespace sluice {

struct GpuChoice {
  int gpus = 0;  ///< Those that are to factor.
  Machine machine{};
  std::string note{};  ///< See `Statistics::gpu_note`.
};

/// Decides whether GPUs factor `work`, with factors in single precision or in double. They are started only if the
/// fastest card would pay. Then they are probed, and weighed again at their own speed.
///
/// Throws `Failure::device` if the options ask for GPUs and those cannot work.
GpuChoice choose_gpus(runtime::Runtime& rt, const Workload& work, bool single, const Options& options, Machine machine,
                      GpuProbe probe);

}  // namespace sluice
