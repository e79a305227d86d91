// Where the fronts of a forest lie on a GPU: in which batch, and at which offsets of its arrays.
#pragma once

#include <algorithm>

#include "factor/factor_run.hpp"

namespace sluice {

template <class T>
class ForestLayout {
  using BatchFront = kernels::BatchFront;

 public:
  ForestLayout(FactorRun<T>& run, Index p, ForestFactors<T>& forest)
      : run_(run), tree_(run.structure.tree), p_(p), part_(run.partition.parts[p]), forest_(forest) {}

  /// Forms the batches, and sizes and places their fronts as if no pivot were delayed.
  void lay_out_all() {
    form_batches();
    constexpr Index least_shared = 4096;
    const Index grain = part_.end - part_.begin < least_shared ? batches() : 1;
    for (const auto step : {&ForestLayout::size_fronts, &ForestLayout::link_children}) {
      runtime::parallel_chunks(run_.devices.runtime(), batches(), grain, [&](Index begin, Index end) {
        for (Index b = begin; b < end; ++b) (this->*step)(b);
      });
    }
  }

  /// Sizes and places the fronts of batch b again, from the delays that the log has for the batch before.
  void lay_out(Index b) {
    size_fronts(b);
    link_children(b);
  }

  /// A single launch multiplies more slowly than batches do, and holds all contribution blocks at once.
  bool is_small() const {
    constexpr double most_flops = is_complex<T> ? 5e9 : 2e10;
    const Offset most_entries = std::min(run_.target.gpu_entries / 8, (Offset{512} << 20) / Offset{sizeof(T)});
    Offset entries = 0;
    for (const Batch<T>& batch : forest_.batches) entries += std::ssize(batch.factors) + batch.contribution_entries;
    return part_.flops <= most_flops && entries <= most_entries && run_.target.forced_order == none;
  }

  /// The contribution blocks lie batch after batch, from the roots down.
  void plan_one_launch() {
    std::vector<PlacedFront> placed;
    Offset first = 0;
    for (Index b = batches() - 1; b >= 0; first += forest_.batches[b--].contribution_entries) {
      const Batch<T>& batch = forest_.batches[b];
      for (Index i = 0; i < count(batch.members); ++i)
        placed.push_back({batch.members[i], b, batch.fronts[i].factors, first + batch.fronts[i].contribution});
    }
    std::ranges::sort(placed, {}, &PlacedFront::front);
    forest_.tiles = plan_tiles(run_.devices.runtime(), tree_, placed);
  }

 private:
  Index batches() const { return count(forest_.batches); }

  /// Groups the part's fronts by their depth below its roots.
  void form_batches() {
    const Array<Index>& part_of = run_.partition.part_of;
    Array<Index> depth(part_.end - part_.begin);
    std::vector<Batch<T>> levels;
    for (Index f = part_.end - 1; f >= part_.begin; --f) {
      if (part_of[f] != p_) continue;
      const Index parent = tree_.fronts[f].parent;
      const Index d = depth[f - part_.begin] =
          parent == none || part_of[parent] != p_ ? 0 : depth[parent - part_.begin] + 1;
      if (d == count(levels)) levels.emplace_back();
      levels[d].members.push_back(f);
    }
    std::reverse(levels.begin(), levels.end());
    forest_ = {std::move(levels), std::move(depth), false};
  }

  void size_fronts(Index b) {
    Batch<T>& batch = forest_.batches[b];
    std::vector<std::tuple<Offset, Index, Index>> order;  // the key for launches, the front, and its added pivots
    order.reserve(batch.members.size());
    for (const Index f : batch.members) {
      const kernels::Growth growth = run_.admit(f);
      order.emplace_back(kernels::launch_key(growth.own + growth.delayed, tree_.fronts[f].border), f, growth.delayed);
    }
    std::sort(order.begin(), order.end());
    batch = {};
    batch.fronts.reserve(order.size());
    Offset factor_entries = 0;
    for (const auto& [key, f, delayed] : order) add_front(b, f, delayed, factor_entries);
    batch.fronts_handle = lend(run_.devices.runtime(), batch.fronts);
    batch.factors = run_.devices.create(factor_entries);
  }

  void add_front(Index b, Index f, Index delayed, Offset& factor_entries) {
    constexpr Offset alignment = 4;  // in scalars: cuBLAS has faster kernels for aligned blocks
    const auto take = [](Offset& used, Offset size) {
      return std::exchange(used, (used + size + alignment - 1) / alignment * alignment);
    };
    Batch<T>& batch = forest_.batches[b];
    const Front& front = tree_.fronts[f];
    forest_.positions[f - part_.begin] = count(batch.members);
    batch.members.push_back(f);
    batch.flops += run_.form.flops(front.pivots + delayed, front.border);
    batch.fronts.push_back(
        {.factors = take(factor_entries, run_.form.packed_entries(front.pivots + delayed, front.border)),
         .scratch = take(batch.scratch_entries, run_.form.batch_scratch_entries(front.pivots + delayed, front.border)),
         .contribution = take(batch.contribution_entries, square(front.border)),
         .record = 0,
         .first_entry = front.first_entry,
         .entries = count(tree_.entries_of(f)),
         .pivots = front.pivots + delayed,
         .delayed = delayed,
         .border = front.border,
         .first_child = batch.fronts.empty() ? 0 : batch.fronts.back().first_child + batch.fronts.back().children,
         .children = count(tree_.children_of(f)),
         .first_pivot = front.first_pivot});
  }

  void link_children(Index b) {
    Batch<T>& batch = forest_.batches[b];
    for (const Index f : batch.members) {
      for (Index first_delayed = tree_.fronts[f].pivots; const Index c : tree_.children_of(f)) {
        const BatchFront& child = forest_.batches[b - 1].fronts[forest_.positions[c - part_.begin]];
        const Index passed = run_.log.delayed_by(c);
        batch.children.push_back({child.factors, child.contribution, tree_.fronts[c].first_map, child.pivots,
                                  child.border, child.pivots - passed,
                                  std::exchange(first_delayed, first_delayed + passed)});
      }
    }
    batch.children_handle = lend(run_.devices.runtime(), batch.children);
  }

  FactorRun<T>& run_;
  const AssemblyTree& tree_;
  Index p_;
  const Part& part_;
  ForestFactors<T>& forest_;
};

}  // namespace sluice
