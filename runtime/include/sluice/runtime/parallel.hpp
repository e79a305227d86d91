// Fork-join loops on the runtime's workers. They may be called from anywhere, and nested to any depth.
#pragma once

#include <algorithm>
#include <cstdint>

#include <sluice/runtime/runtime.hpp>
#include <sluice/runtime/scope.hpp>

namespace sluice::runtime {

namespace detail {
using LoopBody = void (*)(void* closure, std::int64_t index);
void run_loop(Runtime& runtime, std::int64_t count, LoopBody body, void* closure);
}  // namespace detail

/// Calls body(i) for each i in [0, count), handing the indices out in ascending order. The caller takes part, and
/// while it waits it helps only with loops nested in this one. After an exception the pieces that have not started
/// are skipped, and the first exception is rethrown.
template <class Function>
void parallel_for(Runtime& runtime, std::int64_t count, Function&& body) {
  if (count <= 1 || runtime.workers() == 1) {
    for (std::int64_t i = 0; i < count; ++i) {
      checkpoint();
      body(i);
    }
    return;
  }
  auto call = [&body](std::int64_t i) { body(i); };
  using Call = decltype(call);
  detail::run_loop(
      runtime, count, [](void* closure, std::int64_t i) { (*static_cast<Call*>(closure))(i); }, &call);
}

/// Calls body(begin, end) for the chunks [0, grain), [grain, 2 grain), ... of [0, size), whatever the worker count.
template <class Function>
void parallel_chunks(Runtime& runtime, std::int64_t size, std::int64_t grain, Function&& body) {
  if (size <= 0) return;
  grain = std::clamp<std::int64_t>(grain, 1, size);
  parallel_for(runtime, (size - 1) / grain + 1, [&](std::int64_t chunk) {
    const std::int64_t begin = chunk * grain;
    body(begin, begin + std::min(grain, size - begin));
  });
}

}  // namespace sluice::runtime
