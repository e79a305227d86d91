#include "ordering/dissection/refine.hpp"

#include <utility>

#include "ordering/dissection/gain_queue.hpp"

namespace sluice::dissection {
namespace {

/// A move takes a vertex from the middle to one side, and pulls its neighbours on the other side into the middle.
/// Its gain is the weight that the middle loses.
class Mover {
 public:
  Mover(const Graph& graph, Separator& separator) : graph_(graph), separator_(separator), queue_(graph.vertices()) {}

  /// Makes the best moves towards one side, losing ones too, and keeps them up to the cheapest separator met.
  void sweep(Side to) {
    queue_.clear();
    changes_.clear();
    for (const Index v : separator_.vertices) queue_.insert(v, gain(v, opposite(to)));

    const Index patience = std::clamp<Index>(2 * count(separator_.vertices), 8, 300);
    double best_cost = separator_.cost();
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
  }

  /// The vertices that the last sweep has moved into or out of the middle.
  const std::vector<Index>& changes() const { return changes_; }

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
    append(vertices, changes_);
    std::erase_if(vertices, [&](Index v) { return sides[v] != middle; });
  }

  const Graph& graph_;
  Separator& separator_;
  GainQueue queue_;
  std::vector<Index> changes_;  ///< The vertices that have stepped into or out of the middle, in order.
};

/// The vertices that a sweep from a patch of the middle moves, with their new sides. The patch works on its own copy of
/// the sides, where the rest of the middle has already given way, and is balanced against its share of the halves.
std::vector<std::pair<Index, Side>> sweep_patch(const Graph& graph, const Separator& whole,
                                                std::span<const Index> patch, Index patches, Side to) {
  Separator own{
      whole.sides, {patch.begin(), patch.end()}, {whole.weights[left] / patches, whole.weights[right] / patches, 0}};
  for (const Index v : whole.vertices) own.sides[v] = to;
  for (const Index v : patch) {
    own.sides[v] = middle;
    own.weights[middle] += graph.weights[v];
  }
  Mover mover(graph, own);
  mover.sweep(to);
  std::vector<std::pair<Index, Side>> moves;
  for (const Index v : mover.changes()) moves.emplace_back(v, own.sides[v]);
  return moves;
}

/// Moves towards one side never conflict: taken together, those of all patches still leave a separator.
void sweep_in_patches(Runtime& runtime, const Graph& graph, Separator& separator, const Chunks& patches, Side to) {
  std::ranges::sort(separator.vertices);
  std::vector<std::vector<std::pair<Index, Side>>> moves(patches.size());
  patches.for_each(runtime, [&](Index patch, Index begin, Index end) {
    moves[patch] =
        sweep_patch(graph, separator, std::span(separator.vertices).subspan(begin, end - begin), patches.size(), to);
  });
  const double old_cost = separator.cost();
  std::vector<std::pair<Index, Side>> undo;
  for (const auto& of_patch : moves) {
    for (const auto& [v, side] : of_patch) {
      if (separator.sides[v] != to && separator.sides[v] != side) undo.emplace_back(v, separator.put(graph, v, side));
    }
  }
  if (separator.cost() >= old_cost) {
    for (; !undo.empty(); undo.pop_back()) separator.put(graph, undo.back().first, undo.back().second);
  }
  for (const auto& [v, old_side] : undo) {
    if (old_side != middle) separator.vertices.push_back(v);
  }
  std::erase_if(separator.vertices, [&](Index v) { return separator.sides[v] != middle; });
}

Side lighter_side(const Separator& separator) {
  return separator.weights[left] < separator.weights[right] ? left : right;
}

}  // namespace

void refine_by_moves(const Graph& graph, Separator& separator) {
  Mover mover(graph, separator);
  Side to = lighter_side(separator);
  for (int sweep = 0; sweep < 10; ++sweep, to = opposite(to)) {
    const double old_cost = separator.cost();
    mover.sweep(to);
    if (sweep > 0 && separator.cost() >= 0.995 * old_cost) break;
  }
}

void smooth_in_patches(Runtime& runtime, const Graph& graph, Separator& separator) {
  constexpr Index least_patch = 500;
  Side to = lighter_side(separator);
  for (int sweep = 0; sweep < 2; ++sweep, to = opposite(to)) {
    const Index size = count(separator.vertices);
    if (size < 2 * least_patch) return;
    sweep_in_patches(runtime, graph, separator, Chunks(size, size / least_patch * task_work), to);
  }
}

}  // namespace sluice::dissection
