// A stream, and what is in flight on it.
#pragma once

#include <array>
#include <deque>
#include <vector>

#include "data/directory.hpp"
#include "gpu/fence.hpp"

namespace sluice::runtime::detail {

/// The events of one GPU, made on demand and kept for reuse. Only that GPU's thread uses them.
class Events {
 public:
  explicit Events(Device& device) : device_(device) {}
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events();

  Device::Event take(bool timed);
  void give_back(Device::Event event, bool timed) noexcept { spare_[timed].push_back(event); }

  /// Relates the device's clock to the host's, using an idle stream.
  void set_clock(Device::Stream stream);
  /// When a timed event completed.
  Clock::time_point time_of(Device::Event event) const;

 private:
  Device& device_;
  std::vector<Device::Event> all_;
  std::array<std::vector<Device::Event>, 2> spare_;
  Device::Event origin_ = nullptr;
  Clock::time_point origin_time_;
};

class OwnedStream {
 public:
  OwnedStream(Device& device, bool urgent) : device_(device), stream_(device.create_stream(urgent)) {}
  OwnedStream(const OwnedStream&) = delete;
  OwnedStream& operator=(const OwnedStream&) = delete;
  ~OwnedStream() { device_.destroy_stream(stream_); }
  Device::Stream get() const { return stream_; }

 private:
  Device& device_;
  Device::Stream stream_;
};

/// A job or a transfer on a stream.
struct Flight {
  Device::Event begin = nullptr;  ///< only if it is timed
  Device::Event end = nullptr;
  double predicted = 0;  ///< seconds
  Memory::Launch launch = 0;
  Job* job = nullptr;
  Transfer transfer{};
  void* staged = nullptr;  ///< the transfer's piece of the staging area
};

/// When a timed flight ran. `begin` is known only when tracing.
struct Timing {
  Clock::time_point begin{};
  double seconds = 0;

  Clock::time_point end() const {
    return begin + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
  }
};

/// Only its GPU's thread uses it, apart from the Progress.
class Lane : public Progress {
 public:
  Lane(Device& device, Events& events, int gpu_index, int lane_index, bool urgent);

  /// The lane of a fence of this GPU.
  static Lane& of(const Fence& fence) { return *static_cast<Lane*>(const_cast<Progress*>(fence.stream)); }

  Device::Stream stream() const { return stream_.get(); }
  const std::deque<Flight>& flights() const { return flights_; }
  bool idle() const { return flights_.empty(); }
  double queued_seconds() const { return idle() ? 0 : queued_seconds_; }
  Fence tail() const { return {this, completed + flights_.size()}; }
  /// Whether no job came after the one that `fence` stands for, and that one is still in flight.
  bool ends_with_job(const Fence& fence) const {
    return fence.stream == this && fence.number == last_job_ && !fence.passed();
  }

  /// Holds later work back until a fence of the same GPU.
  void follow(const Fence& fence);
  /// What is enqueued between these two calls is one flight.
  Flight& open(bool timed, double predicted, bool is_job);
  Fence close();

  /// Asks the device which flights have completed.
  void poll();
  /// After a failure: waits for the stream, and counts every flight as completed.
  void give_up() noexcept;
  bool has_landed() const { return landed_ > completed; }
  /// Of the first flight, which has landed. Zero if it is not timed.
  Timing timing(bool absolute) const;
  /// Takes off the first flight, which has landed. This passes its fence.
  Flight pop() noexcept;

 private:
  const Flight& flight(std::uint64_t number) const { return flights_[number - completed - 1]; }

  Device& device_;
  Events& events_;
  OwnedStream stream_;
  std::deque<Flight> flights_;
  std::uint64_t closed_ = 0;  ///< the last flight whose event is recorded
  std::uint64_t landed_ = 0;  ///< the last flight known to have completed
  std::uint64_t last_job_ = 0;
  double queued_seconds_ = 0;
  std::vector<std::uint64_t> followed_;  ///< for each other lane, the last flight that this one waits for
};

/// The lanes that tasks run on: the ordinary ones, then the urgent ones. They go in the reverse order.
struct Lanes : std::deque<Lane> {
  Lanes() = default;
  Lanes(Lanes&&) = default;
  ~Lanes() {
    while (!empty()) pop_back();
  }
};

}  // namespace sluice::runtime::detail
