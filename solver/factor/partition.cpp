#include "factor/partition.hpp"

#include <algorithm>

#include "core/machine_model.hpp"

namespace sluice {
namespace {

class Partitioner {
 public:
  Partitioner(const AssemblyTree& tree, const Target& target)
      : all_(tree.fronts),
        fronts_(all_.first(all_.size() - target.stand_ins - target.shared.size())),
        target_(target),
        sizes_(sizes_of(tree)),
        symmetric_(tree.is_symmetric()),
        open_(tree.open_fronts.empty() ? none : tree.open_fronts.front()),
        tiling_{{target.rank}, target.block_size, target.block_size} {
    result_.part_of.resize(all_.size());
    result_.crossing_of.resize(all_.size());
    result_.own_fronts = count(fronts_);
  }

  Partition run() && {
    target_.gpus > 0 ? cut_for_gpus() : cut_for_cores();
    add_shared();
    connect();
    return std::move(result_);
  }

 private:
  /// Among the rank's own fronts.
  Index parent_of(Index f) const { return fronts_[f].parent < count(fronts_) ? fronts_[f].parent : none; }
  double flops_of(const Front& front) const { return sizes_.flops(front.pivots, front.border); }
  static Offset area_of(const Front& front) { return square(front.order()); }
  /// A front's time on a core, in flops: small fronts spend theirs on overhead and assembly.
  double work_of(const Front& front) const {
    return flops_of(front) + model::entry_assembly_flops * static_cast<double>(area_of(front)) +
           model::front_overhead_flops;
  }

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
      double& above = parent_of(f) == none ? longest : chain[parent_of(f)];
      above = std::max(above, chain[f]);
      total += flops_of(front);
    }
    if (target_.threads == 1) return 256;
    return 32 * static_cast<Index>(std::clamp(total / longest / (slack * target_.threads) / 32, 2.0, 8.0));
  }

  /// Subtrees small enough to balance the load stay whole. Above them, wide fronts are large, and narrow ones are
  /// strung together so that a long chain does not become a task for each front.
  void cut_for_cores() {
    if (target_.block_size == none) tiling_.panel_width = tiling_.border_width = tile_width_for_cores();
    const bool forced = target_.forced_order != none;
    const Offset widest_whole = forced ? target_.forced_order : 2 * Offset{tiling_.panel_width};

    // A subtree stores whole squares, of which a symmetric front needs half. Tiles do not.
    const Offset widest_small = forced ? widest_whole : symmetric_ ? 1024 : INT32_MAX;
    Array<double> below(fronts_.size(), 0);  // the work of each subtree
    Array<char> holds_large(fronts_.size(), 0);
    double total = 0;
    for (Index f = 0; f < count(fronts_); ++f) {
      below[f] += work_of(fronts_[f]);
      holds_large[f] = holds_large[f] != 0 || f == open_ || fronts_[f].order() > widest_small ? 1 : 0;
      const Index parent = parent_of(f);
      (parent == none ? total : below[parent]) += below[f];
      if (parent != none && holds_large[f] != 0) holds_large[parent] = 1;
    }
    const double least_grain = model::least_task_flops / (forced ? 100 : 1);
    const double grain = std::max(total / (8 * std::max(target_.threads, 2)), least_grain);
    const auto is_top = [&](Index f) { return f == none || below[f] > grain || holds_large[f] != 0; };
    const bool may_tile = target_.block_size != none || forced || total > model::least_tiled_tree_flops;

    double gathered = 0;  // the work of the last part
    for (Index f = 0, begin = 0; f < count(fronts_); ++f) {
      if (!is_top(parent_of(f))) continue;
      const bool large = f == open_ || (may_tile && is_top(f) && fronts_[f].order() > widest_whole);
      const double work = is_top(f) ? work_of(fronts_[f]) : below[f];
      const bool follows_sibling = begin > 0 && parent_of(begin - 1) == parent_of(f) && !is_top(begin - 1);
      const double limit = follows_sibling && !is_top(f) ? grain : least_grain;
      if (large || begin == 0 || result_.parts.back().schedule == Part::Schedule::large || gathered + work > limit) {
        result_.parts.push_back({large ? Part::Schedule::large : Part::Schedule::subtree, begin, begin, none, tiling_});
        gathered = 0;
      }
      gathered += work;
      add(count(result_.parts) - 1, begin, f + 1);
      begin = f + 1;
    }
  }

  /// The entries of a forest's level that keep the open fronts small beside the factors. Smaller forests would save
  /// little more, and each takes its own launches for every level.
  Offset modest_level() const {
    Offset factors = 0;
    for (const Front& front : fronts_) factors += sizes_.entries(front.pivots, front.border);
    return std::max(factors / target_.gpus / 16, (Offset{256} << 20) / target_.scalar_bytes);
  }

