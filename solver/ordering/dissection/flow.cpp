// The lightest set of vertices that cuts a band is as heavy as the greatest flow across it, when each vertex lets its
// weight through and edges have no limit.
//
// That flow is found as an auction, a form of the push-relabel method. Each vertex has as many seats as its weight, and
// as many guests, who may sit at it or at a neighbour. The left shore has no seats and the right shore no guests. All
// other guests start at home, and each one more that is seated is a unit of flow.
//
// Patches of the band are settled in parallel first, which leaves the whole only the long ways round. The cuts nearest
// to the shores are the same for every greatest flow.
#include "ordering/dissection/flow.hpp"

#include <limits>
#include <numeric>
#include <utility>

#include "ordering/dissection/band.hpp"

namespace sluice::dissection {
namespace {

/// The price of a seat from which no chain of displaced guests leads to a free one.
constexpr Index priceless = std::numeric_limits<Index>::max() - 1;

class Auction {
 public:
  explicit Auction(const Band& band)
      : band_(band),
        graph_(band.graph),
        first_bench_(graph_.vertices() + 1, 0),
        prices_(graph_.vertices()),
        standing_(graph_.vertices(), 0),
        taken_(graph_.vertices()) {
    for (Index v = 0; v < graph_.vertices(); ++v) {
      const Index most_parties = std::min(graph_.weights[v], graph_.degree(v) + 2);
      first_bench_[v + 1] = first_bench_[v] + (band.is_ashore(v, left) ? 0 : most_parties);
    }
    benches_.resize(first_bench_.back());
    links_.resize(benches_.size());
    for (Index v = 0; v < graph_.vertices(); ++v) {
      const bool has_guests = !band.is_ashore(v, right);
      if (!band.is_ashore(v, left)) {
        benches_of(v)[0] = {has_guests ? v : none, graph_.weights[v]};
      } else if (has_guests) {
        standing_[v] = graph_.weights[v];
      }
    }
  }

  /// Seats as many guests as can be within a patch: the `vertices`, which are those that pass `inside`.
  template <class Inside>
  void settle(std::span<const Index> vertices, const Inside& inside) {
    std::vector<Index> priced, bidders;
    while (true) {
      runtime::checkpoint();
      set_prices(vertices, inside, priced, bidders);
      if (bidders.empty()) return;
      std::ranges::reverse(bidders);  // The farthest first, which takes fewer rounds.
      // Guests who can no longer be seated would outbid each other for long, so the prices are soon set anew.
      for (Index k = 0; k < std::min(count(bidders), count(priced)); ++k) {
        const Index party = bidders[k];
        if (bid(party, inside, bidders) && standing_[party] > 0) bidders.push_back(party);
      }
    }
  }

  /// The sides under the lightest cut nearest to the right shore, once the whole band is settled.
  std::vector<Side> cut_near_right() const {
    std::vector<Side> sides(graph_.vertices());
    for (Index v = 0; v < graph_.vertices(); ++v) {
      sides[v] = prices_[v] < priceless ? right : taken_[v] == reached || band_.is_ashore(v, right) ? middle : left;
    }
    return sides;
  }

  /// The same nearest to the left shore. There the left side has the guests who stand, and all that they could
  /// displace.
  std::vector<Side> cut_near_left() {
    std::vector<Side> sides(graph_.vertices(), right);
    std::vector<Index> queue;
    const auto displace = [&](Index v) {
      if (std::exchange(sides[v], left) != left) queue.push_back(v);
    };
    for (Index v = 0; v < graph_.vertices(); ++v) {
      if (band_.is_ashore(v, left)) sides[v] = middle;
      if (standing_[v] > 0) displace(v);
    }
    std::vector<bool> visited(graph_.vertices(), false);
    for (Index head = 0; head < count(queue); ++head) {
      for_self_and_around(queue[head], [&](Index u) {
        if (visited[u]) return;
        visited[u] = true;
        if (sides[u] == right) sides[u] = middle;
        for (const Bench& bench : benches_of(u)) {
          if (bench.seats > 0) displace(bench.party);
        }
      });
    }
    return sides;
  }

 private:
  /// The seats at a vertex that the guests of one vertex have taken, or that are free.
  struct Bench {
    Index party = none;
    Index seats = 0;
    Index price = priceless;  ///< At least so many guests must move before one more can sit here.
  };

  /// Threads the benches of one party.
  struct Link {
    Index next;
    Index vertex;  ///< Where the bench stands.
  };

  static constexpr Index reached = none - 1;

  std::span<Bench> benches_of(Index v) {
    return {benches_.data() + first_bench_[v], benches_.data() + first_bench_[v + 1]};
  }

  template <class Visit>
  void for_self_and_around(Index v, const Visit& visit) const {
    visit(v);
    for (const Index u : graph_.around(v)) visit(u);
  }

