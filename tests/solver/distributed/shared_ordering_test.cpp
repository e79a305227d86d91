#include "distributed/shared_ordering.hpp"

#include "distributed/team.hpp"
#include "support/on_ranks.hpp"

namespace sluice::distributed {
namespace {

/// Cubes of these sides, which no edge joins. With `reach` 2, a vertex also has the neighbours after the next.
Graph cubes(std::initializer_list<Index> sides, Index reach) {
  Graph graph;
  for (const Index side : sides) {
    for (Index k = 0; k < side * side * side; ++k) {
      for (const Index stride : {1, side, side * side}) {
        for (Index step = -reach; step <= reach; ++step) {
          const Index place = k / stride % side + step;
          if (step != 0 && place >= 0 && place < side) graph.neighbours.push_back(graph.vertices() + step * stride);
        }
      }
      graph.starts.push_back(std::ssize(graph.neighbours));
      graph.weights.push_back(1 + k % reach);
    }
  }
  return graph;
}

TEST(SharedOrdering, IsThatOfOneRank) {
  support::on_ranks({2, 3, 6}, [&](const support::Connect& connect) {
    const auto transport = connect();
    Team team(*transport, {.workers = 1, .gpus = 0});
    const DissectionOptions options{.leaf_size = 30};
    for (const Graph& graph : {cubes({12}, 1), cubes({3, 10, 4}, 2), cubes({2}, 1)}) {
      const std::int64_t before = team.comm().bytes_sent();
      team.lead([&] {
        EXPECT_EQ(TeamDissector(&team, 0).dissect(*team.runtime(), graph, options),
                  nested_dissection(*team.runtime(), graph, options));
      });
      const std::int64_t ordered = (team.comm().bytes_sent() - before) / std::int64_t{sizeof(Index)};
      if (graph.vertices() >= 1000 && transport->size() > 1) {
        EXPECT_GT(ordered, 30) << "rank " << transport->rank() << " had no part";
      }
    }
  });
}

}  // namespace
}  // namespace sluice::distributed
