// A point in a stream's work.
#pragma once

#include <atomic>
#include <cstdint>

namespace sluice::runtime::detail {

/// How far a stream has come. Any thread may look.
struct Progress {
  int gpu = 0;
  int lane = 0;
  std::atomic<std::uint64_t> completed{0};
};

/// Stands for everything on a stream up to its `number`th entry. The empty fence has been passed.
struct Fence {
  const Progress* stream = nullptr;
  std::uint64_t number = 0;

  bool passed() const { return stream == nullptr || stream->completed >= number; }
};

}  // namespace sluice::runtime::detail
