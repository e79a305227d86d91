// The seam between the runtime and a GPU driver. CUDA implements it, and so does the tests' simulated device.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <sluice/runtime/config.hpp>

namespace sluice::runtime {

enum class Direction : unsigned char { to_device, to_host };

struct DeviceProperties {
  std::string name;
  std::size_t memory = 0;      ///< bytes that the runtime may take
  std::size_t slab_bytes = 0;  ///< the least that is worth a call to allocate()
  GpuRates rates{};
};

/// Work that was captured from streams, and can be enqueued again. It may outlive its device.
class DeviceGraph {
 public:
  virtual ~DeviceGraph() = default;
  virtual void launch(void* stream) = 0;
};

/// One open GPU. Several threads call it at once. Failures are thrown as DeviceError.
class Device {
 public:
  using Stream = void*;
  using Event = void*;

  virtual ~Device() = default;
  virtual DeviceProperties properties() const = 0;

  /// Any thread may call these five. allocate() returns null when the device is full.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* address) noexcept = 0;
  /// Returns when the stream's work has completed, or never will.
  virtual void synchronize(Stream stream) noexcept = 0;
  virtual void destroy_stream(Stream stream) noexcept = 0;
  virtual void destroy_event(Event event) noexcept = 0;

  /// Between these two, this is the current device of a thread that is not ours. Then it has its own again. They nest.
  virtual void enter() noexcept {}
  virtual void leave() noexcept {}

  /// A thread calls this once before any of the calls below.
  virtual void attach_thread() = 0;

  virtual Stream create_stream(bool urgent) = 0;
  virtual Event create_event(bool timed) = 0;

  virtual void record(Event event, Stream stream) = 0;
  /// Holds the stream's later work back until what the event last recorded has completed.
  virtual void wait(Stream stream, Event event) = 0;
  virtual bool completed(Event event) = 0;
  virtual double seconds_between(Event first, Event second) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes, Direction direction, Stream stream) = 0;
  /// Throws if something that this thread enqueued since the last call was refused.
  virtual void check_launches() = 0;

  /// Between these two, work on the stream, and on streams that wait for it, is captured and not run.
  virtual void begin_capture(Stream stream) = 0;
  virtual std::unique_ptr<DeviceGraph> end_capture(Stream stream) = 0;
};

/// A driver. Devices go by its own numbers.
class DeviceBackend {
 public:
  virtual ~DeviceBackend() = default;
  /// 0 if there is no driver. Throws DeviceError if there is one that does not work.
  virtual int count() = 0;
  /// Whether this process has a context on some device. It does not start the driver.
  virtual bool has_context() { return false; }
  virtual GpuDescription describe(int id) = 0;
  virtual std::unique_ptr<Device> open(int id) = 0;

  /// The calls below come only while a device is open. pin() returns false if the memory could not be pinned.
  virtual bool pin(void* address, std::size_t bytes) = 0;
  virtual void unpin(void* address) noexcept = 0;
  /// The device that holds the address, or -1 for host memory.
  virtual int locate(const void* address) = 0;
};

}  // namespace sluice::runtime
