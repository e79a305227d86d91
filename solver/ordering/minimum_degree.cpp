// Elimination on a quotient graph, with the approximate degrees of Amestoy, Davis and Duff. A variable is a vertex not
// yet eliminated. An element is an eliminated one: it stands for the clique of the variables in its list.

#include "ordering/minimum_degree.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "sluice/runtime/scope.hpp"

namespace sluice {
namespace {

/// Variables by a small whole score, the latest first among equals.
class Buckets {
 public:
  /// Each bucket is a ring through a link of its own, which follows those of the variables.
  /// The buckets are made as they are needed, since a sparse graph uses few.
  Buckets(Index variables, Index scores) : variables_(variables), scores_(scores) {
    links_.reserve(variables + scores);
    add_links(variables);
  }

  void insert(Index v, Index score) {
    score = std::min(score, scores_ - 1);
    if (variables_ + score >= count(links_)) add_links(variables_ + score + 1);
    least_ = std::min(least_, score);
    const Index head = variables_ + score, next = links_[head].next;
    links_[v] = {head, next};
    links_[head].next = links_[next].previous = v;
  }

  /// Harmless for a variable that was never inserted.
  void remove(Index v) {
    const Link link = links_[v];
    links_[link.previous].next = link.next;
    links_[link.next].previous = link.previous;
  }

  Index pop() {
    while (links_[variables_ + least_].next >= variables_) ++least_;
    const Index v = links_[variables_ + least_].next;
    remove(v);
    return v;
  }

 private:
  struct Link {
    Index previous, next;
  };

  void add_links(Index total) {
    Index i = count(links_);
    for (links_.resize(total); i < total; ++i) links_[i] = {i, i};
  }

  Index variables_;
  Index scores_;
  Index least_ = 0;
  Array<Link> links_;
};

struct Node {
  Offset start;    ///< Of its list. A variable lists its elements, then the variables joined to it by an edge.
  Index length;    ///< Of its list.
  Index elements;  ///< How many entries of a variable's list are elements.
  Index weight;    ///< Of a variable and its twins; negated while in the pivot's clique. 0 for any other node.
  Index degree;    ///< A bound on the weight of a variable's neighbours. The weight of an element's variables.
  Offset mark;     ///< Less the clock, an element's weight outside the pivot's clique. 0 once it is absorbed.
};

/// In a shallow tree, so many unknowns on the path below a variable add one to its score.
constexpr Index path_a_point = 4;

class QuotientGraph {
 public:
  QuotientGraph(Graph graph, std::span<Index> order, bool shallow)
      : order_(order),
        interior_(count(order)),
        lists_(std::move(graph.neighbours)),
        used_(graph.starts.back()),
        nodes_(graph.vertices()),
        twins_(graph.vertices()),
        heights_(shallow ? graph.vertices() : 0, 0),
        remaining_(std::accumulate(graph.weights.begin(), graph.weights.end(), Index{0})),
        buckets_(graph.vertices(), std::min<Offset>(Offset{remaining_} * 4, 4 * Offset{graph.vertices()} + 4096) + 1) {
    for (Index v = 0; v < graph.vertices(); ++v) {
      nodes_[v] = {graph.starts[v], graph.degree(v), 0, graph.weights[v], 0, 1};
      twins_[v] = v;
    }
    set_dense_aside();
    for (Index v = 0; v < count(nodes_); ++v) {
      Node& node = nodes_[v];
      if (node.weight == 0) continue;
      for (const Index u : list(node)) node.degree += nodes_[u].weight;
      if (v < interior_) buckets_.insert(v, score(node, 0));
    }
  }

  void run() {
    for (Index step = 1; ordered_ < sparse_; ++step) {
      if (step % 32 == 0) runtime::checkpoint();
      const Index pivot = buckets_.pop();
      const Index before = remaining_;
      emit(pivot);
      form_element(pivot);
      measure_elements(pivot);
      update_variables(pivot);
      merge_twins();
      finish_element(pivot, heights_.empty() ? 0 : heights_[pivot] + before - remaining_);
    }
  }

 private:
  struct Candidate {
    Index variable;
    std::uint32_t hash;
    Index next;  ///< The candidate before it in the same slot.
  };

  std::span<Index> list(const Node& node) {
    return {lists_.data() + node.start, static_cast<std::size_t>(node.length)};
  }

