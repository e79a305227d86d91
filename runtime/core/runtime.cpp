#include <fmt/core.h>

#include <sluice/runtime/parallel.hpp>
#include <sluice/runtime/runtime.hpp>

#include "core/engine.hpp"

namespace sluice::runtime {

using detail::Block;
using detail::Datum;
using detail::Ledger;

namespace {

void* allocate_on_books(detail::Engine& engine, std::size_t bytes, Space space, Ledger::Call call, Node node) {
  const Block block = engine.allocate(detail::checked_bytes(bytes, 1), space, node.index);
  engine.ledger().add(block, call, node);
  return block.address;
}

void check_location(detail::Engine& engine, const void* address, Node node) {
  if (node != Node::host()) engine.fleet().require(node.index);
  const Node actual = engine.fleet().locate(address);
  if (actual == node) return;
  const auto kind = [](Node of) { return of == Node::host() ? "host" : "device"; };
  throw UsageError(fmt::format("{} memory registered as {} memory: {} is on {}, not on {}", kind(actual), kind(node),
                               address, detail::node_name(actual), detail::node_name(node)));
}

}  // namespace

Runtime::Runtime(const Config& config) : engine_(std::make_unique<detail::Engine>(config)) {}

Runtime::~Runtime() {
  try {
    shutdown();
  } catch (const std::exception&) {
    return;  // a caller who wants to know calls shutdown() first
  }
}

std::vector<Leak> Runtime::shutdown() {
  std::vector<Leak> leaks = engine_->stop();
  write_trace();
  return leaks;
}

void Runtime::write_trace() { engine_->trace().write(); }
void Runtime::trim() { engine_->memory().trim(); }

int Runtime::workers() const noexcept { return engine_->workers().count(); }
int Runtime::worker_index() const noexcept { return engine_->workers().index(); }
Scheduler Runtime::scheduler() const noexcept { return engine_->settings().scheduler; }
std::size_t Runtime::memory_limit() const { return engine_->memory().host_limit(); }

Counters Runtime::counters() const {
  const detail::Tally& tally = engine_->memory().tally();
  return {.cpu_tasks = engine_->workers().tasks_run(),
          .gpu_tasks = tally.gpu_tasks,
          .graph_launches = tally.graph_launches,
          .driver_allocations = tally.driver_allocations,
          .pins = tally.pins,
          .cache_hits = tally.cache_hits,
          .evictions = tally.evictions,
          .bytes_to_device = tally.bytes_to_device,
          .bytes_to_host = tally.bytes_to_host,
          .host_bytes = tally.host.now,
          .peak_host_bytes = tally.host.peak,
          .device_bytes = tally.device.now,
          .peak_device_bytes = tally.device.peak,
          .peak_device_slab_bytes = tally.device_slabs.peak,
          .peak_pinned_bytes = tally.pinned.peak};
}

bool Runtime::may_have_gpus() const noexcept { return engine_->settings().backend != nullptr; }
bool Runtime::gpus_are_cuda() const noexcept { return engine_->settings().backend_is_cuda; }
int Runtime::lanes() const noexcept { return engine_->settings().streams + engine_->settings().urgent_streams; }
GpuWarmth Runtime::gpu_warmth() const {
  if (!may_have_gpus()) return GpuWarmth::cold;
  if (engine_->fleet().was_asked_to_start()) return GpuWarmth::started;
  return engine_->settings().backend->has_context() ? GpuWarmth::in_process : GpuWarmth::cold;
}
void Runtime::start_gpus() { engine_->fleet().start(); }
int Runtime::gpus() { return engine_->fleet().count(); }
std::string Runtime::gpu_name(int gpu) { return engine_->fleet().properties(gpu).name; }
GpuRates Runtime::gpu_rates(int gpu) { return engine_->fleet().properties(gpu).rates; }
std::string Runtime::gpu_problem() { return engine_->fleet().problem(); }

std::size_t Runtime::gpu_memory(int gpu) {
  engine_->fleet().require(gpu);
  return engine_->memory().device(gpu).limit();
}

Handle Runtime::create_bytes(std::size_t bytes, DataOptions options) {
  return Handle(new Datum(*engine_, bytes, options));
}

Handle Runtime::borrow_bytes(const void* address, std::size_t bytes, Node node, bool read_only,
                             std::shared_ptr<void> keeper) {
  Handle handle = create_bytes(bytes, {});
  Datum& datum = *handle.datum();
  datum.read_only = read_only;
  if (bytes == 0) return handle;
  if (address == nullptr) throw UsageError("borrow: the memory's address is null");
  if (keeper) {
    engine_->memory().charge(bytes);
    datum.keeper = std::move(keeper);
  } else {
    check_location(*engine_, address, node);
    datum.home = node;
  }
  const Block block{const_cast<void*>(address), bytes};
  if (node == Node::host()) {
    datum.host = block;
    datum.host_has_value = true;
  } else {
    engine_->directory().add_borrowed(datum, node.index, block);
  }
  return handle;
}

void* Runtime::malloc(std::size_t bytes) {
  return allocate_on_books(*engine_, bytes, Space::pinned, Ledger::Call::malloc, Node::host());
}

void* Runtime::malloc_on_node(Node node, std::size_t bytes) {
  const Space space = node == Node::host() ? Space::host : Space::device;
  return allocate_on_books(*engine_, bytes, space, Ledger::Call::malloc_on_node, node);
}

void Runtime::free(void* address) {
  engine_->memory().release_after_launches(engine_->ledger().remove(address, Ledger::Call::malloc, Node::host()));
}

void Runtime::free_on_node(Node node, void* address) {
  engine_->memory().release_after_launches(engine_->ledger().remove(address, Ledger::Call::malloc_on_node, node));
}

void Runtime::pin(void* address, std::size_t bytes) {
  if (address == nullptr || bytes == 0) throw UsageError("pin: the range is empty");
  check_location(*engine_, address, Node::host());
  detail::PinnedPool& pool = engine_->memory().pinned();
  if (pool.is_pinned(address, 1)) throw UsageError(fmt::format("double pin: {} is already pinned", address));
  engine_->ledger().add_pin(address, bytes);
  if (!pool.is_open() || pool.pin({static_cast<std::byte*>(address), bytes})) return;
  engine_->ledger().remove_pin(address);
  throw OutOfMemory(fmt::format("out of pinned memory: cannot pin {}", detail::readable_size(bytes)));
}

void Runtime::unpin(void* address) {
  engine_->ledger().remove_pin(address);
  engine_->memory().pinned().unpin(address);
}

namespace detail {

void run_loop(Runtime& runtime, std::int64_t count, LoopBody body, void* closure) {
  runtime.engine().workers().run_loop(body, closure, count);
}

OwnedBlock::OwnedBlock(Runtime& runtime, std::size_t bytes, Space space, int gpu)
    : memory_(runtime.engine().shared_memory()), block_(runtime.engine().allocate(bytes, space, gpu)) {}

OwnedBlock::~OwnedBlock() {
  if (memory_) memory_->release_after_launches(block_);
}

}  // namespace detail
}  // namespace sluice::runtime
