// The state of a datum that GPUs use. All of it is guarded by the directory's lock.
#pragma once

#include <list>
#include <vector>

#include "gpu/fence.hpp"
#include "tasks/job.hpp"

namespace sluice::runtime::detail {

/// A datum's copy on one GPU. Having storage and having the value are separate states.
struct Replica {
  Datum* datum = nullptr;
  Block block{};
  bool has_value = false;  ///< also while the value is on its way
  bool arriving = false;   ///< an upload is under way, and no stream can wait for it
  bool ordered = false;    ///< an upload is under way, and ends at `arrival`
  Fence arrival{};
  int holds = 0;           ///< jobs that have reserved it and are not launched yet
  int loans = 0;           ///< messages that are read from it or written to it
  int flights = 0;         ///< launched jobs and transfers that use it
  bool unwanted = false;   ///< after wont_use
  bool leaving = false;    ///< being evicted: dropped when it is idle
  bool discarded = false;  ///< after invalidate: dropped when it is idle

  /// Its place in the order of eviction, while it has storage of the runtime's.
  std::list<Replica*>* shelf = nullptr;
  std::list<Replica*>::iterator position{};

  bool is_idle() const { return holds == 0 && flights == 0 && loans == 0; }
};

struct Copies {
  std::vector<Replica> on_gpu;
  bool host_arriving = false;  ///< a download is under way
  int transfers = 0;           ///< under way, in either direction
  Fence written;               ///< the last GPU task that wrote it
  std::vector<Fence> readers;  ///< the GPU tasks that read it since, the last of each stream
  JobList waiting;             ///< host jobs that are looked at again when one of these ends
};

}  // namespace sluice::runtime::detail
