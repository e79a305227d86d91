#pragma once

#include <algorithm>

#include "core/types.hpp"
#include "sluice/runtime/parallel.hpp"

namespace sluice::dissection {

using runtime::Runtime;

/// Below this many vertices and edge ends, a pass over a graph is not worth a task of its own.
inline constexpr Offset task_work = 100'000;

/// Calls `body(i)` for each i below `calls`, in parallel if `work` vertices and edge ends make that worthwhile.
template <class Body>
void for_each_index(Runtime& runtime, Index calls, Offset work, const Body& body) {
  if (calls > 1 && work >= task_work / 8) {
    runtime::parallel_for(runtime, calls, [&](auto i) { body(static_cast<Index>(i)); });
  } else {
    for (Index i = 0; i < calls; ++i) body(i);
  }
}

/// A range of vertices, cut into equal chunks. The cuts do not depend on the number of threads, so no result does.
class Chunks {
 public:
  Chunks(Index vertices, Offset work)
      : vertices_(vertices), size_(static_cast<Index>(std::clamp<Offset>(work / task_work, 1, 16))), work_(work) {}

  Index size() const { return size_; }
  Index begin(Index chunk) const { return static_cast<Index>(Offset{vertices_} * chunk / size_); }

  /// Calls `body(chunk, begin, end)` for all chunks in parallel.
  template <class Body>
  void for_each(Runtime& runtime, const Body& body) const {
    for_each_index(runtime, size_, work_, [&](Index chunk) { body(chunk, begin(chunk), begin(chunk + 1)); });
  }

 private:
  Index vertices_;
  Index size_;
  Offset work_;
};

}  // namespace sluice::dissection
