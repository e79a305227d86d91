// The directory's books, its transfers, and its service to jobs on the host.
#include "data/directory.hpp"

#include <algorithm>

#include "core/engine.hpp"
#include "tasks/group.hpp"

namespace sluice::runtime::detail {
namespace {

/// False if the last handle has just gone, and the datum's destructor is waiting for the lock.
bool try_retain(Datum& datum) {
  int count = datum.references;
  while (count > 0 && !datum.references.compare_exchange_weak(count, count + 1)) {
  }
  return count > 0;
}

bool all_passed(const std::vector<Fence>& fences) {
  return std::all_of(fences.begin(), fences.end(), [](const Fence& fence) { return fence.passed(); });
}

bool drops_value(const Job& job) { return job.kind == Job::Kind::deinitialize || job.kind == Job::Kind::invalidate; }

}  // namespace

Directory::Directory(Engine& engine) : engine_(engine), memory_(engine.memory()) {}

void Directory::add_gpu() {
  const auto gpu = static_cast<int>(gpus_.size());
  gpus_.emplace_back(memory_, gpu,
                     [this, gpu](Replica& replica) { return request(*replica.datum, gpu, Direction::to_host); });
}

void Directory::clear() noexcept {
  while (!copies_.empty()) remove(*copies_.begin()->first);
}

Copies& Directory::copies_of(Datum& datum) {
  if (datum.copies == nullptr) {
    std::vector<Replica> replicas(gpus_.size(), Replica{.datum = &datum});
    Copies& copies = copies_[&datum];
    copies.on_gpu = std::move(replicas);
    datum.copies = &copies;
  }
  return *datum.copies;
}

void Directory::add_borrowed(Datum& datum, int gpu, const Block& block) {
  const std::lock_guard lock(mutex_);
  copies_of(datum).on_gpu[gpu] = {.datum = &datum, .block = block, .has_value = true};
}

void Directory::remove(Datum& datum) noexcept {
  const std::lock_guard lock(mutex_);
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) gpus_[gpu].residents.drop(copies_of(datum).on_gpu[gpu]);
  datum.copies = nullptr;
  copies_.erase(&datum);
}

bool Directory::holds_value(const Datum& datum, Node node) const {
  if (node == Node::host()) return datum.host_has_value;
  return datum.copies != nullptr && datum.copies.load()->on_gpu[node.index].has_value;
}

bool Directory::exists(const Datum& datum) const {
  if (datum.copies != nullptr) {
    for (const Replica& replica : datum.copies.load()->on_gpu) {
      if (replica.has_value) return true;
    }
  }
  return datum.host_has_value;
}

bool Directory::has_value(const Datum& datum) {
  const std::lock_guard lock(mutex_);
  return exists(datum);
}

bool Directory::is_current(const Datum& datum, Node node) {
  const Copies* copies = datum.copies;
  if (copies == nullptr) return true;
  const std::lock_guard lock(mutex_);
  if (node != Node::host()) return holds_value(datum, node) && copies->transfers == 0;
  const bool on_a_gpu = std::any_of(copies->on_gpu.begin(), copies->on_gpu.end(), std::mem_fn(&Replica::has_value));
  return !copies->host_arriving && (!on_a_gpu || datum.host_has_value);
}

std::size_t Directory::bytes_missing(const Job& job, Node node) {
  const std::lock_guard lock(mutex_);
  std::size_t bytes = 0;
  for (const Use& use : job.uses()) bytes += reads(use.mode) && !holds_value(*use.datum, node) ? use.datum->bytes : 0;
  return bytes;
}

/// The destination counts as having the value from now on. False if the datum is being destroyed.
bool Directory::request(Datum& datum, int gpu, Direction direction) {
  GpuState& state = gpus_[gpu];
  if (state.failure) std::rethrow_exception(state.failure);
  if (datum.references == 0) return false;
  datum.allocate_on_host();
  Copies& copies = copies_of(datum);
  Replica& replica = copies.on_gpu[gpu];
  std::list<Transfer> entry{{{}, gpu, direction, datum.host.address, replica.block.address, copies.written}};
  if (!try_retain(datum)) return false;
  entry.front().data = Handle(&datum);
  if (direction == Direction::to_host) {
    datum.host_has_value = copies.host_arriving = true;
  } else {
    replica.has_value = replica.arriving = true;
  }
  ++copies.transfers;
  ++replica.flights;
  ++state.in_flight;
  state.residents.update(replica);
  state.requests.splice(state.requests.end(), entry);
  state.has_requests = true;
  engine_.fleet().wake(gpu);
  return true;
}

void Directory::take_transfers(int gpu, std::list<Transfer>& into) {
  const std::lock_guard lock(mutex_);
  into.splice(into.end(), gpus_[gpu].requests);
  gpus_[gpu].has_requests = false;
}

void Directory::upload_enqueued(const Transfer& transfer, Fence fence) {
  const std::lock_guard lock(mutex_);
  Replica& replica = copies_of(*transfer.data.datum()).on_gpu[transfer.gpu];
  replica.arriving = false;
  replica.ordered = true;
  replica.arrival = fence;
  ++changes_;
}

