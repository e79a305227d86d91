// What a handle refers to.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <sluice/runtime/data.hpp>
#include <sluice/runtime/memory.hpp>

namespace sluice::runtime::detail {

class Engine;
struct Copies;
struct Use;

struct Datum {
  Datum(Engine& owner, std::size_t size, DataOptions chosen);
  Datum(const Datum&) = delete;
  Datum& operator=(const Datum&) = delete;
  ~Datum();

  /// Makes sure that the host copy has storage. Throws OutOfMemory.
  void allocate_on_host();
  /// Drops the host copy's value, and its storage too if `release_storage` and the storage is the runtime's.
  void forget_on_host(bool release_storage);

  std::atomic<int> references{1};
  Engine& engine;  ///< dangles once the runtime is gone, when only `memory` is used
  const std::shared_ptr<Memory> memory;
  const std::size_t bytes;
  const DataOptions options;
  bool read_only = false;
  std::optional<Node> home;      ///< where the caller's memory is, if it is borrowed
  std::shared_ptr<void> keeper;  ///< owns the host memory, if it is adopted

  /// The host copy. Once there are `copies`, it changes under the directory's lock, or in a task that writes it.
  Block host;
  bool host_has_value = false;
  /// Null until a GPU first uses the data, so that CPU tasks pay nothing for coherence.
  std::atomic<Copies*> copies{nullptr};

  /// The unfinished uses in submission order, guarded by Dependencies.
  Use* first_use = nullptr;
  Use* last_use = nullptr;

  /// While tracing: the largest `Job::path_flops` of the tasks that have written it, and of all that have used it.
  std::atomic<double> path_of_writers{0};
  std::atomic<double> path_of_users{0};
};

[[noreturn]] void throw_no_value(const char* task);

}  // namespace sluice::runtime::detail
