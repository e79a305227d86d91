// The books of the paired calls, which turn a wrong free into an error.
#pragma once

#include <map>
#include <mutex>
#include <sluice/runtime/runtime.hpp>

namespace sluice::runtime::detail {

class Ledger {
 public:
  /// The call that made a block, and so the call that must free it.
  enum class Call { malloc, malloc_on_node };

  void add(const Block& block, Call call, Node node);
  /// Takes a block off the books for the caller to release. Throws UsageError if the free does not match.
  Block remove(void* address, Call call, Node node);

  /// Both throw UsageError for a range that overlaps a pinned one, or was not pinned.
  void add_pin(void* address, std::size_t bytes);
  void remove_pin(void* address);

  /// Releases every block that is still on the books, and reports them and the pinned ranges.
  std::vector<Leak> close(Memory& memory);

 private:
  struct Entry {
    Block block;
    Call call;
    Node node;
    bool freed = false;  ///< kept until the address is handed out again, to tell a double free from a foreign pointer
  };

  std::mutex mutex_;
  std::map<void*, Entry> blocks_;
  std::map<std::byte*, std::size_t> pins_;
};

/// "the host" or "GPU 1", for messages.
std::string node_name(Node node);

}  // namespace sluice::runtime::detail
