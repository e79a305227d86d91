#include "ordering/dissection/landmarks.hpp"

#include <limits>
#include <utility>

#include "ordering/dissection/random.hpp"

namespace sluice::dissection {
namespace {

using Distance = Distances::value_type;

/// Longer distances are cut down to this.
constexpr Distance farthest = std::numeric_limits<Distance>::max();

/// A breadth-first search.
struct Search {
  Array<Index> order;         ///< The vertices reached.
  Array<Distance> distances;  ///< `none` where not reached.
};

Search search_from(const Graph& graph, Index root) {
  Search search{Array<Index>(graph.vertices()), Array<Distance>(graph.vertices(), none)};
  Index* const queue = search.order.data();
  Distance* const distances = search.distances.data();
  queue[0] = root;
  distances[root] = 0;
  Index tail = 1;
  for (Index head = 0; head < tail; ++head) {
    graph.prefetch_after({queue, queue + tail}, head);
    const Index v = queue[head];
    const auto next = static_cast<Distance>(std::min<int>(distances[v] + 1, farthest));
    for (const Index u : graph.around(v)) {
      if (distances[u] != none) continue;
      distances[u] = next;
      queue[tail++] = u;
    }
  }
  search.order.resize(tail);
  return search;
}

/// The vertices that a search reached later than all others around them, the latest first: the corners and tips.
std::vector<Index> find_peaks(const Graph& graph, const Search& search) {
  const Index surroundings = std::max(count(search.order) / 1024, 32);
  std::vector<Index> peaks, ball;
  Array<std::uint8_t> states(graph.vertices(), 0);
  constexpr std::uint8_t later = 1, in_ball = 2;
  const auto is_peak = [&](Index v) {
    ball.assign(1, v);
    states[v] = in_ball;
    for (Index head = 0; head < count(ball) && count(ball) < surroundings; ++head) {
      for (const Index u : graph.around(ball[head])) {
        if (states[u] == later) return false;
        if (states[u] == in_ball) continue;
        states[u] = in_ball;
        ball.push_back(u);
      }
    }
    return true;
  };
  Offset budget = 2 * Offset{graph.vertices()};
  for (auto v = search.order.rbegin(); v != search.order.rend() && count(peaks) < max_landmarks && budget > 0; ++v) {
    const auto around = graph.around(*v);
    if (std::none_of(around.rbegin(), around.rend(), [&](Index u) { return states[u] == later; })) {
      if (is_peak(*v)) peaks.push_back(*v);
      for (const Index u : ball) states[u] = 0;
      budget -= count(ball);
    }
    states[*v] = later;
  }
  return peaks;
}

/// Of a few random vertices, the one whose surroundings fill up in the fewest steps: it is far from any boundary.
Index find_inner_vertex(const Graph& graph, std::uint32_t seed) {
  const Index surroundings = graph.vertices() / 128;
  Array<std::uint8_t> visitors(graph.vertices(), 0);
  std::vector<Index> ball;
  Index best = 0, least_steps = graph.vertices();
  for (std::uint8_t k = 1; k <= 8; ++k) {
    ball.assign(1, pick(branch(seed, k), graph.vertices()));
    Index head = 0;
    for (; head < count(ball) && count(ball) < surroundings; ++head) {
      for (const Index u : graph.around(ball[head])) {
        if (std::exchange(visitors[u], k) != k) ball.push_back(u);
      }
    }
    const Index steps = head == count(ball) ? graph.vertices() - 1 : head;
    if (steps < least_steps) best = ball[0], least_steps = steps;
  }
  return best;
}

/// The least and the greatest distances in a part.
struct Span {
  Distances low, high;

