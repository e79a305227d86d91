// PT-Scotch dissects a graph until each part lies on one process. Here it does no more than that: the parts and the
// separators keep their natural order, and all that is read of the result is in which of them each vertex lies.
#include "scotch.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>  // for Scotch's header
#include <functional>
#include <sluice/runtime/transport.hpp>
#include <utility>

#include <ptscotch.h>

namespace sluice::runtime::detail {
namespace {

using Numbers = std::vector<SCOTCH_Num>;

void check(int code) {
  if (code != 0) throw TransportError("PT-Scotch failed");
}

/// One of Scotch's objects, from its initialization to its end.
template <class Object>
class Held {
 public:
  template <class Init>
  Held(Init init, std::function<void(Object*)> exit) : exit_(std::move(exit)) {
    check(init(&object_));
  }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() { exit_(&object_); }

  Object* get() { return &object_; }

 private:
  Object object_{};
  std::function<void(Object*)> exit_;
};

/// The ranges of the order that belong to each group. A block of Scotch's tree has no children, or its two parts and
/// then the separator, unless that is empty.
class Ranges {
 public:
  Ranges(const Numbers& parents, Numbers sizes, int ranks) : sizes_(std::move(sizes)), children_(parents.size()) {
    for (std::size_t block = 1; block < parents.size(); ++block) children_[parents[block]].push_back(block);
    add(0, {0, ranks});
  }

  RankGroup group_at(SCOTCH_Num place) const { return groups_[std::ranges::upper_bound(ends_, place) - ends_.begin()]; }

 private:
  int leaves(std::size_t block) const {
    return children_[block].size() < 2 ? 1 : leaves(children_[block][0]) + leaves(children_[block][1]);
  }

  void add(std::size_t block, RankGroup group) {
    const SCOTCH_Num end = (ends_.empty() ? 0 : ends_.back()) + sizes_[block];
    const std::vector<std::size_t>& parts = children_[block];
    if (parts.size() < 2) group.size = 1;
    if (group.size > 1) {
      const bool in_order = leaves(parts[0]) >= leaves(parts[1]);
      add(parts[0], in_order ? group.first_half() : group.second_half());
      add(parts[1], in_order ? group.second_half() : group.first_half());
    }
    ends_.push_back(end);
    groups_.push_back(group);
  }

  const Numbers sizes_;
  std::vector<std::vector<std::size_t>> children_;
  Numbers ends_;
  std::vector<RankGroup> groups_;
};

}  // namespace

bool has_scotch() { return true; }

std::vector<RankGroup> separate_by_scotch(MPI_Comm comm, const GraphBlock& own) {
  int ranks = 0;
  std::int64_t all_ends = own.starts.back();
  check(MPI_Comm_size(comm, &ranks));
  check(MPI_Allreduce(MPI_IN_PLACE, &all_ends, 1, MPI_INT64_T, MPI_SUM, comm));
  if (!std::in_range<SCOTCH_Num>(all_ends)) throw UsageError("this graph needs a PT-Scotch with 64-bit integers");

  // Scotch takes a null array for one that was left out, so none may be empty.
  const auto vertices = static_cast<SCOTCH_Num>(own.starts.size() - 1);
  const auto ends = static_cast<SCOTCH_Num>(own.starts.back());
  Numbers starts(own.starts.begin(), own.starts.end());
  Numbers neighbours(own.neighbours.size() + 1);
  Numbers places(own.starts.size());
  std::ranges::copy(own.neighbours, neighbours.begin());

  // A context of its own makes the result repeatable, and keeps Scotch from starting threads.
  Held<SCOTCH_Context> context(SCOTCH_contextInit, SCOTCH_contextExit);
  check(SCOTCH_contextOptionSetNum(context.get(), SCOTCH_OPTIONNUMDETERMINISTIC, 1));
  check(SCOTCH_contextRandomClone(context.get()));
  SCOTCH_contextRandomSeed(context.get(), 1);
  check(SCOTCH_contextThreadSpawn(context.get(), 1, nullptr));

  const auto on_ranks = [&](SCOTCH_Dgraph* graph) { return SCOTCH_dgraphInit(graph, comm); };
  Held<SCOTCH_Dgraph> given(on_ranks, SCOTCH_dgraphExit);
  check(SCOTCH_dgraphBuild(given.get(), 0, vertices, vertices, starts.data(), nullptr, nullptr, nullptr, ends, ends,
                           neighbours.data(), nullptr, nullptr));
  Held<SCOTCH_Dgraph> graph(on_ranks, SCOTCH_dgraphExit);
  check(SCOTCH_contextBindDgraph(context.get(), given.get(), graph.get()));

  constexpr double imbalance = 0.05;
  const auto levels = static_cast<SCOTCH_Num>(std::bit_width(ranks - 1U));
  Held<SCOTCH_Strat> strategy(SCOTCH_stratInit, SCOTCH_stratExit);
  check(SCOTCH_stratDgraphOrderBuild(
      strategy.get(), SCOTCH_STRATLEVELMIN | SCOTCH_STRATLEVELMAX | SCOTCH_STRATLEAFSIMPLE | SCOTCH_STRATSEPASIMPLE,
      ranks, levels, imbalance));
  Held<SCOTCH_Dordering> order([&](SCOTCH_Dordering* made) { return SCOTCH_dgraphOrderInit(graph.get(), made); },
                               [&](SCOTCH_Dordering* made) { SCOTCH_dgraphOrderExit(graph.get(), made); });
  check(SCOTCH_dgraphOrderCompute(graph.get(), order.get(), strategy.get()));
  check(SCOTCH_dgraphOrderPerm(graph.get(), order.get(), places.data()));

  const SCOTCH_Num blocks = SCOTCH_dgraphOrderCblkDist(graph.get(), order.get());
  check(blocks < 0 ? 1 : 0);
  std::vector<RankGroup> groups(vertices);
  if (blocks == 0) return groups;
  Numbers parents(blocks), sizes(blocks);
  check(SCOTCH_dgraphOrderTreeDist(graph.get(), order.get(), parents.data(), sizes.data()));
  const Ranges ranges(parents, std::move(sizes), ranks);
  for (SCOTCH_Num v = 0; v < vertices; ++v) groups[v] = ranges.group_at(places[v]);
  return groups;
}

}  // namespace sluice::runtime::detail