  /// A vertex joined to a great many others would be scanned as often, so it is ignored and comes last.
  void set_dense_aside() {
    const auto dense = static_cast<Index>(std::max(10 * std::sqrt(static_cast<double>(nodes_.size())), 200.0));
    sparse_ = interior_;
    for (Index v = count(nodes_) - 1; v >= 0; --v) {
      if (nodes_[v].length <= dense) continue;
      remaining_ -= std::exchange(nodes_[v].weight, 0);
      if (v < interior_) order_[--sparse_] = v;
    }
  }

  /// Grows with the fill that a variable would cause for each of its unknowns. `clique` of its neighbours are joined.
  static Index score(const Node& node, Index clique) {
    const auto d = static_cast<float>(node.degree), c = static_cast<float>(clique), w = static_cast<float>(node.weight);
    return static_cast<Index>(std::sqrt(std::max(0.0F, (d - c) * (d + c - 1)) / w));
  }

  void emit(Index v) {
    remaining_ -= std::abs(std::exchange(nodes_[v].weight, 0));
    Index twin = v;
    do {
      order_[ordered_++] = twin;
      twin = twins_[twin];
    } while (twin != v);
  }

  /// Turns the pivot into an element, whose clique is the union of its variables and those of its elements.
  void form_element(Index pivot) {
    Node& element = nodes_[pivot];
    const Offset needed = used_ + std::min(element.degree, count(nodes_));
    if (needed > std::ssize(lists_)) grow_lists(needed);
    Index* const first = lists_.data() + (element.elements == 0 ? element.start : used_);
    Index* end = first;
    Index weight = 0;
    const auto take = [&](std::span<const Index> variables) {
      for (const Index v : variables) {
        Node& node = nodes_[v];
        if (node.weight <= 0) continue;
        weight += node.weight;
        node.weight = -node.weight;
        *end++ = v;
        buckets_.remove(v);
      }
    };
    for (const Index e : list(element).first(element.elements)) {
      if (std::exchange(nodes_[e].mark, 0) != 0) take(list(nodes_[e]));
    }
    take(list(element).subspan(element.elements));
    if (element.elements > 0) used_ += end - first;
    element = {first - lists_.data(), static_cast<Index>(end - first), 0, 0, weight, 1};
  }

  void grow_lists(Offset needed) {
    Array<Index> longer(2 * needed);
    std::copy_n(lists_.begin(), used_, longer.begin());
    lists_.swap(longer);
  }

  /// Marks each element that meets the pivot's clique with its weight outside of it.
  void measure_elements(Index pivot) {
    const Offset clock = clock_;
    for (const Index v : list(nodes_[pivot])) {
      const Node& node = nodes_[v];
      const Index weight = -node.weight;
      for (const Index e : list(node).first(node.elements)) {
        Node& element = nodes_[e];
        const Offset mark = element.mark;
        const Offset fresh = (clock + element.degree) & -Offset{mark != 0};
        element.mark = std::max<Offset>((mark >= clock ? mark : fresh) - weight, 0);
      }
    }
  }

  /// Prunes the lists of the clique's variables, adds the pivot to them, and bounds their degrees outside the clique.
  void update_variables(Index pivot) {
    const Offset clock = clock_;
    candidates_.clear();
    heaviest_element_ = std::max(heaviest_element_, nodes_[pivot].degree);
    for (const Index v : list(nodes_[pivot])) {
      Node& node = nodes_[v];
      Index* const first = lists_.data() + node.start;
      Index* end = first;
      Offset outside = 0;
      std::uint32_t hash = 0;
      for (const Index e : list(node).first(node.elements)) {
        const Offset beyond = nodes_[e].mark - clock;
        const Offset keep = -Offset{beyond > 0};
        nodes_[e].mark &= keep;  // An element within the clique is absorbed.
        outside += beyond & keep;
        hash += e & keep;
        *end = e;
        end -= keep;
      }
      Index* const variables = end;
      for (const Index u : list(node).subspan(node.elements)) {
        const Index weight = nodes_[u].weight;
        const Index keep = -Index{weight > 0};
        outside += weight & keep;
        hash += u & keep;
        *end = u;
        end -= keep;
      }
      // With no neighbour that the pivot lacks, it causes no more fill. But it would put its path below the pivot's.
      if (end == first && v < interior_ && (heights_.empty() || heights_[v] <= heights_[pivot])) {
        nodes_[pivot].degree += node.weight;
        emit(v);
        continue;
      }
      // There is room for the pivot: the list has lost it as a variable, or one of the elements that it absorbed.
      *end++ = *variables;
      *variables = *first;
      *first = pivot;
      node.elements = static_cast<Index>(variables - first) + 1;
      node.length = static_cast<Index>(end - first);
      node.degree = static_cast<Index>(std::min<Offset>(node.degree, outside));
      candidates_.push_back({v, hash, none});
    }
    clock_ += heaviest_element_ + 1;
  }

