#include "gpu/gpu.hpp"

#include <algorithm>

#include "core/engine.hpp"
#include "gpu/segment.hpp"
#include "tasks/group.hpp"

namespace sluice::runtime::detail {
namespace {

/// Enough to keep the streams fed. Running further ahead would take memory, and fix an order that priorities could
/// mend.
constexpr int jobs_for_a_stream = 16;
/// The jobs whose values are fetched ahead of their turn.
constexpr int most_reserved = 32;
constexpr int launches_between_polls = 3;
/// Longer than most CPU tasks between two GPU tasks, since waking up takes tens of microseconds.
constexpr std::chrono::milliseconds time_awake(1);

Lanes make_lanes(const Settings& settings, Device& device, Events& events, int gpu) {
  Lanes lanes;
  for (int lane = 0; lane < settings.streams + settings.urgent_streams; ++lane) {
    lanes.emplace_back(device, events, gpu, lane, lane >= settings.streams);
  }
  return lanes;
}

}  // namespace

Gpu::Gpu(Engine& engine, Device& device, int index, std::size_t chunk_bytes)
    : engine_(engine),
      directory_(engine.directory()),
      device_(device),
      index_(index),
      events_(device),
      lanes_(make_lanes(engine.settings(), device, events_, index)),
      mover_(engine, device, events_, index, static_cast<int>(lanes_.size()), chunk_bytes) {
  if (engine.trace().enabled()) events_.set_clock(lanes_.front().stream());
}

void Gpu::start() {
  thread_ = std::thread([this] { serve(); });
}

void Gpu::stop() noexcept {
  stopping_ = true;
  wake();
  if (thread_.joinable()) thread_.join();
  mover_.stop();
}

void Gpu::push(Job* job) {
  {
    const std::lock_guard lock(inbox_mutex_);
    inbox_.push(job);
    has_mail_ = true;
  }
  wake();
}

bool Gpu::take_inbox() {
  if (!has_mail_) return false;
  std::unique_lock lock(inbox_mutex_);
  JobList jobs = std::exchange(inbox_, {});
  has_mail_ = false;
  lock.unlock();
  while (Job* job = jobs.pop()) (job->task.urgent ? urgent_ : ordinary_).push(job);
  return true;
}

bool Gpu::has_news() const { return has_mail_ || directory_.has_transfers(index_); }

bool Gpu::has_work() {
  const auto all_idle = [](const auto& lanes) {
    return std::all_of(lanes.begin(), lanes.end(), std::mem_fn(&Lane::idle));
  };
  return has_news() || urgent_.top() != nullptr || ordinary_.top() != nullptr || !reserved_.empty() ||
         !arrivals_.empty() || mover_.has_waiting() || !all_idle(lanes_) || !all_idle(mover_.lanes());
}

void Gpu::serve() {
  serve_gpu_as("sluice gpu", engine_.settings());
  this_role.gpu = this;
  try {
    device_.attach_thread();
  } catch (...) {
    fail(std::current_exception());
  }
  for (Backoff backoff; !stopping_ || has_work();) {
    try {
      if (step()) {
        backoff.reset();
        continue;
      }
    } catch (...) {
      fail(std::current_exception());
    }
    if (backoff.waited() < time_awake || has_work()) {
      backoff.pause();
    } else {
      parking_.sleep([this] { return has_news() || stopping_; }, {.awaited = this}, Parking::never);
    }
  }
}

/// True if anything happened.
bool Gpu::step() {
  bool moved = land();
  moved |= start_transfers();
  moved |= take_inbox();
  const std::uint64_t changes = directory_.changes();
  if (std::exchange(changes_seen_, changes) == changes && !moved) return false;
  moved |= retry_reserved();
  for (int launches = 0; launches < launches_between_polls; ++launches) {
    if (!reserve_next()) return moved;
    moved = true;
    take_inbox();
  }
  --changes_seen_;  // there may be more to do
  return true;
}

bool Gpu::start_transfers() noexcept {
  try {
    return failure_ ? mover_.refuse() : mover_.start();
  } catch (...) {
    fail(std::current_exception());
    return true;
  }
}

/// Gives the first waiting job its storage, and takes it as far as it goes. No job overtakes one that finds no room.
bool Gpu::reserve_next() {
  JobHeap& heap = urgent_.top() != nullptr ? urgent_ : ordinary_;
  Job* job = heap.top();
  if (job == nullptr) return false;
  const bool is_full =
      reserved_count_ >= most_reserved || jobs_in_flight_ >= jobs_for_a_stream * engine_.settings().streams;
  if (is_full && !job->task.urgent) return false;
  bool has_storage = false;
  try {
    if (failure_) std::rethrow_exception(failure_);
    if (!is_skipped(*job) && !(has_storage = directory_.reserve(*job, index_))) return false;
  } catch (...) {
    job->group->fail(std::current_exception());
  }
  heap.pop();
  if (!has_storage) {
    engine_.finish(job);
  } else if (!advance(*job)) {
    reserved_.push(job);
    ++reserved_count_;
  }
  return true;
}

bool Gpu::retry_reserved() {
  const int before = reserved_count_;
  JobList jobs = std::exchange(reserved_, {});
  while (Job* job = jobs.pop()) {
    if (advance(*job)) {
      --reserved_count_;
    } else {
      reserved_.push(job);
    }
  }
  return reserved_count_ < before;
}

/// Launches a reserved job, or drops it if it cannot run. False if it has to wait.
bool Gpu::advance(Job& job) noexcept {
  try {
    if (failure_) std::rethrow_exception(failure_);
    if (!is_skipped(job)) {
      // A small upload is enqueued at once, and the job can then follow it.
      const auto has_values = [&] { return directory_.fetch(job, index_, fences_); };
      if (!has_values() && !(start_transfers() && !failure_ && has_values())) return false;
      launch(job);
      start_transfers();
      return true;
    }
  } catch (...) {
    job.group->fail(std::current_exception());
  }
  if (!directory_.unreserve(job, index_)) return false;
  engine_.finish(&job);
  return true;
}

/// Straight behind a predecessor if that is possible, since it adds no false dependency. Otherwise the shortest queue.
Lane& Gpu::lane_for(const Job& job) {
  if (job.segment) return lanes_[job.segment->lanes().front()];
  const auto first_urgent = lanes_.begin() + engine_.settings().streams;
  const auto begin = job.task.urgent ? first_urgent : lanes_.begin();
  const auto end = job.task.urgent ? lanes_.end() : first_urgent;
  for (const Fence& fence : fences_) {
    Lane& lane = Lane::of(fence);
    if (lane.ends_with_job(fence) && (lane.lane >= engine_.settings().streams) == job.task.urgent) return lane;
  }
  return *std::min_element(begin, end,
                           [](const Lane& a, const Lane& b) { return a.queued_seconds() < b.queued_seconds(); });
}

void Gpu::launch(Job& job) {
  if (job.is_fetch()) {
    arrivals_.push_back({&job, fences_});
    directory_.launched(job, index_, {});
    return engine_.release_successors(job);
  }
  Lane& lane = lane_for(job);
  const std::span<const int> shared_lanes = job.segment ? job.segment->lanes() : std::span<const int>();
  try {
    for (const Fence& fence : fences_) lane.follow(fence);
    for (const int other : shared_lanes) lane.follow(lanes_[other].tail());
    // A job that could have run elsewhere is timed, to calibrate the choice.
    Flight& flight = lane.open(engine_.trace().enabled() || job.task.place == Place::any(), job.predicted, true);
    flight.launch = engine_.memory().begin_launch();
    run_body(job, lane);
    if (failure_) std::rethrow_exception(failure_);
    const Fence fence = lane.close();
    for (const int other : shared_lanes) lanes_[other].follow(fence);
    directory_.launched(job, index_, fence);
    flight.job = &job;
  } catch (...) {
    fail(std::current_exception());
    throw;
  }
  ++jobs_in_flight_;
  engine_.release_successors(job);
}

/// A body that throws may have enqueued some of its work, so its job is in flight like any other.
void Gpu::run_body(Job& job, Lane& lane) noexcept {
  Tally& tally = engine_.memory().tally();
  const RoleScope scope;
  this_role.in_task = true;
  try {
    if (job.segment) {
      tally.gpu_tasks += static_cast<std::int64_t>(job.segment->size());
      tally.graph_launches += job.segment->run(job, {device_, events_, lanes_}) ? 1 : 0;
    } else {
      ++tally.gpu_tasks;
      TaskContext context(job, {.gpu = index_, .lane = lane.lane, .stream = lane.stream()});
      job.task.cuda(context);
    }
  } catch (...) {
    job.group->fail(std::current_exception());
  }
  try {
    device_.check_launches();
  } catch (...) {
    job.group->fail(std::current_exception());
  }
}

bool Gpu::land() {
  // The transfers are asked last and ended first, so that a job never ends before the uploads that it waited for.
  for (Lane& lane : lanes_) lane.poll();
  bool landed = false;
  for (Lane& lane : mover_.lanes()) {
    lane.poll();
    landed |= land(lane);
  }
  for (Lane& lane : lanes_) landed |= land(lane);
  return land_arrivals() || landed;
}

bool Gpu::land(Lane& lane) {
  if (!lane.has_landed()) return false;
  const bool traced = engine_.trace().enabled() && !failure_;
  while (lane.has_landed()) {
    const Timing timing = failure_ ? Timing() : lane.timing(traced);
    const Flight flight = lane.pop();
    if (flight.transfer.data) mover_.end(flight, timing, !failure_);
    if (flight.launch != 0) engine_.memory().end_launch(flight.launch);
    if (flight.job == nullptr) continue;
    Job& job = *flight.job;
    const auto kind = lane.lane < engine_.settings().streams ? Track::Kind::stream : Track::Kind::urgent_stream;
    if (traced) engine_.trace().add(job.span({index_, kind, lane.lane}, timing.begin, timing.end()));
    engine_.placement().settle(job, timing.seconds);
    directory_.completed(job, index_);
    engine_.retire(&job);
    --jobs_in_flight_;
  }
  return true;
}

bool Gpu::land_arrivals() {
  return 0 < arrivals_.remove_if([this](const Arrival& arrival) {
    if (!std::all_of(arrival.fences.begin(), arrival.fences.end(), std::mem_fn(&Fence::passed))) return false;
    directory_.completed(*arrival.job, index_);
    engine_.retire(arrival.job);
    return true;
  });
}

/// The device is given up. The groups learn of it before any fence is passed, so that nothing runs on a lost result.
void Gpu::fail(std::exception_ptr failure) noexcept {
  if (!failure_) failure_ = std::move(failure);
  directory_.gpu_failed(index_, failure_);
  for (const Arrival& arrival : arrivals_) arrival.job->group->fail(failure_);
  for (Lane& lane : lanes_) {
    for (const Flight& flight : lane.flights()) {
      if (flight.job != nullptr) flight.job->group->fail(failure_);
    }
    lane.give_up();
  }
  for (Lane& lane : mover_.lanes()) lane.give_up();
}

Block Gpu::allocate(std::size_t bytes) {
  const bool in_own_body = this_role.gpu == this;
  for (Backoff backoff;; backoff.pause()) {
    const Block block = directory_.allocate(index_, bytes, in_own_body);
    if (block.address != nullptr) return block;
    if (!in_own_body) continue;
    // Nobody else would notice that the work in flight has freed something.
    try {
      land();
    } catch (...) {
      fail(std::current_exception());
    }
    start_transfers();
  }
}

}  // namespace sluice::runtime::detail
