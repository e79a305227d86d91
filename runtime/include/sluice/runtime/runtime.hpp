// The runtime object: it owns the workers, the GPUs and the memory pools.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include <sluice/runtime/config.hpp>
#include <sluice/runtime/counters.hpp>
#include <sluice/runtime/data.hpp>
#include <sluice/runtime/memory.hpp>

namespace sluice::runtime {

namespace detail {
class Engine;
}

/// A block from Runtime::malloc or malloc_on_node that was never freed, or a range that was never unpinned.
struct Leak {
  const void* address = nullptr;
  std::size_t bytes = 0;
  Node node{};
};

enum class GpuWarmth {
  cold,
  in_process,  ///< another runtime or library of this process has a context on one
  started,     ///< this runtime has been asked to start them
};

/// Making one costs microseconds: threads and GPUs start when they are first needed. All members are thread safe but
/// shutdown(). Groups and acquisitions must end before their runtime does; handles and buffers need not.
class Runtime {
 public:
  /// Throws UsageError for a malformed setting.
  explicit Runtime(const Config& config = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  /// The number of threads that run CPU tasks. The application's thread is one of them while it waits.
  int workers() const noexcept;
  /// The calling thread's number below workers(). The application's threads all have 0.
  int worker_index() const noexcept;
  Scheduler scheduler() const noexcept;
  /// The bytes that host blocks and arrays may take: the configured limit, or else the machine's or the cgroup's
  /// memory.
  std::size_t memory_limit() const;
  Counters counters() const;

  /// False if gpus() would certainly be 0. Does not touch the driver.
  bool may_have_gpus() const noexcept;
  /// How much of their start has been paid for. Starts nothing, and does not depend on how far a start has got.
  GpuWarmth gpu_warmth() const;
  /// Starts the GPUs in the background, and returns at once.
  void start_gpus();
  /// Starts the GPUs, waits for them and counts them; 0 without a driver. A GPU that fails to start makes it 0 too,
  /// or throws DeviceError if the configuration asked for GPUs.
  int gpus();
  /// The bytes of a GPU that data and buffers may fill.
  std::size_t gpu_memory(int gpu);
  /// Its name, such as "NVIDIA H100".
  std::string gpu_name(int gpu);
  GpuRates gpu_rates(int gpu);
  /// Starts the GPUs, waits for them, and tells why they did not start. Empty if they did, or if there are none.
  std::string gpu_problem();
  /// Whether streams and device pointers are CUDA's, and not those of a Config::backend.
  bool gpus_are_cuda() const noexcept;
  /// The number of streams that tasks run on, on each GPU.
  int lanes() const noexcept;

  /// Data with no value and no storage yet: the first task that writes it allocates it, on that task's node.
  template <class T>
  Data<T> create(std::size_t count, DataOptions options = {}) {
    static_assert(std::is_trivially_destructible_v<T>);
    return Data<T>(create_bytes(detail::checked_bytes(count, sizeof(T)), options));
  }

  /// Registers the caller's memory on `node`. From now on it is to be changed only through tasks and acquire(). What
  /// the tasks of a group wrote is there when its wait() returns. With a const T no task may write it.
  template <class T>
  Data<T> borrow(std::span<T> values, Node node = Node::host()) {
    return Data<T>(borrow_bytes(values.data(), values.size_bytes(), node, std::is_const_v<T>, nullptr));
  }

  /// Data that owns a host vector.
  template <class T>
  Data<T> adopt(std::vector<T>&& values) {
    const auto kept = std::make_shared<std::vector<T>>(std::move(values));
    return Data<T>(borrow_bytes(kept->data(), kept->size() * sizeof(T), Node::host(), false, kept));
  }

  /// The paired calls under Buffer. A free or an unpin that does not match throws UsageError, naming the mistake.
  void* malloc(std::size_t bytes);  ///< host memory, pinned when a GPU is in use
  void free(void* address);
  void* malloc_on_node(Node node, std::size_t bytes);
  void free_on_node(Node node, void* address);
  void pin(void* address, std::size_t bytes);  ///< pins the caller's memory, if a GPU is in use
  void unpin(void* address);

  /// Gives the host memory that is kept for reuse back to the system.
  void trim();
  /// Writes the trace so far to the configured file, if there is one. Throws Error if it cannot.
  void write_trace();
  /// Stops everything, writes the trace, and frees and reports what the paired calls left behind. The destructor does
  /// the same, silently. Afterwards only counters() may be called.
  std::vector<Leak> shutdown();

  detail::Engine& engine() const noexcept { return *engine_; }

 private:
  Handle create_bytes(std::size_t bytes, DataOptions options);
  Handle borrow_bytes(const void* address, std::size_t bytes, Node node, bool read_only, std::shared_ptr<void> keeper);

  std::unique_ptr<detail::Engine> engine_;
};

}  // namespace sluice::runtime
