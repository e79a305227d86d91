#include "replay.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "distributed/assignment.hpp"
#include "factor/footprint.hpp"

namespace sluice::bench {
namespace {

using namespace distributed;

struct Rank {
  Seconds seconds;
  double flops = 0;
  double held = 0;  ///< Bytes.
  double peak = 0;
};

/// For each line of a parent's grid and each line of its child's, how many rows or columns go from that to this.
using Flows = std::vector<std::vector<double>>;

class Replay {
 public:
  Replay(const AssemblyTree& tree, const Cluster& cluster, const Network& network)
      : tree_(tree),
        cluster_(cluster),
        network_(network),
        mapping_(map_tree(tree, cluster)),
        scalar_(cluster.complex ? 16 : 8),
        ranks_(cluster.ranks) {}

  Prediction run() && {
    factor_subtrees();
    for (const SharedFront& shared : mapping_.shared) {
      const Front& front = tree_.fronts[shared.front];
      Layout& layout = layouts_.try_emplace(shared.front, shared, front.pivots, front.border).first->second;
      const auto group = std::span(ranks_).subspan(shared.grid.first, shared.grid.size());
      Seconds seconds = latest(group);
      seconds.assembly += assemble(shared.front, layout);
      for (Index s = 0; s < count(layout.panels()); ++s) step(layout, s, seconds);
      for (Rank& rank : group) rank.seconds = seconds;
    }
    result_.seconds = latest(ranks_);
    for (const Rank& rank : ranks_) {
      result_.flops += rank.flops;
      result_.most_flops = std::max(result_.most_flops, rank.flops);
      result_.most_bytes = std::max(result_.most_bytes, rank.peak);
    }
    return result_;
  }

 private:
  static Seconds latest(std::span<const Rank> ranks) {
    return std::ranges::max(ranks, {}, [](const Rank& rank) { return rank.seconds.total(); }).seconds;
  }

  double seconds_of(Workload work) const {
    work.complex = cluster_.complex;
    return predicted_factor_seconds(work, cluster_.machine) - predicted_factor_seconds({}, cluster_.machine);
  }

  /// Cuts off the shared fronts and the stand-ins, which are replayed apart.
  static void keep_own_fronts(Assignment& own) {
    AssemblyTree& tree = own.tree;
    const Index fronts = count(tree.fronts) - count(own.stand_ins) - count(own.shared);
    if (fronts == count(tree.fronts)) return;
    tree.row_order.resize(tree.fronts[fronts].first_pivot);
    tree.entries.resize(tree.fronts[fronts].first_entry);
    tree.fronts.resize(fronts);
    for (Front& front : tree.fronts) front.parent = front.parent < fronts ? front.parent : none;
  }

  void factor_subtrees() {
    constexpr Offset gpu_bytes = Offset{80} << 30;
    const bool gpu = cluster_.machine.gpu;
    const Target target{cluster_.machine.threads, gpu ? 1 : 0, gpu_bytes / static_cast<Offset>(scalar_),
                        static_cast<Offset>(scalar_)};
    Assigner assigner(tree_, mapping_, cluster_.ranks);
    double handing_out = 0;
    for (Rank& rank : ranks_) {
      Assignment own = assigner.of(static_cast<int>(&rank - ranks_.data()));
      const double values = scalar_ * static_cast<double>(own.tree.entries.size());
      keep_own_fronts(own);
      if (&rank != ranks_.data()) result_.bytes_sent += values;
      handing_out += values / network_.host_copy + (&rank != ranks_.data() ? values / network_.bandwidth : 0);
      Workload work{.order = count(own.tree.row_order)};
      for (const Front& front : own.tree.fronts) {
        work.entries += factor_entries(front.pivots, front.border);
        work.flops += factor_flops(front.pivots, front.border);
        if (front.parent == none) rank.held += scalar_ * static_cast<double>(square(front.border));
      }
      if (work.order == 0) continue;
      const Footprint footprint = forecast_footprint(own.tree, partition_tree(own.tree, target), target);
      rank.seconds.subtrees = seconds_of(work) + predicted_factor_seconds({}, cluster_.machine);
      rank.flops = work.flops;
      rank.held += values + scalar_ * static_cast<double>(work.entries) +
                   static_cast<double>(own.tree.entries.size() * sizeof(Entry));
      rank.peak = values + static_cast<double>(std::max(footprint.host, footprint.device));
    }
    for (Rank& rank : ranks_) rank.seconds.values = handing_out;
  }

  /// `child` is null for a subtree.
  static Flows flows(const Axis& parent, std::span<const Index> map, const Axis* child, Index child_pivots) {
    Flows counts(parent.positions.size(), std::vector<double>(child != nullptr ? child->positions.size() : 1));
    for (Index i = 0; i < count(map); ++i) {
      ++counts[parent.places[map[i]].line][child != nullptr ? child->places[child_pivots + i].line : 0];
    }
    return counts;
  }

