// Calls into libraries that were written for programs of their own: they cannot be interrupted, and METIS also changes
// the state of the process.
#pragma once

#include <functional>

namespace sluice {

/// Runs `work`, which has no checkpoints. If the computation can be interrupted, it runs on a thread of its own. An
/// interruption then throws here at once and leaves that thread to finish unheeded, so `work` must own all it uses.
void run_abandonable(std::function<void()> work);

/// Runs `call`, a call of METIS, one at a time. The program keeps its sequence of rand() and its handlers of SIGTERM
/// and SIGABRT, all of which METIS replaces. A fork waits until the call has returned.
void call_metis(const std::function<void()>& call);

}  // namespace sluice
