#include "factor/partition.hpp"

#include <algorithm>

namespace sluice {
namespace {

double flops_of(const Front& front) { return factor_flops(front.pivots, front.border); }
Offset area_of(const Front& front) { return square(front.order()); }

/// A front's time on a core, in flops: small fronts spend theirs on overhead and assembly.
double work_of(const Front& front) { return flops_of(front) + 16 * static_cast<double>(area_of(front)) + 4000; }

class Partitioner {
 public:
  Partitioner(const AssemblyTree& tree, const Target& target) : fronts_(tree.fronts), target_(target) {
    result_.part_of.resize(fronts_.size());
    result_.crossing_of.resize(fronts_.size());
  }

  Partition run() && {
    if (target_.gpus > 0) {
      cut_for_gpus();
    } else {
      cut_for_cores();
    }
    connect();
    return std::move(result_);
  }

 private:
  /// Wide tiles are the quickest, but each panel waits for the one before and for one update, so that the critical path
  /// grows with their width. This is the widest that leaves a few times more parallelism than there are threads.
  Index tile_width_for_cores() const {
    constexpr double slack = 3.5;
    Array<double> chain(fronts_.size(), 0);  // the longest path through each subtree, in flops for a width of 1
    double longest = 1;
    double total = 0;
    for (Index f = 0; f < count(fronts_); ++f) {
      const Front& front = fronts_[f];
      chain[f] += 3.0 * front.pivots * (front.pivots / 2.0 + front.border);
      double& above = front.parent == none ? longest : chain[front.parent];
      above = std::max(above, chain[f]);
      total += flops_of(front);
    }
    if (target_.threads == 1) return 256;
    return 32 * static_cast<Index>(std::clamp(total / longest / (slack * target_.threads) / 32, 2.0, 8.0));
  }

  /// Subtrees small enough to balance the load stay whole. Above them, large fronts are tiled, and small ones are
  /// strung together so that a long chain does not become a task for each front.
  void cut_for_cores() {
    const bool chosen = target_.block_size != none;
    result_.panel_width = result_.border_width = chosen ? target_.block_size : tile_width_for_cores();
    const Index widest_whole = chosen ? target_.block_size : 2 * result_.panel_width;

    Array<double> below(fronts_.size(), 0);  // the work of each subtree
    Array<char> holds_tiled(fronts_.size(), 0);
    double total = 0;
    for (Index f = 0; f < count(fronts_); ++f) {
      below[f] += work_of(fronts_[f]);
      holds_tiled[f] = holds_tiled[f] != 0 || (chosen && fronts_[f].order() > widest_whole) ? 1 : 0;
      const Index parent = fronts_[f].parent;
      (parent == none ? total : below[parent]) += below[f];
      if (parent != none && holds_tiled[f] != 0) holds_tiled[parent] = 1;
    }
    const double least_grain = chosen ? 2e4 : 2e6;
    const double grain = std::max(total / (8 * std::max(target_.threads, 2)), least_grain);
    const auto is_top = [&](Index f) { return f == none || below[f] > grain || holds_tiled[f] != 0; };

    double gathered = 0;  // the work of the last part
    for (Index f = 0, begin = 0; f < count(fronts_); ++f) {
      if (!is_top(fronts_[f].parent)) continue;
      const bool tiled = is_top(f) && fronts_[f].order() > widest_whole;
      const double work = is_top(f) ? work_of(fronts_[f]) : below[f];
      const bool follows_sibling = begin > 0 && fronts_[begin - 1].parent == fronts_[f].parent && !is_top(begin - 1);
      const double limit = follows_sibling && !is_top(f) ? grain : least_grain;
      if (tiled || begin == 0 || result_.parts.back().kind == Part::Kind::tiled || gathered + work > limit) {
        result_.parts.push_back({tiled ? Part::Kind::tiled : Part::Kind::subtree, begin, begin});
        gathered = 0;
      }
      gathered += work;
      add(count(result_.parts) - 1, begin, f + 1);
      begin = f + 1;
    }
  }

