// Ranks that are threads of one process, so that distributed code runs without MPI and under the sanitizers.
#pragma once

#include <functional>
#include <sluice/runtime/transport.hpp>

namespace sluice::support {

/// Makes a rank's transport. All ranks call it together, and may do so several times.
using Connect = std::function<std::unique_ptr<runtime::Transport>()>;

/// Calls `body` on each of so many threads. Throws if a message is left over at the end. Threads can reach simulated
/// GPUs, whose memory is the host's.
void on_threads(int ranks, const std::function<void(const Connect&)>& body, bool reach_gpus = false);

}  // namespace sluice::support
