#pragma once

#include "core/gpu_probe.hpp"
#include "sluice/statistics.hpp"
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

/// Whether a solver that has factored so many times on the CPU should now be
/// analyzed again for a GPU: it would by now have saved what that and the GPU's start cost. Never moving, or moving at
/// once, can each be far dearer than the best choice in hindsight. This rule costs at most about twice as much.
bool should_move_to_gpu(const runtime::Runtime& rt, const Options& options, const Statistics& on_cpu, bool complex,
                        Offset factorizations);

}  // namespace sluice
