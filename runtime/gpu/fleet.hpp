// The GPUs of a runtime, which start together when they are first asked for.
#pragma once

#include <condition_variable>
#include <exception>
#include <memory>
#include <sluice/runtime/device.hpp>
#include <thread>

#include "core/settings.hpp"
#include "core/sync.hpp"
#include "tasks/job.hpp"

namespace sluice::runtime::detail {

class Gpu;

class Visit {
 public:
  explicit Visit(Device* device) : device_(device) {
    if (device_ != nullptr) device_->enter();
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    if (device_ != nullptr) device_->leave();
  }

 private:
  Device* device_;
};

class Fleet {
 public:
  explicit Fleet(Engine& engine);
  ~Fleet();

  /// Returns at once.
  void start();
  bool was_asked_to_start();
  /// Starts the GPUs, waits for them, and counts them.
  int count();
  /// Starts the GPUs, waits for them, and tells what went wrong, if anything.
  std::string problem();
  /// As count(), and throws DeviceError if there is no such GPU.
  void require(int gpu);
  /// As require(), but does not wait for a start that is under way.
  void expect(int gpu);
  /// While the GPUs are starting, keeps a ready job, to dispatch it again afterwards. False at other times.
  bool hold(Job* job);
  /// The count if the start has ended, and 0 before.
  int running() const { return running_.load(std::memory_order_acquire); }
  /// For the child of a fork. True if GPUs were starting or running.
  bool forget_threads() noexcept;
  void stop() noexcept;

  /// Hands a ready job to the GPU that it was placed on.
  void push(Job* job);
  void wake(int gpu);
  /// Makes a running GPU the current device of the application's thread for as long as the result lives.
  /// For the CPU it does nothing.
  [[nodiscard]] Visit visit(Place place) {
    return Visit(place.kind == Place::Kind::gpu ? devices_[place.index].get() : nullptr);
  }
  Block allocate(int gpu, std::size_t bytes);
  DeviceProperties properties(int gpu);
  /// Where an address lies. Before the GPUs have started, everything counts as host memory.
  Node locate(const void* address);

 private:
  enum class State { not_started, starting, started };

  void start_in_background() noexcept;
  /// What went wrong, if anything.
  std::exception_ptr await_start();
  void open();
  void close() noexcept;

  Engine& engine_;
  std::atomic<int> running_{0};
  std::mutex mutex_;
  std::condition_variable started_;
  State state_ = State::not_started;
  std::thread starter_;
  JobList held_;
  std::exception_ptr failure_;
  std::vector<int> ids_;  ///< the driver's numbers
  std::vector<std::unique_ptr<Device>> devices_;
  std::vector<std::unique_ptr<Gpu>> gpus_;
};

/// Makes the calling thread one that serves a GPU. It may run on any of the runtime's CPUs, whoever started it.
void serve_gpu_as(const char* name, const Settings& settings);

}  // namespace sluice::runtime::detail