void Directory::transfer_ended(const Transfer& transfer, bool succeeded) noexcept {
  Datum& datum = *transfer.data.datum();
  JobList resumed;
  {
    const std::lock_guard lock(mutex_);
    Copies& copies = copies_of(datum);
    Replica& replica = copies.on_gpu[transfer.gpu];
    if (transfer.direction == Direction::to_host) {
      copies.host_arriving = false;
      if (!succeeded) datum.host_has_value = false;
    } else {
      replica.arriving = replica.ordered = false;
      if (!succeeded && datum.host_has_value) replica.has_value = false;
    }
    Tally& tally = memory_.tally();
    auto& moved = transfer.direction == Direction::to_host ? tally.bytes_to_host : tally.bytes_to_device;
    if (succeeded) moved += static_cast<std::int64_t>(datum.bytes);
    --copies.transfers;
    --replica.flights;
    --gpus_[transfer.gpu].in_flight;
    gpus_[transfer.gpu].residents.update(replica);
    reconsider(datum, resumed);
    ++changes_;
  }
  engine_.resume(resumed);
}

void Directory::gpu_failed(int gpu, std::exception_ptr failure) {
  const std::lock_guard lock(mutex_);
  if (!gpus_[gpu].failure) gpus_[gpu].failure = std::move(failure);
  ++changes_;
}

/// Starts a download if one is needed. True if none is under way: the host has the value, or there is none.
bool Directory::bring_to_host(Datum& datum) {
  Copies& copies = copies_of(datum);
  for (std::size_t gpu = 0; gpu < gpus_.size() && !datum.host_has_value; ++gpu) {
    if (copies.on_gpu[gpu].has_value) request(datum, static_cast<int>(gpu), Direction::to_host);
  }
  return !copies.host_arriving;
}

void Directory::drop_device_values(Datum& datum, int spared_gpu) {
  for (int gpu = 0; gpu < std::ssize(gpus_); ++gpu) {
    if (gpu == spared_gpu) continue;
    Replica& replica = copies_of(datum).on_gpu[gpu];
    replica.has_value = false;
    gpus_[gpu].residents.update(replica);
  }
}

/// Starts all the downloads that a host job needs, and returns a datum that it must wait for, if there is one.
Datum* Directory::host_obstacle(Job& job) {
  if (job.kind == Job::Kind::wont_use) return nullptr;
  Datum* obstacle = nullptr;
  for (const Use& use : job.uses()) {
    const Copies* copies = use.datum->copies;
    if (copies == nullptr || use.mode == Mode::scratch) continue;
    bool ready = !reads(use.mode) || lend_value(job) || bring_to_host(*use.datum);
    if (writes(use.mode)) ready = ready && copies->transfers == 0;
    // Dropping a value touches no memory, so it need not wait for the GPU.
    if (!drops_value(job))
      ready = ready && copies->written.passed() && (!writes(use.mode) || all_passed(copies->readers));
    if (!ready) obstacle = use.datum;
  }
  return obstacle;
}

void Directory::mark_unwanted(Datum& datum) {
  for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
    Replica& replica = copies_of(datum).on_gpu[gpu];
    replica.unwanted = replica.has_value;
    gpus_[gpu].residents.update(replica);
    // On a GPU that is paging it will have to go, so the copy may as well overlap the work.
    if (replica.has_value && replica.shelf != nullptr && gpus_[gpu].residents.has_evicted()) bring_to_host(datum);
  }
}

void Directory::carry_out_on_host(Job& job) {
  const bool invalidates = job.kind == Job::Kind::invalidate;
  for (const Use& use : job.uses()) {
    Datum& datum = *use.datum;
    if (drops_value(job)) datum.forget_on_host(invalidates);
    if (datum.copies == nullptr || !writes(use.mode)) continue;
    if (job.kind == Job::Kind::wont_use) {
      mark_unwanted(datum);
      continue;
    }
    for (Replica& replica : copies_of(datum).on_gpu) replica.discarded = replica.discarded || invalidates;
    drop_device_values(datum);
  }
}

bool Directory::prepare_on_host(Job& job) {
  const auto is_on_gpu = [](const Use& use) { return use.datum->copies != nullptr; };
  if (std::none_of(job.uses().begin(), job.uses().end(), is_on_gpu)) {
    if (drops_value(job)) carry_out_on_host(job);
    return true;
  }
  const std::lock_guard lock(mutex_);
  Datum* obstacle = host_obstacle(job);
  if (obstacle == nullptr) {
    carry_out_on_host(job);
    ++changes_;
    return true;
  }
  copies_of(*obstacle).waiting.push(&job);
  engine_.workers().expect_work(+1);
  return false;
}

void Directory::reconsider(Datum& datum, JobList& resumed) noexcept {
  JobList waiting = std::exchange(copies_of(datum).waiting, {});
  while (Job* job = waiting.pop()) {
    try {
      if (Datum* obstacle = host_obstacle(*job)) {
        copies_of(*obstacle).waiting.push(job);
        continue;
      }
      if (!is_skipped(*job)) carry_out_on_host(*job);
    } catch (...) {
      job->group->fail(std::current_exception());
    }
    resumed.push(job);
  }
}

}  // namespace sluice::runtime::detail