  /// Makes the prices exact, by a search from the free seats. Lists the vertices that have a price, and those whose
  /// standing guests could be seated.
  template <class Inside>
  void set_prices(std::span<const Index> vertices, const Inside& inside, std::vector<Index>& priced,
                  std::vector<Index>& bidders) {
    priced.clear();
    bidders.clear();
    const auto set_price = [&](Index bench, Index price) {
      benches_[bench].price = price;
      if (const Index v = links_[bench].vertex; prices_[v] == priceless) {
        prices_[v] = price;
        priced.push_back(v);
      }
    };
    for (const Index v : vertices) taken_[v] = none;
    for (const Index v : vertices) {
      prices_[v] = priceless;
      for (Index b = first_bench_[v]; b < first_bench_[v + 1]; ++b) {
        Bench& bench = benches_[b];
        bench.price = priceless;
        links_[b] = {bench.party == none ? none : std::exchange(taken_[bench.party], b), v};
        if (bench.party == none && bench.seats > 0) set_price(b, 0);
      }
    }
    for (Index head = 0; head < count(priced); ++head) {
      const Index price = prices_[priced[head]] + 1;
      for_self_and_around(priced[head], [&](Index party) {
        if (!inside(party) || taken_[party] == reached) return;
        if (standing_[party] > 0) bidders.push_back(party);
        for (Index b = std::exchange(taken_[party], reached); b != none; b = links_[b].next) set_price(b, price);
      });
    }
  }

  /// Seats standing guests on the cheapest bench in reach, and raises its price to that of their next best choice.
  /// Those whom they displace join the bidders. False if nothing is in reach.
  template <class Inside>
  bool bid(Index party, const Inside& inside, std::vector<Index>& bidders) {
    Index best = none, least = priceless, second = priceless;
    for_self_and_around(party, [&](Index u) {
      const Index price = inside(u) ? prices_[u] : priceless;
      second = std::min(second, std::max(price, least));
      best = price < least ? u : best;
      least = std::min(least, price);
    });
    if (best == none) return false;
    const std::span<Bench> benches = benches_of(best);
    Bench& cheapest = *std::ranges::find(benches, least, &Bench::price);
    const Index seats = cheapest.party == party ? 0 : std::min(standing_[party], cheapest.seats);
    standing_[party] -= seats;
    if (seats > 0 && cheapest.party != none) {
      if (standing_[cheapest.party] == 0) bidders.push_back(cheapest.party);
      standing_[cheapest.party] += seats;
    }
    if ((cheapest.seats -= seats) == 0) cheapest = {};
    auto own = std::ranges::find(benches, party, &Bench::party);
    if (own == benches.end()) own = std::ranges::find(benches, 0, &Bench::seats);
    *own = {party, own->seats + seats, std::min(second + 1, priceless)};
    prices_[best] = std::ranges::min(benches, {}, &Bench::price).price;
    return true;
  }

  const Band& band_;
  const Graph& graph_;
  Array<Index> first_bench_;
  std::vector<Bench> benches_;
  Array<Index> prices_;    ///< For each vertex, that of its cheapest bench.
  Array<Index> standing_;  ///< For each vertex, its guests without a seat.
  Array<Index> taken_;     ///< For each party, the first of its benches, until the search has `reached` it.
  Array<Link> links_;
};

/// Puts the members of a band on new sides, if that is cheaper.
bool adopt(const Band& band, const std::vector<Side>& sides, Separator& separator) {
  SideWeights weights = separator.weights;
  for (Index k = 0; k < count(sides); ++k) {
    weights[separator.sides[band.members[k]]] -= band.graph.weights[k];
    weights[sides[k]] += band.graph.weights[k];
  }
  if (cost(weights) >= separator.cost()) return false;
  separator.weights = weights;
  separator.vertices.clear();
  for (Index k = 0; k < count(sides); ++k) {
    separator.sides[band.members[k]] = sides[k];
    if (sides[k] == middle) separator.vertices.push_back(band.members[k]);
  }
  return true;
}

}  // namespace

bool refine_by_flow(Runtime& runtime, const Graph& graph, Separator& separator, Index breadth, int threads) {
  std::ranges::sort(separator.vertices);
  const Offset band_work = 2 * Offset{breadth} * (work(graph) / graph.vertices());
  const Chunks patches(count(separator.vertices), std::min(band_work, threads * task_work));
  const Band band = cut_band(runtime, graph, separator, breadth, patches);
  Auction auction(band);
  if (patches.size() > 1) {
    std::vector<std::vector<Index>> members(patches.size());
    for (Index v = 0; v < count(band.members); ++v) members[band.patches[v]].push_back(v);
    for_each_index(runtime, patches.size(), work(band.graph), [&](Index patch) {
      auction.settle(members[patch], [patch, of = band.patches.data()](Index v) { return of[v] == patch; });
    });
  }
  Array<Index> all(band.members.size());
  std::iota(all.begin(), all.end(), 0);
  auction.settle(all, [](Index) { return true; });
  const bool near_left = adopt(band, auction.cut_near_left(), separator);
  const bool near_right = adopt(band, auction.cut_near_right(), separator);
  return near_left || near_right;
}

}  // namespace sluice::dissection