  /// Subtrees whose levels are small beside the factors, and beside the device, are gathered in forests. Every front
  /// above them is large.
  void cut_for_gpus() {
    const Offset tile_room = std::min<Offset>(target_.gpu_entries / 8, Offset{1} << 30);
    const Offset modest = modest_level();
    const Offset room = std::min(tile_room, modest);
    result_.working_limit = target_.gpus * std::min(target_.gpu_entries / 3, 4 * modest);
    const Index widest_whole = target_.forced_order != none ? target_.forced_order : 3072;

    Array<Offset> level(fronts_.size(), 0);  // no level of the subtree has more entries
    Array<char> large(fronts_.size(), 0);
    Offset in_forests = 0;
    Index largest = 1;
    for (Index f = 0; f < count(fronts_); ++f) {
      level[f] = std::max(level[f], area_of(fronts_[f]));
      largest = std::max(largest, fronts_[f].order());
      if (f == open_ || level[f] > room || fronts_[f].order() > widest_whole) large[f] = 1;
      if (const Index parent = parent_of(f); parent != none) {
        level[parent] += level[f];
        if (large[f] != 0) large[parent] = 1;
      }
    }
    const auto is_top = [&](Index f) { return f == none || large[f] != 0; };
    for (Index f = 0; f < count(fronts_); ++f) in_forests += !is_top(f) && is_top(parent_of(f)) ? level[f] : 0;
    const Offset forest_limit = std::min(room, in_forests / target_.gpus + 1);

    const auto fitting = static_cast<Index>(std::clamp<Offset>(tile_room / largest / 64 * 64, 64, 2048));
    if (target_.block_size == none) tiling_ = {tiling_.grid, std::min(fitting, 1024), fitting};

    // A forest gathers subtrees from both sides of large fronts, so these wait to follow it in the list of parts.
    std::vector<Index> waiting;
    Index forest = none;
    int next_gpu = 0;
    const auto close_forest = [&] {
      for (const Index f : waiting) {
        result_.parts.push_back(
            {Part::Schedule::large, f, f, result_.parts.empty() ? 0 : result_.parts.back().gpu, tiling_});
        result_.parts.back().working_entries = area_of(fronts_[f]) / (symmetric_ ? 2 : 1);
        add(count(result_.parts) - 1, f, f + 1);
      }
      waiting.clear();
    };
    for (Index f = 0, begin = 0; f < count(fronts_); ++f) {
      if (!is_top(parent_of(f))) continue;
      if (is_top(f)) {
        waiting.push_back(f);
      } else {
        if (forest == none || result_.parts[forest].working_entries / 2 + level[f] > forest_limit) {
          close_forest();
          forest = count(result_.parts);
          result_.parts.push_back({Part::Schedule::forest, begin, begin, next_gpu++ % target_.gpus, tiling_});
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
      part.flops += flops_of(all_[f]) / part.ranks();
    }
  }

  /// The shared fronts become a part each, in their order.
  void add_shared() {
    for (Index f = count(all_) - count(target_.shared); const Tiling& tiling : target_.shared) {
      result_.parts.push_back({Part::Schedule::large, f, f, target_.gpus > 0 ? 0 : none, tiling});
      add(count(result_.parts) - 1, f, f + 1);
      ++f;
    }
    for (Index f = count(fronts_); f < count(fronts_) + target_.stand_ins; ++f) {
      result_.part_of[f] = result_.part_of[all_[f].parent];
    }
  }

  void connect() {
    for (Index f = 0; f < count(all_); ++f) {
      const Index from = result_.part_of[f];
      const Index to = all_[f].parent == none ? from : result_.part_of[all_[f].parent];
      result_.crossing_of[f] = from == to ? none : count(result_.crossings);
      if (from == to) continue;
      result_.parts[from].outputs.push_back(result_.crossing_of[f]);
      result_.parts[to].inputs.push_back(result_.crossing_of[f]);
      result_.crossings.push_back({f, from, to});
    }
  }

  const std::span<const Front> all_;
  const std::span<const Front> fronts_;  ///< This rank's own.
  const Target& target_;
  const FormSizes& sizes_;
  const bool symmetric_;
  const Index open_;  ///< Only a large front can be left open.
  Tiling tiling_;     ///< For its own large fronts.
  Partition result_;
};

}  // namespace

Partition partition_tree(const AssemblyTree& tree, const Target& target) { return Partitioner(tree, target).run(); }

}  // namespace sluice