  void widen(const Distances& lower, const Distances& higher) {
    for (Index k = 0; k < max_landmarks; ++k) {
      low[k] = std::min(low[k], lower[k]);
      high[k] = std::max(high[k], higher[k]);
    }
  }
};

Span find_span(Runtime& runtime, const Chunks& chunks, const Array<Distances>& distances) {
  std::vector<Span> shares(chunks.size());
  chunks.for_each(runtime, [&](Index chunk, Index begin, Index end) {
    Span span = {distances[begin], distances[begin]};
    for (Index v = begin; v < end; ++v) span.widen(distances[v], distances[v]);
    shares[chunk] = span;
  });
  for (const Span& share : shares) shares[0].widen(share.low, share.high);
  return shares[0];
}

}  // namespace

Landmarks find_landmarks(Runtime& runtime, const Graph& graph, std::uint32_t seed) {
  const std::vector<Index> peaks = find_peaks(graph, search_from(graph, find_inner_vertex(graph, seed)));
  Landmarks landmarks{count(peaks), Array<Distances>(graph.vertices())};
  std::vector<Array<Distance>> from_peak(peaks.size());
  for_each_index(runtime, count(peaks), work(graph),
                 [&](Index k) { from_peak[k] = search_from(graph, peaks[k]).distances; });
  Chunks(graph.vertices(), graph.vertices()).for_each(runtime, [&](Index, Index begin, Index end) {
    for (Index v = begin; v < end; ++v) {
      landmarks.distances[v] = {};
      for (Index k = 0; k < landmarks.size; ++k) landmarks.distances[v][k] = from_peak[k][v];
    }
  });
  return landmarks;
}

Offset middle_level_weight(const Graph& graph) {
  const Search search = search_from(graph, 0);
  const Distance level = search.distances[search.order[search.order.size() / 2]];
  if (level == farthest) return 0;
  Offset weight = 0;
  for (Index v = 0; v < graph.vertices(); ++v) weight += search.distances[v] == level ? graph.weights[v] : 0;
  return weight;
}

Separator level_separator(Runtime& runtime, const Graph& graph, const Landmarks& landmarks) {
  const Chunks chunks(graph.vertices(), 2 * Offset{graph.vertices()});
  const Span span = find_span(runtime, chunks, landmarks.distances);
  // The weight at distance d from landmark k is tallied in slot origins[k] + d.
  std::array<Index, max_landmarks> origins = {};
  Index slots = 0;
  for (Index k = 0; k < landmarks.size; ++k) {
    origins[k] = slots - span.low[k];
    slots += span.high[k] - span.low[k] + 1;
  }
  std::vector<std::vector<Index>> tallies(chunks.size());
  chunks.for_each(runtime, [&, origins, size = landmarks.size](Index chunk, Index begin, Index end) {
    std::vector<Index> tally(slots);
    for (Index v = begin; v < end; ++v) {
      const Index weight = graph.weights[v];
      for (Index k = 0; k < size; ++k) tally[origins[k] + landmarks.distances[v][k]] += weight;
    }
    tallies[chunk] = std::move(tally);
  });
  std::vector<Index>& tally = tallies[0];
  for (Index chunk = 1; chunk < chunks.size(); ++chunk) {
    for (Index slot = 0; slot < slots; ++slot) tally[slot] += tallies[chunk][slot];
  }
  Offset total = 0;
  for (Index d = span.low[0]; d <= span.high[0]; ++d) total += tally[origins[0] + d];

  double best_cost = std::numeric_limits<double>::infinity();
  Index landmark = 0, level = 0;
  for (Index k = 0; k < landmarks.size; ++k) {
    Offset nearer = 0;
    for (Index d = span.low[k]; d <= span.high[k]; ++d) {
      const Offset here = tally[origins[k] + d];
      const double candidate = cost({nearer, total - nearer - here, here});
      if (candidate < best_cost) best_cost = candidate, landmark = k, level = d;
      nearer += here;
    }
  }
  return make_separator(runtime, graph, [=, distances = landmarks.distances.data()](Index v) {
    const Index d = distances[v][landmark];
    return d == level ? middle : d < level ? left : right;
  });
}

bool is_regular(const Graph& graph) {
  constexpr Index samples = 101;
  std::array<Index, samples> degrees;
  for (Index k = 0; k < samples; ++k) degrees[k] = graph.degree(pick(branch(0, k), graph.vertices()));
  return 4 * std::ranges::count(degrees, std::ranges::max(degrees)) > 3 * samples;
}

}  // namespace sluice::dissection
