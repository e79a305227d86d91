#include "ordering/dissection/refine.hpp"

namespace sluice::dissection {
namespace {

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

/// A move takes a vertex from the middle to one side, and pulls its neighbours on the other side into the middle.
/// Its gain is the weight that the middle loses.
class Mover {
 public:
  Mover(const Graph& graph, Separator& separator) : graph_(graph), separator_(separator), queue_(graph.vertices()) {}

  /// Makes the best moves towards one side, losing ones too, and keeps them up to the cheapest separator met.
  /// Returns by what share that lowered the cost.
  double sweep(Side to) {
    queue_.clear();
    changes_.clear();
    for (const Index v : separator_.vertices) queue_.insert(v, gain(v, opposite(to)));

    const Index patience = std::clamp<Index>(2 * count(separator_.vertices), 8, 300);
    const double first_cost = separator_.cost();
    double best_cost = first_cost;
    SideWeights best_weights = separator_.weights;
    std::size_t kept = 0;
    for (Index fruitless = 0; fruitless < patience && !queue_.empty(); ++fruitless) {
      move(queue_.pop(), to);
      const double now = separator_.cost();
      if (now < best_cost) {
        best_cost = now;
        best_weights = separator_.weights;
        kept = changes_.size();
        fruitless = 0;
      } else if (now > 1.5 * best_cost) {
        break;
      }
    }
    keep_changes(kept, to);
    separator_.weights = best_weights;
    return kept == 0 ? 0 : 1 - best_cost / first_cost;
  }

 private:
  Index gain(Index v, Side from) const {
    const Side* const sides = separator_.sides.data();
    const Index* const weights = graph_.weights.data();
    Index result = weights[v];
    for (const Index u : graph_.around(v)) result -= weights[u] & -Index{sides[u] == from};
    return result;
  }

  void move(Index v, Side to) {
    const Side from = opposite(to);
    Side* const sides = separator_.sides.data();
    const Index* const weights = graph_.weights.data();
    sides[v] = to;
    separator_.weights[middle] -= weights[v];
    separator_.weights[to] += weights[v];
    changes_.push_back(v);
    for (const Index pulled : graph_.around(v)) {
      if (sides[pulled] != from) continue;
      const Index weight = weights[pulled];
      Index pulled_gain = weight;
      for (const Index u : graph_.around(pulled)) {
        pulled_gain -= weights[u] & -Index{sides[u] == from};
        if (sides[u] == middle) queue_.raise(u, weight);
      }
      sides[pulled] = middle;
      separator_.weights[from] -= weight;
      separator_.weights[middle] += weight;
      changes_.push_back(pulled);
      queue_.insert(pulled, pulled_gain);
    }
  }

  /// Undoes all but the first changes, and lists the middle anew.
  void keep_changes(std::size_t kept, Side to) {
    Array<Side>& sides = separator_.sides;
    for (; changes_.size() > kept; changes_.pop_back()) {
      Side& side = sides[changes_.back()];
      side = side == to ? middle : opposite(to);
    }
    std::vector<Index>& vertices = separator_.vertices;
    vertices.insert(vertices.end(), changes_.begin(), changes_.end());
    std::erase_if(vertices, [&](Index v) { return sides[v] != middle; });
  }

  const Graph& graph_;
  Separator& separator_;
  GainQueue queue_;
  std::vector<Index> changes_;  ///< The vertices that have stepped into or out of the middle, in order.
};

}  // namespace

void refine_by_moves(const Graph& graph, Separator& separator) {
  Mover mover(graph, separator);
  Side to = separator.weights[left] < separator.weights[right] ? left : right;
  for (int sweep = 0; sweep < 10; ++sweep, to = opposite(to)) {
    if (mover.sweep(to) <= 0.001 && sweep > 0) break;
  }
}

}  // namespace sluice::dissection
