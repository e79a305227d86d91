// The streams, events and graphs of the simulated GPUs, and the thread that runs their work.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <list>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <thread>

#include "support/simulated_gpus.hpp"

namespace sluice::support {

/// Why a device is lost; empty while it works.
using Fault = std::string;

/// Captured kernels, each with those that must come before it.
struct Capture {
  struct Node {
    std::function<void()> kernel;
    std::set<std::size_t> after;
  };
  std::vector<Node> nodes;
};

/// The point in a stream at which an event was recorded.
struct Mark {
  std::optional<std::chrono::steady_clock::time_point> reached;
  std::shared_ptr<Capture> capture;  ///< if it was recorded during one
  std::set<std::size_t> frontier;    ///< the last nodes before it
};
using SimulatedEvent = std::shared_ptr<Mark>;

/// All of its state, and that of the streams, marks and faults, is guarded by one lock.
class Executor {
 public:
  class Stream;

  explicit Executor(unsigned seed);
  ~Executor();

  SimulatedStream* create_stream(Fault& fault, bool urgent);
  void synchronize(SimulatedStream* stream);
  void destroy_stream(SimulatedStream* stream);

  void record(SimulatedEvent& event, SimulatedStream* stream);
  void wait(SimulatedStream* stream, const SimulatedEvent& event);
  /// Throws DeviceError if the device is lost.
  std::optional<std::chrono::steady_clock::time_point> time_of(const SimulatedEvent& event, const Fault& fault);

  void begin_capture(SimulatedStream* stream);
  std::unique_ptr<runtime::DeviceGraph> end_capture(SimulatedStream* stream);

  void set_paused(bool paused);
  void complete_enqueued();

 private:
  /// One of: a kernel, a mark to reach, a mark to wait for.
  struct Operation {
    std::function<void()> kernel{};
    SimulatedEvent reaches{};
    SimulatedEvent awaits{};
    std::uint64_t number = 0;
  };

  void push(Stream& stream, Operation operation);
  Stream* choose();
  void run_first(Stream& stream, std::unique_lock<std::mutex>& lock);
  void serve();

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable progressed_;
  std::list<Stream> streams_;
  std::minstd_rand random_;
  std::uint64_t enqueued_ = 0;
  std::uint64_t allowed_ = UINT64_MAX;  ///< the last operation that may run
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace sluice::support