  /// Subtrees whose levels fit in a share of the device are gathered in forests. Every front above them is tiled.
  void cut_for_gpus() {
    const bool chosen = target_.block_size != none;
    const Offset share = std::min<Offset>(target_.gpu_entries / 8, Offset{1} << 30);
    const Index widest_whole = chosen ? target_.block_size : 3072;

    Array<Offset> level(fronts_.size(), 0);  // no level of the subtree has more entries
    Array<char> tiled(fronts_.size(), 0);
    Offset in_forests = 0;
    Index largest = 1;
    for (Index f = 0; f < count(fronts_); ++f) {
      level[f] = std::max(level[f], area_of(fronts_[f]));
      largest = std::max(largest, fronts_[f].order());
      if (level[f] > share || fronts_[f].order() > widest_whole) tiled[f] = 1;
      if (const Index parent = fronts_[f].parent; parent != none) {
        level[parent] += level[f];
        if (tiled[f] != 0) tiled[parent] = 1;
      }
    }
    const auto is_top = [&](Index f) { return f == none || tiled[f] != 0; };
    for (Index f = 0; f < count(fronts_); ++f) in_forests += !is_top(f) && is_top(fronts_[f].parent) ? level[f] : 0;
    const Offset forest_limit = std::min(share, in_forests / target_.gpus + 1);

    const auto fitting = static_cast<Index>(std::clamp<Offset>(share / largest / 64 * 64, 64, 2048));
    result_.border_width = chosen ? target_.block_size : fitting;
    result_.panel_width = chosen ? target_.block_size : std::min(fitting, 1024);

    // A forest gathers subtrees from both sides of tiled fronts, so these wait to follow it in the list of parts.
    std::vector<Index> waiting;
    Index forest = none;
    int next_gpu = 0;
    const auto close_forest = [&] {
      for (const Index f : waiting) {
        result_.parts.push_back({Part::Kind::tiled, f, f, result_.parts.empty() ? 0 : result_.parts.back().gpu});
        result_.parts.back().working_entries = area_of(fronts_[f]);
        add(count(result_.parts) - 1, f, f + 1);
      }
      waiting.clear();
    };
    for (Index f = 0, begin = 0; f < count(fronts_); ++f) {
      if (!is_top(fronts_[f].parent)) continue;
      if (is_top(f)) {
        waiting.push_back(f);
      } else {
        if (forest == none || result_.parts[forest].working_entries / 2 + level[f] > forest_limit) {
          close_forest();
          forest = count(result_.parts);
          result_.parts.push_back({Part::Kind::forest, begin, begin, next_gpu++ % target_.gpus});
        }
        result_.parts[forest].working_entries += 2 * level[f];  // a level and its children
        add(forest, begin, f + 1);
      }
      begin = f + 1;
    }
    close_forest();
  }

  void add(Index p, Index begin, Index end) {
    Part& part = result_.parts[p];
    part.end = end;
    for (Index f = begin; f < end; ++f) {
      result_.part_of[f] = p;
      part.flops += flops_of(fronts_[f]);
    }
  }

  void connect() {
    for (Index f = 0; f < count(fronts_); ++f) {
      const Index from = result_.part_of[f];
      const Index parent = fronts_[f].parent;
      const Index to = parent != none ? result_.part_of[parent] : fronts_[f].border > 0 ? none : from;
      result_.crossing_of[f] = from == to ? none : count(result_.crossings);
      if (from == to) continue;
      result_.parts[from].outputs.push_back(result_.crossing_of[f]);
      if (to != none) result_.parts[to].inputs.push_back(result_.crossing_of[f]);
      result_.crossings.push_back({f, from, to});
    }
  }

  const Array<Front>& fronts_;
  const Target& target_;
  Partition result_;
};

}  // namespace

Partition partition_tree(const AssemblyTree& tree, const Target& target) { return Partitioner(tree, target).run(); }

}  // namespace sluice
