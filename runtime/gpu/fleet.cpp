#include "gpu/fleet.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <bit>
#include <cfenv>

#include "core/engine.hpp"
#include "gpu/gpu.hpp"

namespace sluice::runtime::detail {
namespace {

/// The size of a staging slot: large enough to reach the speed of the bus, and modest beside a tight limit.
std::size_t chunk_bytes(std::size_t gpu_limit, std::size_t pinned_share) {
  constexpr std::size_t least = 4 << 10;
  constexpr std::size_t most = 4 << 20;
  return std::bit_floor(std::clamp(std::min(gpu_limit, pinned_share) / 32, least, most));
}

}  // namespace

void serve_gpu_as(const char* name, const Settings& settings) {
  pthread_setname_np(pthread_self(), name);
  set_allowed_cpus(settings.cpus);
  std::fesetenv(FE_DFL_ENV);
  this_role.serves_gpu = true;
}

Fleet::Fleet(Engine& engine) : engine_(engine) {}

Fleet::~Fleet() { stop(); }

void Fleet::start() {
  const std::lock_guard lock(mutex_);
  if (state_ != State::not_started) return;
  state_ = State::started;
  if (!engine_.settings().backend) return;
  try {
    starter_ = std::thread([this] { start_in_background(); });
    state_ = State::starting;
  } catch (const std::system_error& error) {
    failure_ =
        std::make_exception_ptr(DeviceError(fmt::format("cannot start a thread for the GPUs: {}", error.what())));
  }
}

bool Fleet::was_asked_to_start() {
  const std::lock_guard lock(mutex_);
  return state_ != State::not_started;
}

void Fleet::start_in_background() noexcept {
  serve_gpu_as("sluice starter", engine_.settings());
  std::exception_ptr failure;
  try {
    open();
  } catch (...) {
    failure = std::current_exception();
    close();
  }
  std::unique_lock lock(mutex_);
  failure_ = std::move(failure);
  state_ = State::started;
  const JobList held = std::exchange(held_, {});
  lock.unlock();
  started_.notify_all();
  engine_.dispatch(held, false);
}

void Fleet::open() {
  const Settings& settings = engine_.settings();
  Memory& memory = engine_.memory();
  ids_ = chosen_gpus(settings, settings.backend->count());
  if (ids_.empty()) return;
  devices_.reserve(ids_.size());
  for (const int id : ids_) devices_.push_back(settings.backend->open(id));
  memory.pinned().attach(*settings.backend, settings.pinned_memory_limit.value_or(memory.host_limit() / 2));
  for (const std::unique_ptr<Device>& device : devices_) {
    device->attach_thread();
    const DeviceProperties properties = device->properties();
    const std::size_t limit = std::min(properties.memory, settings.gpu_memory_limit.value_or(SIZE_MAX));
    memory.add_device(*device, limit, properties.slab_bytes);
    engine_.directory().add_gpu();
    engine_.placement().add_gpu();
    gpus_.push_back(std::make_unique<Gpu>(engine_, *device, static_cast<int>(gpus_.size()),
                                          chunk_bytes(limit, memory.pinned().cap() / ids_.size())));
  }
  for (const std::unique_ptr<Gpu>& gpu : gpus_) gpu->start();
  memory.pinned().open();
  running_ = static_cast<int>(gpus_.size());
}

/// Undoes as much of open() as was done, in the reverse order.
void Fleet::close() noexcept {
  running_ = 0;
  for (auto gpu = gpus_.rbegin(); gpu != gpus_.rend(); ++gpu) (*gpu)->stop();
  engine_.directory().clear();
  engine_.memory().close_devices();
  while (!gpus_.empty()) gpus_.pop_back();
  engine_.memory().pinned().close();
  while (!devices_.empty()) devices_.pop_back();
}

void Fleet::stop() noexcept {
  if (starter_.joinable()) starter_.join();
  state_ = State::started;
  close();
}

bool Fleet::forget_threads() noexcept {
  std::construct_at(&starter_);
  std::construct_at(&mutex_);
  return state_ == State::starting || running() > 0;
}

std::exception_ptr Fleet::await_start() {
  start();
  std::unique_lock lock(mutex_);
  started_.wait(lock, [this] { return state_ == State::started; });
  return failure_;
}

int Fleet::count() {
  if (running() > 0) return running();
  const std::exception_ptr failure = await_start();
  if (failure && (engine_.settings().gpus || engine_.settings().gpu_ids)) std::rethrow_exception(failure);
  return running();
}

std::string Fleet::problem() {
  try {
    if (const std::exception_ptr failure = await_start()) std::rethrow_exception(failure);
    return "";
  } catch (const std::exception& error) {
    return error.what();
  }
}

void Fleet::require(int gpu) {
  if (running() == 0) {
    if (const std::exception_ptr failure = await_start()) std::rethrow_exception(failure);
  }
  if (running() == 0) throw DeviceError("there is no GPU");
  if (gpu < 0 || gpu >= running())
    throw DeviceError(fmt::format("there is no GPU {}: the last is {}", gpu, running() - 1));
}

void Fleet::expect(int gpu) {
  if (running() == 0) {
    start();
    const std::lock_guard lock(mutex_);
    if (state_ == State::starting) return;
  }
  require(gpu);
}

bool Fleet::hold(Job* job) {
  if (running() > 0) return false;
  const std::lock_guard lock(mutex_);
  if (state_ == State::starting) held_.push(job);
  return state_ == State::starting;
}

void Fleet::push(Job* job) { gpus_[job->unit]->push(job); }

void Fleet::wake(int gpu) { gpus_[gpu]->wake(); }

Block Fleet::allocate(int gpu, std::size_t bytes) {
  require(gpu);
  return bytes > 0 ? gpus_[gpu]->allocate(bytes) : Block{};
}

DeviceProperties Fleet::properties(int gpu) {
  require(gpu);
  return devices_[gpu]->properties();
}

Node Fleet::locate(const void* address) {
  const int id = running() > 0 ? engine_.settings().backend->locate(address) : -1;
  if (id < 0) return Node::host();
  const auto found = std::find(ids_.begin(), ids_.end(), id);
  if (found == ids_.end()) throw UsageError(fmt::format("{} is on a GPU that this runtime does not use", address));
  return Node::gpu(static_cast<int>(found - ids_.begin()));
}

}  // namespace sluice::runtime::detail
