// Records what ran when and where, and writes it in Chrome's trace format.
#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "core/sync.hpp"

namespace sluice::runtime::detail {

/// One row of the trace.
struct Track {
  enum class Kind { worker, stream, urgent_stream, to_device, to_host, small_to_device, small_to_host };
  int gpu = -1;
  Kind kind = Kind::worker;
  int index = 0;
  auto operator<=>(const Track&) const = default;
};

struct Span {
  const char* name = "";
  Track track{};
  Clock::time_point begin{};
  Clock::time_point end{};
  std::uint64_t task = 0;   ///< the task's number, or 0
  std::uint64_t after = 0;  ///< the number of the task that it had to wait for last, or 0
  double flops = 0;
  double bytes = 0;
  double path_flops = 0;  ///< of the heaviest chain of tasks that ends with this one
};

class Trace {
 public:
  Trace(std::string file, int workers) : file_(std::move(file)), workers_(workers) {}

  bool enabled() const { return !file_.empty(); }
  /// A span for which there is no memory is left out.
  void add(const Span& span) noexcept;
  /// Does nothing if the file is up to date. Throws Error if it cannot be written.
  void write();

 private:
  std::string text() const;

  const std::string file_;
  const int workers_;
  const Clock::time_point origin_ = Clock::now();
  SpinningMutex mutex_;
  std::deque<Span> spans_;
  bool written_ = false;
};

}  // namespace sluice::runtime::detail