  /// Merges the variables of the clique that have equal lists.
  void merge_twins() {
    if (candidates_.size() < 2) return;
    const int bits = std::bit_width(candidates_.size()) + 2;
    slots_.assign(std::size_t{1} << bits, none);
    for (Index k = 0; k < count(candidates_); ++k) {
      Candidate& candidate = candidates_[k];
      Index& slot = slots_[candidate.hash * 0x9e3779b97f4a7c15U >> (64 - bits)];
      Index other = slot;
      while (other != none && !are_twins(candidate, candidates_[other])) other = candidates_[other].next;
      if (other == none) {
        candidate.next = std::exchange(slot, k);
      } else {
        const Index kept = candidates_[other].variable;
        nodes_[kept].weight += std::exchange(nodes_[candidate.variable].weight, 0);
        std::swap(twins_[kept], twins_[candidate.variable]);
      }
    }
  }

  bool are_twins(const Candidate& a, const Candidate& b) {
    if (a.hash != b.hash || (a.variable < interior_) != (b.variable < interior_)) return false;
    const auto first = list(nodes_[a.variable]).subspan(1), second = list(nodes_[b.variable]).subspan(1);
    if (first.size() != second.size()) return false;
    if (first.size() <= 1) return true;  // The hash is the entry.
    const Offset stamp = clock_++;
    for (const Index u : first) nodes_[u].mark = stamp;
    return std::all_of(second.begin(), second.end(), [&](Index u) { return nodes_[u].mark == stamp; });
  }

  /// Drops the merged variables from the new element, and scores the others.
  void finish_element(Index pivot, Index height) {
    Node& element = nodes_[pivot];
    Index length = 0;
    for (const Candidate& candidate : candidates_) {
      const Index v = candidate.variable;
      Node& node = nodes_[v];
      if (node.weight == 0) continue;
      node.weight = -node.weight;
      const Index clique = element.degree - node.weight;
      node.degree = static_cast<Index>(std::min<Offset>(Offset{node.degree} + clique, remaining_ - node.weight));
      if (height > 0) heights_[v] = std::max(heights_[v], height);
      if (v < interior_) buckets_.insert(v, score(node, clique) + (height > 0 ? heights_[v] / path_a_point : 0));
      lists_[element.start + length++] = v;
    }
    if (element.start + element.length == used_) used_ = element.start + length;
    element.length = length;
  }

  std::span<Index> order_;
  Index interior_;    ///< The vertices from here on are the halo.
  Index sparse_ = 0;  ///< How many of the interior vertices are not dense.
  Index ordered_ = 0;
  Array<Index> lists_;
  Offset used_;  ///< New elements go to `lists_` from here on.
  Array<Node> nodes_;
  Array<Index> twins_;    ///< Rings of the vertices that were merged into one variable.
  Array<Index> heights_;  ///< Empty, or the unknowns on the longest path of the tree below each variable.
  Index remaining_;       ///< The weight of all variables.
  Buckets buckets_;
  Offset clock_ = 2;  ///< Above every mark of an earlier step.
  Index heaviest_element_ = 0;
  std::vector<Candidate> candidates_;
  std::vector<Index> slots_;
};

}  // namespace

void order_with_halo(Graph graph, std::span<Index> order, bool shallow) {
  QuotientGraph(std::move(graph), order, shallow).run();
}

Array<Index> minimum_degree(const Graph& graph, bool shallow) {
  Graph roomy{graph.starts, Array<Index>(2 * graph.starts.back() + graph.vertices()), graph.weights};
  std::copy(graph.neighbours.begin(), graph.neighbours.end(), roomy.neighbours.begin());
  Array<Index> order(graph.vertices());
  order_with_halo(std::move(roomy), order, shallow);
  return order;
}

}  // namespace sluice
