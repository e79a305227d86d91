#include "support/simulated_streams.hpp"

#include <algorithm>
#include <sluice/runtime/error.hpp>
#include <utility>

namespace sluice::support {

using runtime::DeviceError;

class Executor::Stream final : public SimulatedStream {
 public:
  Stream(Executor& its_executor, Fault& its_fault, bool its_urgency)
      : executor(its_executor), fault(its_fault), urgent(its_urgency) {}

  void enqueue(std::function<void()> kernel) override {
    const std::lock_guard lock(executor.mutex_);
    if (!capture) return executor.push(*this, {.kernel = std::move(kernel)});
    capture->nodes.push_back({std::move(kernel), std::exchange(frontier, {capture->nodes.size()})});
  }
  bool is_urgent() const override { return urgent; }

  Executor& executor;
  Fault& fault;
  const bool urgent;
  std::deque<Operation> operations;  ///< the first stays while it runs
  std::shared_ptr<Capture> capture;
  std::set<std::size_t> frontier;  ///< the captured nodes that its next one follows
};

namespace {

Executor::Stream& inner(SimulatedStream* stream) { return *static_cast<Executor::Stream*>(stream); }

/// Runs the captured kernels in an order that only their dependencies constrain, another one each time.
class SimulatedGraph : public runtime::DeviceGraph {
 public:
  explicit SimulatedGraph(std::shared_ptr<const Capture> capture) : capture_(std::move(capture)) {}

  void launch(void* stream) override {
    const std::vector<Capture::Node>& nodes = capture_->nodes;
    std::vector<std::pair<std::uint64_t, std::size_t>> starts;
    for (const Capture::Node& node : nodes) {
      std::uint64_t start = 0;
      for (const std::size_t earlier : node.after) start = std::max(start, starts[earlier].first);
      starts.emplace_back(start + (std::uint64_t{1} << random_() % 12), starts.size());
    }
    std::sort(starts.begin(), starts.end());
    simulated_stream(stream).enqueue([capture = capture_, starts] {
      for (const auto& [start, node] : starts) capture->nodes[node].kernel();
    });
  }

 private:
  std::shared_ptr<const Capture> capture_;
  std::minstd_rand random_;
};

bool leads_to_every_node(const Capture& capture, std::set<std::size_t> reached) {
  for (std::size_t node = capture.nodes.size(); node-- > 0;) {
    if (!reached.contains(node)) return false;
    reached.insert(capture.nodes[node].after.begin(), capture.nodes[node].after.end());
  }
  return true;
}

}  // namespace

Executor::Executor(unsigned seed) : random_(seed), thread_([this] { serve(); }) {}

Executor::~Executor() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

SimulatedStream* Executor::create_stream(Fault& fault, bool urgent) {
  const std::lock_guard lock(mutex_);
  return &streams_.emplace_back(*this, fault, urgent);
}

void Executor::synchronize(SimulatedStream* stream) {
  std::unique_lock lock(mutex_);
  progressed_.wait(lock, [&] { return inner(stream).operations.empty(); });
}

void Executor::destroy_stream(SimulatedStream* stream) {
  synchronize(stream);
  const std::lock_guard lock(mutex_);
  streams_.remove_if([&](const Stream& other) { return &other == stream; });
}

void Executor::push(Stream& stream, Operation operation) {
  operation.number = ++enqueued_;
  stream.operations.push_back(std::move(operation));
  has_work_.notify_one();
}

void Executor::record(SimulatedEvent& event, SimulatedStream* stream) {
  const std::lock_guard lock(mutex_);
  Stream& on = inner(stream);
  if (!on.fault.empty()) throw DeviceError(on.fault);
  event = std::make_shared<Mark>(Mark{{}, on.capture, on.frontier});
  if (on.capture) return;
  if (on.operations.empty()) {
    event->reached = std::chrono::steady_clock::now();
  } else {
    push(on, {.reaches = event});
  }
}

void Executor::wait(SimulatedStream* stream, const SimulatedEvent& event) {
  const std::lock_guard lock(mutex_);
  Stream& on = inner(stream);
  if (!event) throw DeviceError("a stream waits for an event that was never recorded");
  if (on.capture && on.capture != event->capture) throw DeviceError("a capture waits for work outside it");
  if (event->capture) {
    on.capture = event->capture;
    on.frontier.insert(event->frontier.begin(), event->frontier.end());
  } else if (!event->reached) {
    push(on, {.awaits = event});
  }
}

std::optional<std::chrono::steady_clock::time_point> Executor::time_of(const SimulatedEvent& event,
                                                                       const Fault& fault) {
  const std::lock_guard lock(mutex_);
  if (!fault.empty()) throw DeviceError(fault);
  if (!event || event->capture) throw DeviceError("an event is queried that was never recorded, or only in a capture");
  return event->reached;
}

void Executor::begin_capture(SimulatedStream* stream) {
  const std::lock_guard lock(mutex_);
  inner(stream).capture = std::make_shared<Capture>();
}

std::unique_ptr<runtime::DeviceGraph> Executor::end_capture(SimulatedStream* stream) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Capture> capture = inner(stream).capture;
  const bool joined = leads_to_every_node(*capture, inner(stream).frontier);
  for (Stream& member : streams_) {
    if (member.capture != capture) continue;
    member.capture = nullptr;
    member.frontier.clear();
  }
  if (!joined) throw DeviceError("a capture ends with work that was not joined");
  return std::make_unique<SimulatedGraph>(capture);
}

void Executor::set_paused(bool paused) {
  const std::lock_guard lock(mutex_);
  allowed_ = paused ? enqueued_ : UINT64_MAX;
  has_work_.notify_one();
}

void Executor::complete_enqueued() {
  std::unique_lock lock(mutex_);
  const std::uint64_t last = enqueued_;
  allowed_ = std::max(allowed_, last);
  has_work_.notify_one();
  progressed_.wait(lock, [&] {
    return std::all_of(streams_.begin(), streams_.end(), [&](const Stream& stream) {
      return stream.operations.empty() || stream.operations.front().number > last;
    });
  });
}

/// Half of the time the latest operation that may run, which is the one most likely to lack a dependency.
Executor::Stream* Executor::choose() {
  const bool latest = random_() % 2 == 0;
  Stream* chosen = nullptr;
  std::uint64_t best = 0;
  for (Stream& stream : streams_) {
    if (stream.operations.empty()) continue;
    const Operation& first = stream.operations.front();
    if (first.number > allowed_ || (first.awaits && !first.awaits->reached)) continue;
    if (const std::uint64_t score = latest ? first.number : random_(); score > best) {
      best = score;
      chosen = &stream;
    }
  }
  return chosen;
}

void Executor::run_first(Stream& stream, std::unique_lock<std::mutex>& lock) {
  Operation& first = stream.operations.front();
  if (first.reaches) first.reaches->reached = std::chrono::steady_clock::now();
  if (first.kernel && stream.fault.empty()) {
    Fault fault;
    lock.unlock();
    try {
      std::exchange(first.kernel, nullptr)();
    } catch (const std::exception& error) {
      fault = std::string("a simulated kernel failed: ") + error.what();
    }
    lock.lock();
    stream.fault = fault;
  }
  stream.operations.pop_front();
  progressed_.notify_all();
}

void Executor::serve() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (Stream* stream = choose()) {
      run_first(*stream, lock);
      continue;
    }
    has_work_.wait(lock);
    if (random_() % 2 == 0) continue;
    // Lets the host get ahead.
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::microseconds(20));
    lock.lock();
  }
}

}  // namespace sluice::support
