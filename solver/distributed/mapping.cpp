// Proportional mapping by halves. A group of ranks shares the roots of its heaviest subtrees until the subtrees that
// are left can be dealt to its two halves in proportion to their sizes, and each half goes on in the same way.
#include "distributed/mapping.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <set>

namespace sluice::distributed {
namespace {

/// How many more fronts the search tries to share, after sharing one more has stopped paying.
constexpr int patience = 24;

/// A square grid sends the least. Unless the user has chosen a shape, it is the squarest that is no taller than wide.
Grid grid_for(int first, int size, const Cluster& cluster) {
  const std::int64_t chosen = cluster.grid_rows;
  const auto wide_enough = [&](std::int64_t rows) {
    return chosen > 0 ? rows * rows * cluster.ranks <= chosen * chosen * size : rows * rows <= size;
  };
  int rows = 1;
  for (int more = 2; more <= size && wide_enough(more); ++more) rows = size % more == 0 ? more : rows;
  return {first, rows, size / rows};
}

class Mapper {
  using Subtrees = std::set<std::pair<double, Index>, std::greater<>>;  ///< Seconds and roots, the heaviest first.
  using Halves = std::array<std::vector<Index>, 2>;

 public:
  Mapper(const AssemblyTree& tree, const Cluster& cluster)
      : tree_(tree), cluster_(cluster), below_(tree.fronts.size(), 0) {
    result_.owner.assign(tree.fronts.size(), none);
  }

  Mapping run() && {
    std::vector<Index> roots;
    for (Index f = 0; f < count(tree_.fronts); ++f) {
      below_[f] += front_seconds(tree_, tree_.fronts[f], cluster_);
      const Index parent = tree_.fronts[f].parent;
      parent == none ? roots.push_back(f) : void(below_[parent] += below_[f]);
    }
    map(roots, 0, cluster_.ranks);
    for (Index f = count(tree_.fronts) - 1; f >= 0; --f) {
      const Index parent = tree_.fronts[f].parent;
      if (parent != none && result_.owner[parent] != none) result_.owner[f] = result_.owner[parent];
    }
    sort_by_turn(result_.shared);
    return std::move(result_);
  }

 private:
  void map(const std::vector<Index>& roots, int first, int ranks) {
    if (ranks == 1 || roots.empty()) {
      for (const Index f : roots) result_.owner[f] = first;
      return;
    }
    Subtrees subtrees = subtrees_of(roots);
    for (Index left = fronts_worth_sharing(subtrees, ranks); left > 0; --left)
      result_.shared.push_back(share_front(tree_, split_heaviest(subtrees), first, ranks, cluster_));
    Halves halves;
    deal(subtrees, ranks, &halves);
    map(halves[0], first, ranks - ranks / 2);
    map(halves[1], first + ranks - ranks / 2, ranks / 2);
  }

  Subtrees subtrees_of(std::span<const Index> roots) const {
    Subtrees subtrees;
    for (const Index f : roots) subtrees.emplace(below_[f], f);
    return subtrees;
  }

  /// Replaces the heaviest subtree by those of its children, and returns its root.
  Index split_heaviest(Subtrees& subtrees) const {
    const Index f = subtrees.extract(subtrees.begin()).value().second;
    subtrees.merge(subtrees_of(tree_.children_of(f)));
    return f;
  }

  /// The number of splits after which the predicted time is least.
  Index fronts_worth_sharing(Subtrees subtrees, int ranks) const {
    const int larger_half = ranks - ranks / 2;
    double unshared = 0;
    for (const auto& subtree : subtrees) unshared += subtree.first;
    double shared = 0;
    std::pair<double, Index> best{HUGE_VAL, 0};
    for (Index splits = 0; splits <= best.second + patience; ++splits) {
      const double heaviest = subtrees.empty() ? 0 : subtrees.begin()->first / larger_half;
      best =
          std::min(best, {shared + (heaviest > unshared / ranks ? heaviest : deal(subtrees, ranks, nullptr)), splits});
      if (subtrees.empty() || best.first <= shared + unshared / ranks) break;
      const Front& front = tree_.fronts[split_heaviest(subtrees)];
      const double seconds = front_seconds(tree_, front, cluster_);
      const bool wanted =
          cluster_.forced_order != none ? front.order() > cluster_.forced_order : cluster_.grid_rows > 0;
      unshared -= seconds;
      shared += model::sharing_slowdown * seconds / ranks + (wanted ? 0 : model::sharing_seconds);
    }
    return best.second;
  }

  /// Gives each subtree to the half that would end it sooner. Returns when the later half ends.
  static double deal(const Subtrees& subtrees, int ranks, Halves* halves) {
    const std::array<int, 2> sizes = {ranks - ranks / 2, ranks / 2};
    std::array<double, 2> ends = {0, 0};
    for (const auto& [seconds, root] : subtrees) {
      const int half = ends[0] + seconds / sizes[0] <= ends[1] + seconds / sizes[1] ? 0 : 1;
      ends[half] += seconds / sizes[half];
      if (halves != nullptr) (*halves)[half].push_back(root);
    }
    return std::max(ends[0], ends[1]);
  }

  const AssemblyTree& tree_;
  const Cluster& cluster_;
  Array<double> below_;  ///< The seconds of each subtree.
  Mapping result_;
};

}  // namespace

double front_seconds(const AssemblyTree& tree, const Front& front, const Cluster& cluster) {
  const FrontCosts costs = front_costs(cluster.complex, cluster.machine);
  const double seconds = costs.front + costs.contribution * static_cast<double>(square(front.border)) +
                         costs.entry * static_cast<double>(sizes_of(tree).entries(front.pivots, front.border)) +
                         costs.flop * sizes_of(tree).flops(front.pivots, front.border);
  return cluster.machine.gpu ? seconds : seconds / cluster.machine.threads;
}

int ranks_worth_using(const AssemblyTree& tree, const Cluster& cluster) {
  if (cluster.forced_order != none || cluster.grid_rows > 0) return cluster.ranks;
  double seconds = 0;
  for (const Front& front : tree.fronts) seconds += front_seconds(tree, front, cluster);
  const auto worth = static_cast<unsigned>(std::clamp<double>(seconds / model::least_rank_seconds, 1, cluster.ranks));
  // A large prime would make a grid of one long row.
  return static_cast<int>(worth < 8 || static_cast<int>(worth) == cluster.ranks ? worth : std::bit_floor(worth));
}

SharedFront share_front(const AssemblyTree& tree, Index f, int first, int ranks, const Cluster& cluster) {
  // LU on a grid of several rows may delay any pivot, and an open front can take none.
  const bool in_one_row = !tree.is_symmetric() && !tree.open_fronts.empty();
  const Grid grid = in_one_row ? Grid{first, 1, ranks} : grid_for(first, ranks, cluster);
  if (cluster.block_size != none) return {{grid, cluster.block_size, cluster.block_size}, f};
  const Index several_each = tree.fronts[f].order() / (8 * std::max(grid.rows, grid.cols));
  if (cluster.machine.gpu) return {{grid, std::clamp(several_each / 128 * 64, 256, 512), 1024}, f};
  return {{grid, std::clamp(several_each / 16 * 16, 48, 192), 192}, f};
}

/// Small groups go first, so that they work side by side.
void sort_by_turn(std::vector<SharedFront>& shared) {
  std::ranges::sort(shared, {}, [](const SharedFront& s) { return std::pair(s.grid.size(), s.front); });
}

Mapping map_tree(const AssemblyTree& tree, const Cluster& cluster) { return Mapper(tree, cluster).run(); }

}  // namespace sluice::distributed
