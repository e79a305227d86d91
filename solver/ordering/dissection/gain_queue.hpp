#pragma once

#include <cstdint>
#include <vector>

#include "core/array.hpp"
#include "core/types.hpp"

namespace sluice::dissection {

/// The middle vertices by gain, and the latest first among equals. Gains only ever rise.
class GainQueue {
 public:
  explicit GainQueue(Index vertices) : places_(vertices) {}

  bool empty() const { return heap_.empty(); }
  void clear() {
    heap_.clear();
    clock_ = 0;
  }

  void insert(Index v, Index gain) {
    heap_.emplace_back();
    sift_up(count(heap_) - 1, {key(gain), v});
  }

  void raise(Index v, Index amount) {
    const Index place = places_[v];
    sift_up(place, {key(static_cast<Index>(heap_[place].key >> 32) + amount), v});
  }

  Index pop() {
    const Index top = heap_.front().vertex;
    const Entry last = heap_.back();
    heap_.pop_back();
    const Index size = count(heap_);
    Index hole = 0;
    for (Index child = 1; child < size; child = 2 * hole + 1) {
      child += child + 1 < size && heap_[child + 1].key > heap_[child].key;
      if (heap_[child].key < last.key) break;
      put(hole, heap_[child]);
      hole = child;
    }
    if (size > 0) put(hole, last);
    return top;
  }

 private:
  struct Entry {
    std::int64_t key;
    Index vertex;
  };

  std::int64_t key(Index gain) {
    ++clock_;
    return (std::int64_t{gain} << 32) + clock_;
  }

  void put(Index place, Entry entry) {
    heap_[place] = entry;
    places_[entry.vertex] = place;
  }

  void sift_up(Index place, Entry entry) {
    for (; place > 0 && heap_[(place - 1) / 2].key < entry.key; place = (place - 1) / 2) {
      put(place, heap_[(place - 1) / 2]);
    }
    put(place, entry);
  }

  std::vector<Entry> heap_;
  Array<Index> places_;
  std::uint32_t clock_ = 0;
};

}  // namespace sluice::dissection