  /// Returns the seconds that the busiest rank takes.
  double assemble(Index f, const Layout& layout) {
    const Grid& grid = layout.grid();
    std::vector<double> given(grid.size()), sent(grid.size()), received(grid.size());
    for (const Index c : tree_.children_of(f)) {
      const Layout* child = mapping_.owner[c] == none ? &layouts_.at(c) : nullptr;
      const Grid from = child != nullptr ? child->grid() : Grid{mapping_.owner[c]};
      const Flows rows =
          flows(layout.rows(), tree_.row_map(c), child ? &child->rows() : nullptr, tree_.fronts[c].pivots);
      const Flows cols =
          flows(layout.cols(), tree_.col_map(c), child ? &child->cols() : nullptr, tree_.fronts[c].pivots);
      for (const int a : from.ranks()) {
        for (const int b : grid.ranks()) {
          const double bytes = scalar_ * rows[grid.row_of(b)][from.row_of(a)] * cols[grid.col_of(b)][from.col_of(a)];
          given[a - grid.first] += bytes;
          if (a == b) continue;
          sent[a - grid.first] += bytes;
          received[b - grid.first] += bytes;
        }
      }
      layouts_.erase(c);
    }
    double longest = 0;
    for (int k = 0; k < grid.size(); ++k) {
      Rank& rank = ranks_[grid.first + k];
      const Index rows = count(layout.rows().positions[k / grid.cols]);
      const Index cols = count(layout.cols().positions[k % grid.cols]);
      const Offset area = Offset{rows} * cols;
      rank.held += scalar_ * static_cast<double>(area);
      rank.peak = std::max(rank.peak, rank.held + received[k]);
      rank.held -= given[k];
      result_.bytes_sent += sent[k];
      const double staging =
          cluster_.machine.gpu ? (sent[k] + received[k]) / network_.pinned : sent[k] / network_.host_copy;
      const Offset border =
          Offset{rows - layout.rows().summed[k / grid.cols]} * (cols - layout.cols().summed[k % grid.cols]);
      longest = std::max(longest, staging + std::max(sent[k], received[k]) / network_.bandwidth +
                                      seconds_of({.entries = area - border}));
    }
    return longest + 3 * grid.size() * network_.latency;  // delays, indices and values, to every rank
  }

  /// Along a binomial tree.
  double broadcast(double bytes, int ranks) const {
    const double staging = cluster_.machine.gpu && ranks > 1 ? 2 * bytes / network_.pinned : 0;
    return staging + std::bit_width(ranks - 1U) * (network_.latency + bytes / network_.bandwidth);
  }

  void step(Layout& layout, Index s, Seconds& seconds) {
    const Grid& grid = layout.grid();
    const Panel& panel = layout.panels()[s];
    const double width = panel.width;
    const double rows = layout.order() - layout.eliminated();
    const double lower = scalar_ * width * rows;
    const double lent = lower - scalar_ * width * layout.rows().open(panel.row);
    const double upper = scalar_ * width * (rows - width);
    result_.bytes_sent += 2 * lent + lower * (grid.cols - 1) + upper * (grid.rows - 1);

    std::vector<Index> numbers(kernels::PivotRecord<Index>::size(panel.width), panel.width);
    const kernels::PivotRecord<Index> diagonal{numbers.data(), panel.width};
    std::iota(diagonal.row_swaps(), diagonal.column_order(), 0);
    std::iota(diagonal.column_order(), diagonal.column_order() + panel.width, 0);
    layout.note(s, {numbers.data(), panel.width});
    double most = 0;
    for (const int rank : grid.ranks()) {
      const double flops = sizes_of(tree_).step_flops(layout, s, grid.row_of(rank), grid.col_of(rank));
      ranks_[rank].flops += flops;
      if (rank != layout.rank_of(panel) || grid.size() == 1) most = std::max(most, flops);
    }
    // The next panel needs this one, its own rows of U and its own update. Each rank also has its panels to factor.
    const double own =
        seconds_of({.flops = width * width * rows}) + (cluster_.machine.gpu ? network_.gpu_panel * width : 0);
    const double chain = own + 2 * broadcast(lent, grid.rows > 1 ? 2 : 1) + broadcast(0, grid.size()) +
                         broadcast(lower / grid.rows, grid.cols) + broadcast(scalar_ * width * width, grid.rows) +
                         seconds_of({.flops = 2 * width * width * rows / grid.rows});
    const double updates = seconds_of({.flops = most}) + own / grid.cols;
    const double traffic = broadcast(upper / grid.cols, grid.rows);
    seconds.updates += updates;
    seconds.panels += std::max({chain, traffic, updates}) - updates;
  }

  const AssemblyTree& tree_;
  const Cluster& cluster_;
  const Network& network_;
  const Mapping mapping_;
  const double scalar_;  ///< Its bytes.
  std::vector<Rank> ranks_;
  std::map<Index, Layout> layouts_;  ///< Of the shared fronts whose parents are yet to come.
  Prediction result_;
};

}  // namespace

Prediction replay(const AssemblyTree& tree, const Cluster& cluster, const Network& network) {
  return Replay(tree, cluster, network).run();
}

}  // namespace sluice::bench
