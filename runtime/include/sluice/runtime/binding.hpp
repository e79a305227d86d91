// How the ranks on one host share out its cores and GPUs.
#pragma once

#include <span>

#include <sluice/runtime/runtime.hpp>
#include <sluice/runtime/transport.hpp>

namespace sluice::runtime {

/// What a rank finds where it was started.
struct Seat {
  std::string host;
  std::vector<int> cpus;             ///< Its affinity mask, with the hardware threads of a core side by side.
  int cores = 1;                     ///< That these belong to.
  int launcher_cpus = 1;             ///< The size of the mask of the process that started it.
  int workers = 1;                   ///< That a runtime of its own would have.
  bool workers_chosen = false;       ///< By the user.
  std::vector<GpuDescription> gpus;  ///< Those that it sees and may use.
};

/// What it takes of that.
struct Binding {
  std::string host;
  std::vector<int> cpus;
  int workers = 1;
  std::optional<GpuDescription> gpu;
  int ranks_on_gpu = 0;
  int ranks_on_host = 1;
  bool leads = false;  ///< Whether it is rank 0.
};

struct Bindings {
  std::vector<Binding> ranks;
  std::vector<std::string> warnings;  ///< Each names its cure.
};

/// Ranks that have the same CPUs divide them, and ranks that see the same GPUs take them in turn.
Bindings share_out(std::span<const Seat> seats);

/// All ranks call it. If the configuration of one is malformed, all throw UsageError.
Bindings bind_ranks(Transport& transport, const Config& config);

/// A runtime on that share of the host. Unless `config` has limits, the ranks of a host divide its memory and what may
/// be pinned. Only rank 0, which often holds more than its share, keeps the whole host as its limit. The affinity of
/// the calling thread is left as it was.
std::shared_ptr<Runtime> make_runtime(const Binding& binding, Config config);

/// Such as "node7, 4 threads on CPUs 0-3, GPU 1 (NVIDIA H100)".
std::string to_string(const Binding& binding);

}  // namespace sluice::runtime
