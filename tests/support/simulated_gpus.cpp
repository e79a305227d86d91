#include "support/simulated_gpus.hpp"

#include <cstdlib>
#include <cstring>
#include <sluice/runtime/error.hpp>

#include "support/simulated_streams.hpp"

namespace sluice::support {

using runtime::DeviceError;
using runtime::Direction;

namespace {
thread_local std::vector<int> current_devices = {-1};  // a stack, like CUDA's of contexts
}

int SimulatedGpus::current_device() { return current_devices.back(); }

class SimulatedGpus::Gpu : public runtime::Device {
 public:
  Gpu(SimulatedGpus& driver, int id) : driver_(driver), executor_(*driver.executor_), id_(id) {
    driver_.log("device", true, this);
  }
  ~Gpu() override { driver_.log("device", false, this); }

  runtime::DeviceProperties properties() const override {
    return {.name = "simulated GPU",
            .memory = driver_.options_.memory,
            .slab_bytes = std::size_t{1} << 20,
            .rates = driver_.options_.rates};
  }

  void* allocate(std::size_t bytes) override {
    constexpr std::size_t alignment = 256;
    if (!driver_.may_take()) return nullptr;
    std::unique_lock lock(driver_.mutex_);
    if (used_ + bytes > driver_.options_.memory) return nullptr;
    auto* address = static_cast<std::byte*>(std::aligned_alloc(alignment, bytes));
    if (address == nullptr) return nullptr;
    used_ += bytes;
    driver_.ranges_[address] = {bytes, id_};
    lock.unlock();
    driver_.log("memory", true, address);
    return std::memset(address, 0xff, bytes);
  }
  void free(void* address) noexcept override {
    driver_.log("memory", false, address);
    const std::lock_guard lock(driver_.mutex_);
    used_ -= driver_.ranges_.extract(static_cast<std::byte*>(address)).mapped().bytes;
    std::free(address);
  }

  void enter() noexcept override { current_devices.push_back(id_); }
  void leave() noexcept override { current_devices.pop_back(); }
  void attach_thread() override { current_devices.back() = id_; }

  Stream create_stream(bool urgent) override {
    if (!driver_.may_take()) throw DeviceError("the simulated GPU has no more streams");
    SimulatedStream* stream = executor_.create_stream(fault_, urgent);
    driver_.log("stream", true, stream);
    return stream;
  }
  void synchronize(Stream stream) noexcept override { executor_.synchronize(&simulated_stream(stream)); }
  void destroy_stream(Stream stream) noexcept override {
    driver_.log("stream", false, stream);
    executor_.destroy_stream(&simulated_stream(stream));
  }

  Event create_event(bool /*timed*/) override {
    if (!driver_.may_take()) throw DeviceError("the simulated GPU has no more events");
    auto* event = new SimulatedEvent;
    driver_.log("event", true, event);
    return event;
  }
  void destroy_event(Event event) noexcept override {
    driver_.log("event", false, event);
    delete &inner(event);
  }

  void record(Event event, Stream stream) override { executor_.record(inner(event), &simulated_stream(stream)); }
  void wait(Stream stream, Event event) override { executor_.wait(&simulated_stream(stream), inner(event)); }
  bool completed(Event event) override { return executor_.time_of(inner(event), fault_).has_value(); }
  double seconds_between(Event first, Event second) override {
    const auto begin = executor_.time_of(inner(first), fault_);
    const auto end = executor_.time_of(inner(second), fault_);
    if (!begin || !end) throw DeviceError("an event is timed that has not completed");
    return std::chrono::duration<double>(*end - *begin).count();
  }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction, Stream stream) override {
    const bool up = direction == Direction::to_device;
    std::unique_lock lock(driver_.mutex_);
    const Range* device = driver_.find(up ? to : from, bytes);
    const Range* host = driver_.find(up ? from : to, bytes);
    if (device == nullptr || device->gpu != id_ || (host != nullptr && host->gpu >= 0)) {
      throw DeviceError("a copy is not between the host and this GPU");
    }
    if (host == nullptr) ++driver_.pageable_copies_;
    lock.unlock();
    simulated_stream(stream).enqueue([=] { std::memcpy(to, from, bytes); });
  }
  void check_launches() override {}

  void begin_capture(Stream stream) override { executor_.begin_capture(&simulated_stream(stream)); }
  std::unique_ptr<runtime::DeviceGraph> end_capture(Stream stream) override {
    return executor_.end_capture(&simulated_stream(stream));
  }

 private:
  static SimulatedEvent& inner(Event event) { return *static_cast<SimulatedEvent*>(event); }

  SimulatedGpus& driver_;
  Executor& executor_;
  const int id_;
  std::size_t used_ = 0;
  Fault fault_;
};

SimulatedGpus::SimulatedGpus(Options options)
    : options_(options), executor_(std::make_unique<Executor>(options.seed)) {}

SimulatedGpus::~SimulatedGpus() = default;

void SimulatedGpus::pause() { executor_->set_paused(true); }
void SimulatedGpus::resume() { executor_->set_paused(false); }
void SimulatedGpus::complete_enqueued() { executor_->complete_enqueued(); }

void SimulatedGpus::fail_after(int successes) {
  const std::lock_guard lock(mutex_);
  successes_left_ = successes;
}

bool SimulatedGpus::has_failed_a_call() const {
  const std::lock_guard lock(mutex_);
  return has_failed_a_call_;
}

bool SimulatedGpus::may_take() {
  const std::lock_guard lock(mutex_);
  if (successes_left_ < 0 || successes_left_-- > 0) return true;
  has_failed_a_call_ = true;
  return false;
}

void SimulatedGpus::log(std::string_view resource, bool takes, const void* object) {
  const std::lock_guard lock(mutex_);
  calls_.push_back({resource, takes, object});
}

std::vector<SimulatedGpus::Call> SimulatedGpus::calls() const {
  const std::lock_guard lock(mutex_);
  return calls_;
}

int SimulatedGpus::pageable_copies() const {
  const std::lock_guard lock(mutex_);
  return pageable_copies_;
}

const SimulatedGpus::Range* SimulatedGpus::find(const void* address, std::size_t bytes) const {
  const auto* start = static_cast<const std::byte*>(address);
  const auto after = ranges_.upper_bound(start);
  if (after == ranges_.begin()) return nullptr;
  const auto& [base, range] = *std::prev(after);
  return start + bytes <= base + range.bytes ? &range : nullptr;
}

runtime::GpuDescription SimulatedGpus::describe(int id) {
  return {.id = id,
          .name = "simulated GPU",
          .memory = options_.memory,
          .uuid = std::to_string(id),
          .rates = options_.rates};
}

std::unique_ptr<runtime::Device> SimulatedGpus::open(int id) {
  if (!may_take()) throw DeviceError("the simulated GPU does not start");
  return std::make_unique<Gpu>(*this, id);
}

bool SimulatedGpus::pin(void* address, std::size_t bytes) {
  if (!may_take()) return false;
  log("pin", true, address);
  const std::lock_guard lock(mutex_);
  ranges_[static_cast<std::byte*>(address)] = {bytes};
  return true;
}

void SimulatedGpus::unpin(void* address) noexcept {
  log("pin", false, address);
  const std::lock_guard lock(mutex_);
  ranges_.erase(static_cast<std::byte*>(address));
}

int SimulatedGpus::locate(const void* address) {
  const std::lock_guard lock(mutex_);
  const Range* range = find(address, 1);
  return range != nullptr ? range->gpu : -1;
}

}  // namespace sluice::support
