// The parallel loops that are open, and how threads share their pieces.
#pragma once

#include <exception>
#include <sluice/runtime/parallel.hpp>

#include "core/trace.hpp"
#include "workers/parking.hpp"

namespace sluice::runtime::detail {

class Interruption;
class Workers;

/// Lives on the stack of its owner, the thread that called parallel_for.
struct Loop {
  LoopBody body;
  void* closure;
  std::int64_t count;
  std::int64_t batch;  ///< indices claimed at a time
  const Loop* parent;  ///< the loop that it is nested in
  Interruption* interruption;
  Loop* younger = nullptr;
  bool listed = false;
  std::exception_ptr failure{};
  std::atomic<bool> failed{false};
  std::atomic<int> helpers{0};
  std::atomic<std::int64_t> next{0};
};

class Loops {
 public:
  Loops(Parking& parking, Trace& trace, const Workers& team) : parking_(parking), trace_(trace), team_(team) {}

  /// Runs a loop to its end, with whatever help comes.
  void run(LoopBody body, void* closure, std::int64_t count);
  /// Runs pieces of the oldest open loop; of one nested in `ancestor` if that is not null. False if there was none.
  bool help(const Loop* ancestor);
  bool any_open() const { return open_ > 0; }

 private:
  void open(Loop& loop);
  void close(Loop& loop);
  void take_part(Loop& loop);
  void await_helpers(Loop& loop);

  Parking& parking_;
  Trace& trace_;
  const Workers& team_;
  alignas(cache_line) std::atomic<int> open_{0};
  std::atomic<std::uint64_t> opened_{0};  ///< ever
  SpinningMutex mutex_;
  Loop* oldest_ = nullptr;
};

}  // namespace sluice::runtime::detail
