// The directory's service to jobs on a GPU.
#include <fmt/core.h>

#include <algorithm>

#include "core/engine.hpp"
#include "data/directory.hpp"

namespace sluice::runtime::detail {
namespace {

std::size_t padded_size(const Use& use) { return round_up(use.datum->bytes, SlabPool::alignment); }

std::size_t scratch_bytes(const Job& job) {
  std::size_t bytes = 0;
  for (const Block& block : job.scratch) bytes += block.bytes;
  return bytes;
}

[[noreturn]] void throw_no_room(const std::string& who, std::size_t bytes, int gpu, std::size_t limit) {
  const char* reason = bytes > limit ? "" : ", and the rest is taken by buffers or by other processes";
  throw OutOfMemory(fmt::format("out of memory on GPU {}: {} needs {} of the {} that may be used{}", gpu, who,
                                readable_size(bytes), readable_size(limit), reason));
}

}  // namespace

void Directory::release_holds(Job& job, int gpu) noexcept {
  for (const Use& use : job.uses()) {
    if (!use.is_stored()) continue;
    Replica& replica = replica_of(use, gpu);
    --replica.holds;
    gpus_[gpu].residents.update(replica);
  }
  job.release_scratch(memory_);
}

/// Gives storage to every use of a job that holds its replicas.
bool Directory::house(Job& job, int gpu) {
  Residents& residents = gpus_[gpu].residents;
  const auto lacks_storage = [&](const Use& use) {
    return use.datum->bytes > 0 && (use.mode == Mode::scratch || replica_of(use, gpu).block.address == nullptr);
  };
  std::size_t wanted = 0;
  for (const Use& use : job.uses()) wanted += lacks_storage(use) ? use.datum->bytes : 0;
  for (Use& use : job.uses()) {
    if (lacks_storage(use)) {
      if (use.mode == Mode::scratch) {
        Block& block = job.scratch.emplace_back();
        block = residents.allocate(use.datum->bytes, wanted);
        use.address = block.address;
        if (use.address == nullptr) return false;
      } else if (!residents.house(replica_of(use, gpu), wanted)) {
        return false;
      }
      wanted -= use.datum->bytes;
    }
    if (use.is_stored()) use.address = replica_of(use, gpu).block.address;
  }
  return true;
}

bool Directory::reserve(Job& job, int gpu) {
  const std::lock_guard lock(mutex_);
  GpuState& state = gpus_[gpu];
  DevicePool& pool = memory_.device(gpu);
  std::size_t needed = 0;
  for (const Use& use : job.uses()) {
    if (use.is_stored() && reads(use.mode) && !exists(*use.datum)) throw_no_value(job.task.name);
    if (use.mode != Mode::scratch) copies_of(*use.datum);
    if (use.mode == Mode::scratch || use.datum->home != Node::gpu(gpu)) needed += padded_size(use);
  }
  if (needed > pool.limit()) throw_no_room(fmt::format("'{}'", job.task.name), needed, gpu, pool.limit());

  // Looked at first: another thread may release these blocks at any moment, and a change is then noticed later.
  const bool blocks_deferred = memory_.has_deferred_blocks();
  if (job.compacting) {
    if (!state.residents.evict_all()) return false;
    pool.consolidate();
  }
  for (const Use& use : job.uses()) {
    if (!use.is_stored()) continue;
    Replica& replica = replica_of(use, gpu);
    ++replica.holds;
    replica.unwanted = replica.leaving = replica.discarded = false;
    state.residents.update(replica);
  }
  try {
    if (house(job, gpu)) {
      ++state.reserved;
      return true;
    }
  } catch (...) {
    release_holds(job, gpu);
    throw;
  }
  release_holds(job, gpu);
  if (state.reserved > 0 || state.in_flight > 0 || blocks_deferred) return false;
  if (job.compacting) throw_no_room(fmt::format("'{}'", job.task.name), needed, gpu, pool.limit());
  // Only the job's own data is left, and it lies badly.
  job.compacting = true;
  ++changes_;
  return false;
}

bool Directory::is_ready(const Use& use, int gpu, std::vector<Fence>& fences) {
  Datum& datum = *use.datum;
  Copies& copies = copies_of(datum);
  Replica& replica = copies.on_gpu[gpu];
  // A stream can wait for work on its own GPU. For another GPU's work, the job waits here.
  const auto can_follow = [&](const Fence& fence) {
    if (fence.passed()) return true;
    fences.push_back(fence);
    return fence.stream->gpu == gpu;
  };
  if (!can_follow(copies.written)) return false;
  if (use.is_stored() && reads(use.mode) && !replica.has_value) {
    if (bring_to_host(datum)) request(datum, gpu, Direction::to_device);
    return false;
  }
  if (replica.arriving || !can_follow(replica.arrival)) return false;
  if (!writes(use.mode)) return true;
  return copies.transfers == (replica.ordered ? 1 : 0) &&
         std::all_of(copies.readers.begin(), copies.readers.end(), can_follow);
}

bool Directory::fetch(Job& job, int gpu, std::vector<Fence>& fences) {
  const std::lock_guard lock(mutex_);
  fences.clear();
  bool ready = true;
  for (const Use& use : job.uses()) {
    if (use.mode != Mode::scratch && !is_ready(use, gpu, fences)) ready = false;
  }
  if (!ready) return false;
  // The lock is free while the body runs. Another GPU must not start to write back a value that is being replaced.
  for (const Use& use : job.uses()) {
    if (use.is_stored() && writes(use.mode)) drop_device_values(*use.datum, gpu);
  }
  return true;
}

bool Directory::unreserve(Job& job, int gpu) {
  const std::lock_guard lock(mutex_);
  // The caller may free borrowed memory as soon as the job has ended.
  for (const Use& use : job.uses()) {
    if (use.is_stored() && copies_of(*use.datum).transfers > 0) return false;
  }
  release_holds(job, gpu);
  --gpus_[gpu].reserved;
  ++changes_;
  return true;
}

void Directory::launched(Job& job, int gpu, Fence fence) {
  const std::lock_guard lock(mutex_);
  GpuState& state = gpus_[gpu];
  for (const Use& use : job.uses()) {
    if (use.mode == Mode::scratch) continue;
    Copies& copies = copies_of(*use.datum);
    if (writes(use.mode)) {
      copies.written = fence;
      copies.readers.clear();
    } else {
      std::erase_if(copies.readers, [&](const Fence& old) { return old.stream == fence.stream || old.passed(); });
      copies.readers.push_back(fence);
    }
    if (!use.is_stored()) continue;
    Replica& replica = copies.on_gpu[gpu];
    --replica.holds;
    ++replica.flights;
    if (writes(use.mode)) {
      use.datum->host_has_value = false;
      replica.has_value = true;
    }
  }
  --state.reserved;
  ++state.in_flight;
  state.residents.scratch_in_flight += scratch_bytes(job);
  ++changes_;
}

void Directory::completed(Job& job, int gpu) noexcept {
  JobList resumed;
  {
    const std::lock_guard lock(mutex_);
    GpuState& state = gpus_[gpu];
    for (const Use& use : job.uses()) {
      if (use.is_stored()) {
        Replica& replica = replica_of(use, gpu);
        --replica.flights;
        state.residents.update(replica);
      }
      if (use.mode != Mode::scratch) reconsider(*use.datum, resumed);
    }
    --state.in_flight;
    state.residents.scratch_in_flight -= scratch_bytes(job);
    job.release_scratch(memory_);
    ++changes_;
  }
  engine_.resume(resumed);
}

Block Directory::allocate(int gpu, std::size_t bytes, bool in_cuda_body) {
  const std::lock_guard lock(mutex_);
  GpuState& state = gpus_[gpu];
  if (state.failure) std::rethrow_exception(state.failure);
  const std::size_t limit = memory_.device(gpu).limit();
  if (bytes <= limit) {
    const bool blocks_deferred = memory_.has_deferred_blocks();
    const Block block = state.residents.allocate(bytes, bytes);
    // While a body runs, nothing that is reserved can be launched, and no buffer that it dropped can be reused.
    const bool worth_waiting = state.in_flight > 0 || (!in_cuda_body && (state.reserved > 0 || blocks_deferred));
    if (block.address != nullptr || worth_waiting) return block;
  }
  throw_no_room("a buffer", bytes, gpu, limit);
}

}  // namespace sluice::runtime::detail
