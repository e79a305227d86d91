#pragma once

#include <algorithm>
#include <span>

#include "core/array.hpp"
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

/// Joins the edges that the chunks have listed apart. Those of chunk c belong to the vertices from `first_vertices[c]`
/// on, whose starts have counted from the chunk's first edge so far. Empty `starts` are left alone.
template <class T>
Array<T> join_shares(Runtime& runtime, std::vector<Array<T>> shares, const std::vector<Index>& first_vertices,
                     std::span<Offset> starts) {
  if (!starts.empty()) starts[0] = 0;
  if (shares.size() == 1) return std::move(shares[0]);
  std::vector<Offset> firsts = {0};
  for (const Array<T>& share : shares) firsts.push_back(firsts.back() + std::ssize(share));
  Array<T> joined(firsts.back());
  for_each_index(runtime, count(shares), firsts.back(), [&](Index chunk) {
    const Array<T> share = std::move(shares[chunk]);
    std::copy(share.begin(), share.end(), joined.begin() + firsts[chunk]);
    if (starts.empty()) return;
    for (Index v = first_vertices[chunk]; v < first_vertices[chunk + 1]; ++v) starts[v + 1] += firsts[chunk];
  });
  return joined;
}

}  // namespace sluice::dissection
