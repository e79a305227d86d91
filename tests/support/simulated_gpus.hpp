// GPUs without hardware, behind the runtime's device interface. Their memory is host memory, and their kernels are
// functions.
//
//   auto gpus = std::make_shared<SimulatedGpus>(SimulatedGpus::Options{.count = 2, .memory = 8 << 20});
//   Runtime rt({.backend = gpus});
//   ... .cuda = [=](TaskContext& c) { simulated_stream(c.stream()).enqueue([x = c[data]] { *x = 1; }); }
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <sluice/runtime/device.hpp>
#include <string_view>
#include <vector>

namespace sluice::support {

class SimulatedStream {
 public:
  /// The kernel runs later, on another thread, and never beside another kernel of the same SimulatedGpus. If it throws,
  /// the device is lost, as after an illegal access.
  virtual void enqueue(std::function<void()> kernel) = 0;
  virtual bool is_urgent() const = 0;

 protected:
  ~SimulatedStream() = default;
};

/// What TaskContext::stream() stands for on a simulated GPU.
inline SimulatedStream& simulated_stream(void* stream) { return *static_cast<SimulatedStream*>(stream); }

class Executor;

/// Streams lag behind the host and overtake each other at random, so that a missing dependency gives a wrong result.
/// Fresh device memory is filled with ones, which is NaN.
class SimulatedGpus : public runtime::DeviceBackend {
 public:
  struct Options {
    int count = 1;
    std::size_t memory = std::size_t{256} << 20;  ///< of each
    unsigned seed = 1;
    runtime::GpuRates rates{};  ///< what they say of themselves
  };

  /// Something that was taken from the driver, or given back.
  struct Call {
    std::string_view resource;  ///< "device", "stream", "event", "memory" or "pin"
    bool takes = false;
    const void* object = nullptr;
  };

  SimulatedGpus() : SimulatedGpus(Options()) {}
  explicit SimulatedGpus(Options options);
  ~SimulatedGpus() override;

  /// While paused, nothing runs and no event completes but by complete_enqueued(). Resume before the runtime ends.
  void pause();
  void resume();
  /// Runs what the streams hold now, and waits for it.
  void complete_enqueued();

  /// The call that would take a resource fails, after `successes` more that do not.
  void fail_after(int successes);
  bool has_failed_a_call() const;

  /// The calling thread's, or -1.
  static int current_device();

  std::vector<Call> calls() const;
  /// Copies whose host side was not pinned, which on a real GPU would have blocked.
  int pageable_copies() const;

  int count() override { return options_.count; }
  runtime::GpuDescription describe(int id) override;
  std::unique_ptr<runtime::Device> open(int id) override;
  bool pin(void* address, std::size_t bytes) override;
  void unpin(void* address) noexcept override;
  int locate(const void* address) override;

 private:
  class Gpu;
  struct Range {
    std::size_t bytes = 0;
    int gpu = -1;  ///< -1 for pinned host memory
  };

  bool may_take();
  void log(std::string_view resource, bool takes, const void* object);
  /// Null unless all of it lies in one allocation or pinned range. The caller holds the lock.
  const Range* find(const void* address, std::size_t bytes) const;

  const Options options_;
  const std::unique_ptr<Executor> executor_;
  mutable std::mutex mutex_;
  std::map<const std::byte*, Range> ranges_;
  std::vector<Call> calls_;
  int successes_left_ = -1;
  bool has_failed_a_call_ = false;
  int pageable_copies_ = 0;
};

}  // namespace sluice::support
