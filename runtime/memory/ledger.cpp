#include "memory/ledger.hpp"

#include <fmt/core.h>

#include <sluice/runtime/error.hpp>

#include "memory/memory.hpp"

namespace sluice::runtime::detail {

std::string node_name(Node node) { return node == Node::host() ? "the host" : fmt::format("GPU {}", node.index); }

void Ledger::add(const Block& block, Call call, Node node) {
  if (block.address == nullptr) return;
  const std::lock_guard lock(mutex_);
  blocks_.insert_or_assign(block.address, Entry{block, call, node});
}

Block Ledger::remove(void* address, Call call, Node node) {
  if (address == nullptr) return {};
  const std::lock_guard lock(mutex_);
  const auto found = blocks_.find(address);
  if (found == blocks_.end()) {
    throw UsageError(
        fmt::format("foreign pointer: {} did not come from this runtime's malloc or malloc_on_node", address));
  }
  Entry& entry = found->second;
  if (entry.freed) throw UsageError(fmt::format("double free: {} was already freed", address));
  if (entry.node != node) {
    throw UsageError(fmt::format("wrong node: {} was allocated on {}, and freed on {}", address, node_name(entry.node),
                                 node_name(node)));
  }
  if (entry.call != call) {
    const char* suffix = entry.call == Call::malloc ? "" : "_on_node";
    throw UsageError(fmt::format("mismatched free: {0} came from malloc{1}, so it needs free{1}", address, suffix));
  }
  entry.freed = true;
  return entry.block;
}

void Ledger::add_pin(void* address, std::size_t bytes) {
  auto* start = static_cast<std::byte*>(address);
  const std::lock_guard lock(mutex_);
  const auto after = pins_.lower_bound(start + bytes);
  if (after != pins_.begin() && std::prev(after)->first + std::prev(after)->second > start) {
    throw UsageError(fmt::format("double pin: the range at {} overlaps one that is already pinned", address));
  }
  pins_.emplace(start, bytes);
}

void Ledger::remove_pin(void* address) {
  const std::lock_guard lock(mutex_);
  if (pins_.erase(static_cast<std::byte*>(address)) == 0) {
    throw UsageError(fmt::format("not pinned: {} is not the start of a range given to pin", address));
  }
}

std::vector<Leak> Ledger::close(Memory& memory) {
  const std::lock_guard lock(mutex_);
  std::vector<Leak> leaks;
  for (const auto& [address, entry] : blocks_) {
    if (entry.freed) continue;
    leaks.push_back({address, entry.block.bytes, entry.node});
    memory.release(entry.block);
  }
  for (const auto& [address, bytes] : pins_) leaks.push_back({address, bytes, Node::host()});
  blocks_.clear();
  pins_.clear();
  return leaks;
}

}  // namespace sluice::runtime::detail
